//! Explore a transformer's attention in the terminal.
//!
//! Every source of attention (a model, a tensor file, a board) yields a [`trace::Trace`], and every
//! view and export reads one. Only [`explorer`] knows about screens.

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
