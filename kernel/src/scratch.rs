//! How the fused path divides the caller's scratch.

use crate::backend::tile::{
    ALIGN, BLOCK, KEYS, PACKED_STRIDE, PACKS_KEYS, PACKS_VALUES, STRIP, small,
};
use crate::{Error, MatrixMut};

const SCORES_LEN: usize = STRIP * KEYS;
const _: () = assert!(BLOCK.is_multiple_of(STRIP));
/// The room that a packed tile takes for each dimension of a key, and of a value.
const KEY_ROOM: usize = if PACKS_KEYS { PACKED_STRIDE } else { 0 };
const VALUE_ROOM: usize = if PACKS_VALUES { KEYS } else { 0 };

/// The least scratch, in `f32`s, that runs any shape. It depends on the target.
///
/// With this little, keys and values are read in place. That is full speed for a few queries, as in
/// decoding, and slower for many where there is SIMD.
pub const MIN_SCRATCH_LEN: usize = scratch_len(0, 0);

/// The scratch, in `f32`s, that runs heads of these sizes at full speed, for any number of heads,
/// queries and keys. It depends on the target, and saturates rather than overflowing.
pub const fn scratch_len(key_dim: usize, value_dim: usize) -> usize {
    let packed =
        key_dim.saturating_mul(KEY_ROOM).saturating_add(value_dim.saturating_mul(VALUE_ROOM));
    packed.saturating_add(SCORES_LEN + 2 * BLOCK + ALIGN - 1)
}

/// The most that [`scratch_len`] gives on any microcontroller, for tools that budget one's RAM from
/// a PC. With sizes of 0, it is their [`MIN_SCRATCH_LEN`], which is all that any but Helium uses.
pub const fn microcontroller_scratch_len(key_dim: usize, value_dim: usize) -> usize {
    let _ = value_dim; // No microcontroller packs values.
    let least = small::STRIP * small::KEYS + 2 * small::BLOCK + small::ALIGN - 1;
    key_dim.saturating_mul(small::PACKED_STRIDE).saturating_add(least)
}

/// The scratch, divided by use.
pub struct Workspace<'a> {
    /// One strip's scores for one tile of keys.
    pub(crate) scores: &'a mut [f32],
    /// For each query of a block, the largest score so far.
    pub(crate) maxes: &'a mut [[f32; STRIP]],
    /// For each query of a block, the sum so far of `exp(score − max)`.
    pub(crate) sums: &'a mut [[f32; STRIP]],
    pub(crate) packed: Option<Packed<'a>>,
}

/// Room for one tile, widened to `f32` and laid out for the matrix products.
pub(crate) struct Packed<'a> {
    /// `[key_dim, PACKED_STRIDE]`: transposed.
    pub keys: MatrixMut<'a>,
    /// `[KEYS, value_dim]`, or no rows where values are read in place.
    pub values: MatrixMut<'a>,
}

impl<'a> Workspace<'a> {
    pub(crate) fn carve(
        scratch: &'a mut [f32],
        key_dim: usize,
        value_dim: usize,
    ) -> Result<Self, Error> {
        Error::unless_holds("the scratch", MIN_SCRATCH_LEN, scratch.len())?;
        // Decided by length alone, so that results do not depend on the scratch's address.
        let packs = PACKS_KEYS && scratch.len() >= scratch_len(key_dim, value_dim);
        #[allow(clippy::unnecessary_min_or_max, reason = "`ALIGN` is 1 on some targets")]
        let padding = scratch.as_ptr().align_offset(ALIGN * size_of::<f32>()).min(ALIGN - 1);

        let mut rest = scratch.get_mut(padding..).unwrap_or_default();
        let mut take = |len| rest.split_off_mut(..len).unwrap_or_default();
        let (scores, maxes, sums) = (take(SCORES_LEN), take(BLOCK), take(BLOCK));
        let (maxes, sums) = (maxes.as_chunks_mut().0, sums.as_chunks_mut().0);
        let mut work = Self { scores, maxes, sums, packed: None };
        if packs {
            work.packed = Some(Packed {
                keys: MatrixMut::new(take(key_dim * KEY_ROOM), key_dim, KEY_ROOM)?,
                values: MatrixMut::new(take(VALUE_ROOM * value_dim), VALUE_ROOM, value_dim)?,
            });
        }
        Ok(work)
    }

    pub(crate) fn reborrow(&mut self) -> Workspace<'_> {
        let packed = self.packed.as_mut().map(|Packed { keys, values }| Packed {
            keys: keys.reborrow(),
            values: values.reborrow(),
        });
        Workspace { scores: self.scores, maxes: self.maxes, sums: self.sums, packed }
    }
}

/// A [`Workspace`] that owns its memory. With `D` and `DV` of 0 it is the least that works.
#[derive(Debug)]
#[repr(C)]
#[cfg_attr(portable, repr(align(64)))]
pub(crate) struct FixedScratch<const D: usize, const DV: usize> {
    scores: [f32; SCORES_LEN],
    maxes: [[f32; STRIP]; BLOCK / STRIP],
    sums: [[f32; STRIP]; BLOCK / STRIP],
    keys: [[f32; KEY_ROOM]; D],
    values: [[f32; DV]; VALUE_ROOM],
}

impl<const D: usize, const DV: usize> FixedScratch<D, DV> {
    pub const fn new() -> Self {
        Self {
            scores: [0.0; _],
            maxes: [[0.0; _]; _],
            sums: [[0.0; _]; _],
            keys: [[0.0; _]; _],
            values: [[0.0; _]; _],
        }
    }

    pub fn workspace(&mut self) -> Workspace<'_> {
        let packed = (PACKS_KEYS && D > 0).then_some(Packed {
            keys: MatrixMut::from_rows(&mut self.keys),
            values: MatrixMut::from_rows(&mut self.values),
        });
        Workspace { scores: &mut self.scores, maxes: &mut self.maxes, sums: &mut self.sums, packed }
    }
}
