//! The attnscope demo loop, independent of any board.
//!
//! A board implements [`Board`] and calls [`Demo::step`] for ever. The demo makes up sentences or stories,
//! continues typed ones, and shows their attention: as bars for a serial monitor, or as frames once the
//! explorer has greeted it. With a network in place of a text model, it runs the windows that it is sent.

#![no_std]

mod board;
mod console;
mod demo;
mod input;
mod limits;
mod network;
mod pace;
mod problem;
mod program;
mod prose;
mod report;
mod sampler;
mod sequence;
mod steering;
mod stored;
mod tensors;
mod text;

pub use attnscope_model::program::Operator;
pub use board::Board;
pub use demo::Demo;
pub use limits::MAX_PROMPT;
pub use network::NetworkProgram;
pub use problem::Problem;
pub use program::Program;
pub use stored::{Linked, Stored};
pub use text::TextProgram;
