//! Attention in integers, for chips with no FPU and for models that ship as int8.
//!
//! ```
//! use attnscope_kernel::int8::{Multiplier, Options, fixed};
//!
//! // A number stands for itself times its tensor's scale. No float is left at run time.
//! const SCORES: Multiplier = Multiplier::for_scores(0.1, 0.1, 2).unwrap();
//!
//! let queries = [[[10, 0], [0, 90]]]; // [head][token][dimension]
//! let keys = [[[10, 0], [0, 90]]];
//! let values = [[[50, 0], [0, -100]]];
//! let mut output = [[[0_i8; 2]; 2]];
//!
//! let mut attention = fixed::Attention::<2>::new();
//! attention.run(&queries, &keys, &values, &mut output, Options::new(SCORES).causal());
//! assert_eq!(output, [[[50, 0], [0, -100]]]);
//! ```
//!
//! | You have | Use |
//! | --- | --- |
//! | sizes known at compile time | [`fixed::Attention`], [`fixed::KvCache`], [`fixed::Linear`] |
//! | sizes known at run time, strides or masks | [`Attention`], [`KvCache`], [`Linear`] |
//! | 16-bit inputs or queries | [`Linear::for_input`], [`Attention::for_queries`], [`KvCache::for_queries`] |
//! | a bias on the scores | 16-bit queries, and [`Attention::with_bias`] |
//!
//! # Numbers
//!
//! - Scales are symmetric: the integer 0 stands for 0. Every `i8` is allowed, −128 too.
//! - Weights, keys and values have 8 bits. A layer's inputs and the queries have 8 or 16, and a
//!   program links only the kind that it uses.
//! - The output's type sets its scale. An `i8` has the values' scale, unless [`Options::rescale`]
//!   gives it another, and an `i16` is 256 times as fine: divide that scale by 256. Both saturate.
//! - Scores are exact, in 32 bits, and the largest is subtracted before `exp`.
//! - Keys are taken 128 at a time. A weight is within 0.2% of its exact value, and is then
//!   rounded to 1/32767 of the largest weight in its own tile. So a long tail of small weights
//!   still counts beside one large weight.
//! - A masked key has a weight of exactly 0. A query with no allowed key gives zeros.
//! - No sum can overflow. Keys can be 1,024 wide, or 256 for 16-bit queries. A call can have 65,536
//!   keys, and a linear layer 65,536 inputs. Larger sizes are refused.
//! - Every [`Backend`] on every processor gives the same bits, for any length of scratch, and
//!   whichever other queries share the call. So a PC can tell exactly what a chip will answer.
//!
//! On x86-64 and 64-bit Arm, a call uses up to 56 KiB of stack in place of the scratch.

mod attention;
#[allow(unsafe_code)]
mod backend;
mod bias;
#[cfg(int8_vectors)]
mod blocks;
mod cache;
mod call;
mod exp;
pub mod fixed;
mod fused;
mod input;
mod inspect;
mod lanes;
pub(crate) mod limits;
mod linear;
mod long_sums;
mod merge;
mod multiplier;
mod options;
mod output;
pub(crate) mod passes;
mod scratch;
mod shown;
mod step;

pub use attention::Attention;
pub use backend::Backend;
pub use cache::KvCache;
pub use input::Input;
pub use inspect::WEIGHT_ONE;
pub use linear::Linear;
pub use multiplier::Multiplier;
pub use options::Options;
pub use output::Output;
pub use scratch::{linear_scratch_len, scratch_len};
