//! Attention, `softmax(QKᵀ/√d)V`, for programs with no heap and no room to panic.
//!
//! ```
//! use attnscope_kernel::{Options, fixed};
//!
//! let queries = [[[1.0, 0.0], [0.0, 9.0]]]; // [head][token][dimension]
//! let keys = [[[1.0, 0.0], [0.0, 9.0]]];
//! let values = [[[10.0, 0.0], [0.0, 20.0]]];
//! let mut output = [[[0.0; 2]; 2]];
//!
//! let mut attention = fixed::Attention::<2>::new();
//! attention.run(&queries, &keys, &values, &mut output, Options::new().causal());
//! assert_eq!(output[0][0], [10.0, 0.0]); // The first token sees only itself.
//! ```
//!
//! The caller owns all memory, and no function has a panic path.
//!
//! | You have | Use | A wrong shape is |
//! | --- | --- | --- |
//! | sizes known at compile time | [`fixed::Attention`], [`fixed::KvCache`] | a compile error |
//! | sizes known at run time, strides or masks | [`Attention`], [`KvCache`] | an [`Error`] |
//! | projection weights too | [`fixed::Layer`], or [`layer::Layer`] | a compile error, or an [`Error`] |
//! | int8 tensors, or no FPU | the same names in [`int8`] | either |
//! | your own algorithm | [`dot`], [`softmax`], [`causal_mask`], [`narrow`], [`Linear`] | an [`Error`] |
//!
//! # Numbers
//!
//! - Keys and values are stored as `f32` or [`f16`](struct@f16). Every sum is `f32`, and storing a
//!   value beyond ±65504 as `f16` saturates.
//! - A masked key, or a score of −∞, has a weight of exactly 0. A query with no allowed key gives
//!   zeros.
//! - Scores of any size are safe: the largest is subtracted before `exp`, and +∞ counts as
//!   [`f32::MAX`].
//! - NaN in a query, or in a key or value that it may see, gives NaN. Keep masked *values* finite
//!   too, since a tile that is only partly masked multiplies them by 0.
//!
//! # Threads
//!
//! A call runs on one thread. To use more, cut it with [`Attention::select_heads`] or
//! [`Attention::select_queries`], and give each part its own output and scratch.
//!
//! # Back ends, features and Rust version
//!
//! The fastest [`Backend`] is chosen for you, with no `RUSTFLAGS`. Cargo features say what a
//! Cortex-M target's name cannot:
//!
//! | Feature | For |
//! | --- | --- |
//! | `fpu` | a core with an FPU on a soft-float (`eabi`) target, as beside C that is built `softfp` |
//! | `helium` | the Cortex-M55 and M85, which share their targets with cores that lack Helium |
//! | `one-backend` | saving the flash of [`Backend::SCALAR`] where there is a faster back end |
//!
//! The minimum Rust version is 1.95.

#![no_std]
// The link-time check proves the absence of panics; these lints point at the line.
#![cfg_attr(
    not(test),
    warn(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

// The unit tests hold an emulated back end to the same oracle as the others.
#[cfg(all(test, x86))]
extern crate alloc;
#[cfg(all(test, x86))]
extern crate self as attnscope_kernel;
#[cfg(all(test, x86))]
#[allow(dead_code, unused_imports, reason = "they need only a part of it")]
#[path = "../tests/kernel/oracle/mod.rs"]
mod oracle;

mod attention;
#[allow(unsafe_code)]
mod backend;
mod cache;
mod call;
mod checks;
mod element;
mod error;
pub mod fixed;
mod fused;
mod inspect;
pub mod int8;
#[doc(hidden)]
pub mod internal;
pub mod layer;
mod linear;
mod mask;
mod matrix;
mod maxes;
mod options;
mod orientation;
mod primitives;
mod scaling;
mod scratch;
mod storage;
mod tensor;
mod weights;
mod window;

pub use attention::Attention;
pub use backend::Backend;
pub use backend::tile::SPLIT_STEP;
pub use cache::{Cursor, KvCache};
pub use error::Error;
pub use half::f16;
pub use inspect::Stage;
pub use linear::Linear;
pub use mask::Mask;
pub use matrix::{Matrix, MatrixMut};
pub use options::Options;
pub use orientation::Orientation;
pub use primitives::{causal_mask, dot, exp, narrow, softmax, widen};
pub use scratch::{MIN_SCRATCH_LEN, scratch_len};
pub use storage::Storage;
pub use tensor::{Shape, Strides, Tensor, TensorMut};
pub use weights::{Dtype, Weights};
