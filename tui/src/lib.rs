//! Explore a transformer's attention in the terminal.
//!
//! This library is the inside of the `attnscope` command, and is public only for its tests and
//! benchmarks. It is not a supported interface, and any release may change it. To build on
//! attnscope, use `attnscope-kernel` and `attnscope-model`.
//!
//! Every source of attention (a model, a tensor file, a board) yields a [`trace::Trace`], and every
//! view and export reads one. Only [`explorer`] knows about screens.

#![doc(hidden)]

pub mod analysis;
pub mod cli;
pub mod engine;
pub mod explorer;
pub mod export;
pub mod files;
pub mod live;
pub mod tensors;
pub mod text;
pub mod trace;
