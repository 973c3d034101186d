//! The model crate's tests, as one binary.

mod architectures;
mod checkpoints;
mod hostile;
mod images;
mod images_v2;
mod int8_primitives;
mod replacing;
mod resuming;
mod rules;
mod sessions;
mod strategies;
mod support;
mod threads;
mod unused;
mod wordpiece;
