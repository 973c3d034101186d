//! The scratch on a target with SIMD.

use crate::backend::tile::{BLOCK, BLOCK_KEYS, KEYS, STRIP};
use crate::{Error, MatrixMut};

// A strip's scores fit where a block's do.
const _: () = assert!(STRIP * KEYS <= BLOCK_KEYS * BLOCK);

/// The scratch, divided by use.
pub struct Workspace<'a> {
    /// The scores of a strip, or of a block, for one tile of keys.
    pub(crate) scores: &'a mut [f32],
    pub(crate) packed: Option<Packed<'a>>,
}

/// Room for a block of queries and a tile, as the matrix products want them.
pub(crate) struct Packed<'a> {
    /// `[key_dim, BLOCK]`, or fewer columns: transposed.
    pub queries: &'a mut [f32],
    /// `[value_dim, BLOCK]`, or fewer columns: a transposed output.
    pub output: &'a mut [f32],
    /// `[BLOCK_KEYS, key_dim]`: widened.
    pub keys: MatrixMut<'a>,
    /// `[BLOCK_KEYS, value_dim]`: widened, and end to end.
    pub values: MatrixMut<'a>,
}

impl<'a> Workspace<'a> {
    /// Divides `scratch`, which has room to pack heads of `sizes` if they are given.
    pub(super) fn new(
        mut scratch: &'a mut [f32],
        sizes: Option<(usize, usize)>,
    ) -> Result<Self, Error> {
        let Some((key_dim, value_dim)) = sizes else {
            return Ok(Self { scores: scratch, packed: None });
        };
        let mut take = |len| scratch.split_off_mut(..len).unwrap_or_default();
        let scores = take(BLOCK_KEYS * BLOCK);
        let packed = Packed {
            queries: take(key_dim * BLOCK),
            output: take(value_dim * BLOCK),
            keys: MatrixMut::new(take(BLOCK_KEYS * key_dim), BLOCK_KEYS, key_dim)?,
            values: MatrixMut::new(take(BLOCK_KEYS * value_dim), BLOCK_KEYS, value_dim)?,
        };
        Ok(Self { scores, packed: Some(packed) })
    }

    pub(crate) fn reborrow(&mut self) -> Workspace<'_> {
        let packed = self.packed.as_mut().map(|Packed { queries, output, keys, values }| Packed {
            queries,
            output,
            keys: keys.reborrow(),
            values: values.reborrow(),
        });
        Workspace { scores: self.scores, packed }
    }
}

/// A [`Workspace`] that owns its memory. With `D` and `DV` of 0 it packs nothing.
#[derive(Debug)]
#[repr(C, align(64))]
pub(crate) struct FixedScratch<const D: usize, const DV: usize> {
    scores: [f32; BLOCK_KEYS * BLOCK],
    queries: [[f32; BLOCK]; D],
    output: [[f32; BLOCK]; DV],
    keys: [[f32; D]; BLOCK_KEYS],
    values: [[f32; DV]; BLOCK_KEYS],
}

impl<const D: usize, const DV: usize> FixedScratch<D, DV> {
    pub const fn new() -> Self {
        Self {
            scores: [0.0; _],
            queries: [[0.0; _]; _],
            output: [[0.0; _]; _],
            keys: [[0.0; _]; _],
            values: [[0.0; _]; _],
        }
    }

    pub fn workspace(&mut self) -> Workspace<'_> {
        let packed = (D > 0).then_some(Packed {
            queries: self.queries.as_flattened_mut(),
            output: self.output.as_flattened_mut(),
            keys: MatrixMut::from_rows(&mut self.keys),
            values: MatrixMut::from_rows(&mut self.values),
        });
        Workspace { scores: &mut self.scores, packed }
    }
}
