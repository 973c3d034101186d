//! Tile sizes for targets with SIMD registers and caches.

/// Rows of scores are padded to a multiple of this. Partial vectors make that needless here.
pub const PADDING: usize = 1;
/// The alignment of the scratch's parts, in `f32`s: a cache line.
pub const ALIGN: usize = 16;
/// The queries that advance together along a window's edge: one vector of the widest back end, so
/// that little is computed only to be hidden.
pub const STRIP: usize = 16;
/// The keys whose scores a strip holds when it has a row for each query. That is 8 KiB, which stays
/// in the first-level cache while the keys stream through it.
pub const KEYS: usize = 128;
/// The queries that are transposed together, and share each reading of the keys and values. They
/// fill the widest register tile, and with heads of 64 they take 16 KiB.
pub const BLOCK: usize = 64;
/// The keys in a block's tile. As many as its queries, so that a causal block has one tile on the
/// diagonal; and its scores and values, 16 KiB each, share the first-level cache.
pub const BLOCK_KEYS: usize = 64;

/// The scratch for blocks: their scores; and for each dimension of a key or a value, a block's
/// queries or outputs, and a tile's keys or values.
pub const FIXED_ROOM: usize = BLOCK_KEYS * BLOCK;
pub const KEY_ROOM: usize = BLOCK + BLOCK_KEYS;
pub const VALUE_ROOM: usize = BLOCK + BLOCK_KEYS;

/// The input rows that a linear layer keeps in the second-level cache while its weights stream by.
pub const LINEAR_ROWS: usize = 132;
/// The inputs summed in one pass over the weights. With `LINEAR_ROWS`, that is 400 KiB of input.
pub const LINEAR_DEPTH: usize = 768;
