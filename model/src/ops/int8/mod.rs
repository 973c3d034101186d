//! The steps around attention in integers, with the same bits on every processor.
//!
//! With `attnscope_kernel::int8` they make a whole block, for a network that `attnscope convert`
//! cannot take. Values are 16-bit, each standing for itself times a [`Scale`]. A linear layer takes
//! them as they are or, where that is faster, [narrowed](narrow) to 8 bits. Nothing here can panic,
//! and only [`Curve::tabulate`] computes in floats.
//!
//! ```
//! use attnscope_model::Norm;
//! use attnscope_model::int8::{Normaliser, add, narrow};
//!
//! let mut stream = [100, 300, 100, 300];
//! add(&mut stream, &[0, 400, 0, 400]);
//! // A gain of 1, with results at a scale of 1/1000.
//! Normaliser::new(Norm::Layer, &[2000; 4], 15).apply(&mut stream);
//! assert_eq!(stream, [-1000, 1000, -1000, 1000]);
//!
//! let mut bytes = [0; 4];
//! narrow(&stream, &[[0, 3277]; 4], &mut bytes);
//! assert_eq!(bytes, [-100, 100, -100, 100]);
//! ```

mod curve;
pub(crate) mod fixed;
pub(crate) mod narrowing;
mod norm;
pub(crate) mod remainder;
mod scale;
mod softmax;
pub(crate) mod table;
mod vector;

pub use self::curve::Curve;
pub use self::norm::Normaliser;
pub use self::scale::Scale;
pub use self::softmax::Softmax;
pub use self::vector::{add, multiply, narrow, rotate};
pub(crate) use self::vector::{is_saturated, saturate, shift_rounding};
