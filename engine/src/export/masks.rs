//! Which cells are masked. An export's numbers cannot say, since a weight may be 0 too.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::contents::maps;
use crate::trace::{Attention, Kind, Lens, Map, Visible};

/// The fields `visible` and `masked` of one attention, layer by layer.
#[derive(Default)]
pub(super) struct Masks {
    /// The keys that the first head sees, unless they are all, or all that a decoder may see.
    pub ranges: Visible,
    /// Every masked cell, where a row has gaps or the heads differ.
    pub bitmaps: Vec<Option<Vec<String>>>,
}

impl Masks {
    pub fn of(attention: &Attention, lens: Lens) -> Result<Self> {
        let mut masks = Self::default();
        for layer in 0..attention.layers() {
            let first = attention.map(layer, 0, lens)?;
            let (queries, keys) = (first.queries().len(), first.keys().len());
            let ranges = Vec::from_iter((0..queries).map(|query| seen(first.masked(query))));
            let has_gaps = (ranges.iter().enumerate())
                .any(|(query, &[start, end])| first.masked(query)[start..end].contains(&true));

            let mut heads = match attention.masks_by_head(layer) {
                true => maps(attention, layer, lens).map(|map| Ok(bitmap(&map?))).collect(),
                false => anyhow::Ok(vec![bitmap(&first)]),
            }?;
            if heads.iter().all(|head| *head == heads[0]) {
                heads.truncate(1);
            }
            masks.bitmaps.push((has_gaps || heads.len() > 1).then_some(heads));

            let is_causal = attention.kind() == Kind::Decoder && queries == keys;
            let usual = (0..queries).map(|query| [0, if is_causal { query + 1 } else { keys }]);
            masks.ranges.push((!ranges.iter().copied().eq(usual)).then_some(ranges));
        }
        Ok(masks)
    }
}

/// From the first key that a row sees to its last.
fn seen(masked: &[bool]) -> [usize; 2] {
    let end = masked.iter().rposition(|&it| !it).map_or(0, |last| last + 1);
    [masked.iter().position(|&it| !it).unwrap_or(0), end]
}

/// The bits of `np.packbits`, in Base64.
fn bitmap(map: &Map) -> String {
    let cells = (0..map.queries().len()).flat_map(|query| map.masked(query));
    let mut bytes = vec![0_u8; (map.queries().len() * map.keys().len()).div_ceil(8)];
    for (at, _) in cells.enumerate().filter(|(_, masked)| **masked) {
        bytes[at / 8] |= 0x80 >> (at % 8);
    }
    STANDARD.encode(bytes)
}
