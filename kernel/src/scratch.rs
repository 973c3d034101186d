//! How the fused path divides the caller's scratch.

use crate::backend::tile::{self, ALIGN, BLOCK, KEYS, PACKED_STRIDE, STRIP};
use crate::{Error, MatrixMut};

const SCORES_LEN: usize = STRIP * KEYS;

macro_rules! scratch_len_with {
    ($($tile:ident)::+, $key_dim:expr, $value_dim:expr) => {{
        use $($tile)::+::{ALIGN, BLOCK, KEYS, PACKED_STRIDE, STRIP};
        let packed = $key_dim.saturating_mul(PACKED_STRIDE).saturating_add($value_dim.saturating_mul(KEYS));
        packed.saturating_add(STRIP * KEYS + 2 * BLOCK + ALIGN - 1)
    }};
}

/// The least scratch, in `f32`s, that runs any shape. It depends on the target.
///
/// With this little, keys and values are read in place. That is full speed for a few queries, as in
/// decoding, and slower for many.
pub const MIN_SCRATCH_LEN: usize = scratch_len(0, 0);

/// The scratch, in `f32`s, that runs heads of these sizes at full speed, for any number of heads,
/// queries and keys. It depends on the target, and saturates rather than overflowing.
pub const fn scratch_len(key_dim: usize, value_dim: usize) -> usize {
    scratch_len_with!(tile, key_dim, value_dim)
}

/// What [`scratch_len`] gives on a microcontroller, for tools that budget one's RAM from a PC.
/// With sizes of 0, it is that target's [`MIN_SCRATCH_LEN`].
pub const fn microcontroller_scratch_len(key_dim: usize, value_dim: usize) -> usize {
    scratch_len_with!(tile::small, key_dim, value_dim)
}

/// The scratch, divided by use.
pub struct Workspace<'a> {
    /// One strip's scores for one tile of keys.
    pub(crate) scores: &'a mut [f32],
    /// For each query of a block, the largest score so far.
    pub(crate) maxes: &'a mut [f32],
    /// For each query of a block, the sum so far of `exp(score − max)`.
    pub(crate) sums: &'a mut [f32],
    pub(crate) packed: Option<Packed<'a>>,
}

/// Room for one tile, widened to `f32` and laid out for the matrix products.
pub(crate) struct Packed<'a> {
    /// `[key_dim, PACKED_STRIDE]`: transposed.
    pub keys: MatrixMut<'a>,
    /// `[KEYS, value_dim]`.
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
        let packs = scratch.len() >= scratch_len(key_dim, value_dim);
        let padding = scratch.as_ptr().align_offset(ALIGN * size_of::<f32>()).min(ALIGN - 1);

        let mut rest = scratch.get_mut(padding..).unwrap_or_default();
        let mut take = |len| rest.split_off_mut(..len).unwrap_or_default();
        let mut work =
            Self { scores: take(SCORES_LEN), maxes: take(BLOCK), sums: take(BLOCK), packed: None };
        if packs {
            work.packed = Some(Packed {
                keys: MatrixMut::new(take(key_dim * PACKED_STRIDE), key_dim, PACKED_STRIDE)?,
                values: MatrixMut::new(take(KEYS * value_dim), KEYS, value_dim)?,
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
    maxes: [f32; BLOCK],
    sums: [f32; BLOCK],
    keys: [[f32; PACKED_STRIDE]; D],
    values: [[f32; DV]; KEYS],
}

impl<const D: usize, const DV: usize> FixedScratch<D, DV> {
    pub const fn new() -> Self {
        Self {
            scores: [0.0; _],
            maxes: [0.0; _],
            sums: [0.0; _],
            keys: [[0.0; _]; _],
            values: [[0.0; _]; _],
        }
    }

    pub fn workspace(&mut self) -> Workspace<'_> {
        let packed = (D > 0).then_some(Packed {
            keys: MatrixMut::from_rows(&mut self.keys),
            values: MatrixMut::from_rows(&mut self.values),
        });
        Workspace { scores: &mut self.scores, maxes: &mut self.maxes, sums: &mut self.sums, packed }
    }
}
