//! The forward pass in integers. The order of a block is [`blocks`](super::blocks)'s, as for floats.
//!
//! Weights have 8 bits, and every stage 16 bits that count a power of two. Only the cache holds keys
//! and values in 8. Nothing here computes in floats or has a panic path.
//!
//! A norm's result is bounded by its gains, and so is whatever one linear layer makes of it. The PC
//! leaves those stages room for their bounds. The others may saturate, and are checked.

mod attention;
mod batch;
mod ends;
mod ops;
mod reporter;
mod steps;

pub(crate) use self::ends::{predict, run};
