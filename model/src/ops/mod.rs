//! What a network computes besides attention and linear layers, in floats and in [`int8`].

pub(crate) mod activation;
pub(crate) mod function;
pub mod int8;
pub(crate) mod norm;
pub mod primitives;
pub(crate) mod rope;
pub(crate) mod vector;
