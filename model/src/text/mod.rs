//! The text families: what describes a model, its forward pass, and its tokenizer.

mod buckets;
pub(crate) mod config;
#[cfg(feature = "std")]
pub(crate) mod direct;
pub(crate) mod model;
pub(crate) mod numbers;
pub(crate) mod parallel;
pub(crate) mod pass;
pub(crate) mod plan;
pub(crate) mod rules;
pub(crate) mod session;
#[cfg(feature = "std")]
pub(crate) mod task;
pub(crate) mod tokenizer;
pub(crate) mod weights;
pub(crate) mod window;
