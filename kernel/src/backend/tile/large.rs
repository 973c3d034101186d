//! Tile sizes for targets with SIMD registers and caches.

/// Score rows are padded to a multiple of this, so that no back end meets a partial vector.
pub const LANES: usize = 8;
/// The alignment of the scratch's parts, in `f32`s: a cache line.
pub const ALIGN: usize = 16;
/// The queries whose scores are held at once.
pub const STRIP: usize = 16;
/// The keys in a packed tile.
pub const KEYS: usize = 128;
/// The length of a row of transposed keys. It leaves room for the padding of a strip that starts
/// between vectors, and keeps the rows from falling into the same cache sets.
pub const PACKED_STRIDE: usize = KEYS + ALIGN;
/// The queries that share one packing of each tile.
pub const BLOCK: usize = 528;

/// The input rows that a linear layer keeps in the second-level cache while its weights stream by.
pub const LINEAR_ROWS: usize = 132;
/// The inputs summed in one pass over `[outputs][inputs]` weights.
pub const LINEAR_DEPTH: usize = 768;
/// The inputs summed in one pass over `[inputs][outputs]` weights.
pub const LINEAR_TRANSPOSED_DEPTH: usize = 768;
