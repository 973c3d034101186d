//! Experiments on traces and models. Nothing here draws or prints.

pub mod compare;
pub mod heads;
pub mod probe;
pub mod spans;
pub mod why;
