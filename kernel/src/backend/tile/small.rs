//! Tile sizes for microcontrollers, where memory is scarce and has no cache to fit.

/// Rows of scores are padded to a multiple of this, so that Helium meets no partial vector.
/// Without vectors, padding would only be more scores to hide and to raise to a power.
pub const PADDING: usize = if cfg!(helium) { 4 } else { 1 };
pub const ALIGN: usize = 1;
/// The queries whose scores are held at once: the height of the assembly's register tiles.
pub const STRIP: usize = 4;
/// The keys in a tile. A strip's scores then take 1 KiB.
pub const KEYS: usize = 64;
/// The length of a row of transposed keys. It leaves room for the padding of a strip that starts
/// between vectors.
pub const PACKED_STRIDE: usize = KEYS + 4;
/// The queries that share one transposition of each tile, which makes its cost small beside theirs.
pub const BLOCK: usize = 32;

/// What Helium keeps for a block: a strip's scores, and two numbers for each query.
pub const HELIUM_ROOM: usize = STRIP * KEYS + 2 * BLOCK;

/// The scratch. Only Helium has blocks, with a row of transposed keys for each dimension.
pub const FIXED_ROOM: usize = if cfg!(helium) { HELIUM_ROOM } else { STRIP * KEYS };
pub const KEY_ROOM: usize = if cfg!(helium) { PACKED_STRIDE } else { 0 };
pub const VALUE_ROOM: usize = 0;

/// With no cache, a linear layer is not cut up.
pub const LINEAR_ROWS: usize = usize::MAX;
pub const LINEAR_DEPTH: usize = usize::MAX;
