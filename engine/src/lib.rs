//! What attnscope does on a PC, without a command line or a screen.
//!
//! This crate is the inside of the `attnscope` command. It is not a public interface, and any
//! release may change it. To build on attnscope, use `attnscope-kernel` and `attnscope-model`.
//!
//! An [`Engine`] opens a model and runs it into a [`trace::Trace`]. A file of [`tensors`] or of
//! [`saved`] weights gives a trace too. Every [`export`] and every view reads one, and
//! [`analysis`] compares several.

#![doc(hidden)]

pub mod analysis;
mod cache;
pub mod catalog;
pub mod colours;
mod engine;
pub mod export;
pub mod files;
mod generation;
#[cfg(feature = "hub")]
mod hub;
mod inference;
mod labels;
mod loaded;
mod locate;
pub mod network;
pub mod picture;
pub mod pieces;
mod progress;
mod recorder;
pub mod saved;
pub mod scroll;
pub mod tensors;
mod threads;
mod tokenizer;
pub mod trace;
mod weights;
mod worker;

pub use attnscope_convert::model_files::ModelFlags;
pub use attnscope_convert::text;
pub use engine::{Engine, MAX_TEXT};
pub use generation::{Generation, MAX_REPLY};
pub use loaded::MAX_TOKENS;
pub use locate::locate;
pub use progress::Progress;
pub use threads::MAX_THREADS;
pub use trace::Request;
