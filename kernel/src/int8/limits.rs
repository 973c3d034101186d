//! The sizes within which no sum can overflow.

/// The widest key. A score is then within ±2²⁴.
pub const MAX_KEY_DIM: usize = 1 << 10;

/// The widest key for 16-bit queries. A score is then within ±2³⁰.
pub const MAX_WIDE_KEY_DIM: usize = 1 << 8;

/// The product of a 16-bit number and an 8-bit one is within ± 2 to this power.
pub const PRODUCT_BITS: u32 = 22;

/// The most 16-bit inputs whose sum always fits an `i32`.
pub const MAX_SHORT_INPUTS: usize = i32::MAX as usize >> PRODUCT_BITS;

/// The most that a scaled dot product or a bias may be able to reach, if they are to be added. Their
/// common scale is then 2⁻⁷ or finer.
pub const MAX_BIASED_SCORE: usize = 1 << 20;

/// The most keys in one call or one cache.
pub const MAX_KEYS: usize = 1 << 16;

/// The most inputs of a linear layer. A sum is then within ±2³⁰, or ±2³⁸ for 16-bit inputs.
pub const MAX_INPUTS: usize = 1 << 16;

/// The keys that share one softmax step, counted from the first row of their tensor.
///
/// Their weights add up to under 2²², and the sums of their values stay within ±2²⁹. A longer
/// tile would round more of a long tail away, and a shorter one would be merged more often.
pub const TILE: usize = 128;
