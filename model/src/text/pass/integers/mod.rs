//! The forward pass in integers. The order of a block is [`blocks`](super::blocks)'s, as for floats.
//!
//! Every stage is 16-bit but the queries, keys and values, and is narrowed to 8 bits on its way into
//! a linear layer. Every scale was worked out when the image was packed. Nothing here computes in
//! floats or has a panic path.

mod attention;
pub(crate) mod batch;
pub(crate) mod ops;
pub(crate) mod reporter;
mod steps;
pub(crate) mod text;
mod text_steps;
