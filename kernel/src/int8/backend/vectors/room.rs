//! The buffers that a block of rows is computed in.
//!
//! They lie on the stack, since the caller's scratch is sized for a chip's four lanes.

use core::mem::MaybeUninit;

use crate::int8::limits::TILE;

/// The most queries, or input rows, that share the packing of their keys, values or weights.
pub const BLOCK: usize = 32;

/// The most words in the left side of one product: enough for a tile's weights, in pairs.
pub const DEPTH: usize = TILE / 2;

/// One row of the left side of a product, in pairs or quads.
pub type Terms = [i32; DEPTH];

/// One query's scores for a tile, or one row's sums for as many columns.
pub type Row = [i32; TILE];

/// Space for a block, of which a call pays only for the part that it uses.
#[repr(C, align(64))]
pub struct Room {
    terms: MaybeUninit<[Terms; BLOCK]>,
    rows: MaybeUninit<[Row; 2 * BLOCK]>,
}

impl Room {
    #[inline(always)]
    pub const fn new() -> Self {
        Self { terms: MaybeUninit::uninit(), rows: MaybeUninit::uninit() }
    }

    /// Zeroed terms for up to a block, and up to two blocks of rows.
    #[inline(always)]
    pub fn cut(&mut self, terms: usize, rows: usize) -> (&mut [Terms], &mut [Row]) {
        (zeroed(&mut self.terms, terms), zeroed(&mut self.rows, rows))
    }
}

#[inline(always)]
fn zeroed<T: bytemuck::Zeroable, const N: usize>(
    room: &mut MaybeUninit<[T; N]>,
    len: usize,
) -> &mut [T] {
    let (start, len) = (room.as_mut_ptr().cast::<T>(), len.min(N));
    // SAFETY: the room holds `len` elements, and zeros initialise them.
    unsafe {
        start.write_bytes(0, len);
        core::slice::from_raw_parts_mut(start, len)
    }
}
