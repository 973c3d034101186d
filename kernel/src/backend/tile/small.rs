//! Tile sizes for microcontrollers, where memory is scarce and has no cache to fit.
//!
//! `large.rs` says what each one means.

pub const LANES: usize = 4;
pub const ALIGN: usize = 1;
pub const STRIP: usize = 4;
pub const KEYS: usize = 64;
pub const PACKED_STRIDE: usize = KEYS + LANES;
pub const BLOCK: usize = 32;

pub const LINEAR_ROWS: usize = usize::MAX;
pub const LINEAR_DEPTH: usize = usize::MAX;
pub const LINEAR_TRANSPOSED_DEPTH: usize = usize::MAX;
