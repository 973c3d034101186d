//! The scratch on a microcontroller.

use crate::Error;
#[cfg(helium)]
use crate::MatrixMut;
#[cfg(helium)]
use crate::backend::tile::BLOCK;
use crate::backend::tile::{KEY_ROOM, KEYS, STRIP};

/// The scratch, divided by use.
pub struct Workspace<'a> {
    /// One strip's scores for one tile of keys.
    pub(crate) scores: &'a mut [f32],
    #[cfg(helium)]
    pub(crate) packed: Option<Packed<'a>>,
}

/// What Helium needs for a block of queries.
#[cfg(helium)]
pub(crate) struct Packed<'a> {
    /// For each query, the largest score so far.
    pub maxes: &'a mut [[f32; STRIP]],
    /// For each query, the sum so far of `exp(score − max)`.
    pub sums: &'a mut [[f32; STRIP]],
    /// `[key_dim, PACKED_STRIDE]`: a tile's keys, widened and transposed.
    pub keys: MatrixMut<'a>,
}

#[cfg(not(helium))]
impl<'a> Workspace<'a> {
    #[inline(always)]
    pub(super) fn new(scratch: &'a mut [f32], _: Option<(usize, usize)>) -> Result<Self, Error> {
        Ok(Self { scores: scratch.get_mut(..STRIP * KEYS).unwrap_or_default() })
    }

    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> Workspace<'_> {
        Workspace { scores: self.scores }
    }
}

#[cfg(helium)]
impl<'a> Workspace<'a> {
    /// Divides `scratch`, which has room to pack heads of `sizes` if they are given.
    #[inline(always)]
    pub(super) fn new(
        mut scratch: &'a mut [f32],
        sizes: Option<(usize, usize)>,
    ) -> Result<Self, Error> {
        let mut take = |len| scratch.split_off_mut(..len).unwrap_or_default();
        let mut work = Self { scores: take(STRIP * KEYS), packed: None };
        if let Some((key_dim, _)) = sizes {
            work.packed = Some(Packed {
                maxes: take(BLOCK).as_chunks_mut().0,
                sums: take(BLOCK).as_chunks_mut().0,
                keys: MatrixMut::new(take(key_dim * KEY_ROOM), key_dim, KEY_ROOM)?,
            });
        }
        Ok(work)
    }

    pub(crate) fn reborrow(&mut self) -> Workspace<'_> {
        let packed = self.packed.as_mut().map(|Packed { maxes, sums, keys }| Packed {
            maxes,
            sums,
            keys: keys.reborrow(),
        });
        Workspace { scores: self.scores, packed }
    }
}

/// A [`Workspace`] that owns its memory. With `D` and `DV` of 0 it packs nothing.
#[derive(Debug)]
#[repr(C)]
pub(crate) struct FixedScratch<const D: usize, const DV: usize> {
    scores: [f32; STRIP * KEYS],
    #[cfg(helium)]
    maxes: [[f32; STRIP]; BLOCK / STRIP],
    #[cfg(helium)]
    sums: [[f32; STRIP]; BLOCK / STRIP],
    keys: [[f32; KEY_ROOM]; D],
}

impl<const D: usize, const DV: usize> FixedScratch<D, DV> {
    pub const fn new() -> Self {
        Self {
            scores: [0.0; _],
            #[cfg(helium)]
            maxes: [[0.0; _]; _],
            #[cfg(helium)]
            sums: [[0.0; _]; _],
            keys: [[0.0; _]; _],
        }
    }

    pub fn workspace(&mut self) -> Workspace<'_> {
        Workspace {
            scores: &mut self.scores,
            #[cfg(helium)]
            packed: (D > 0).then_some(Packed {
                maxes: &mut self.maxes,
                sums: &mut self.sums,
                keys: MatrixMut::from_rows(&mut self.keys),
            }),
        }
    }
}
