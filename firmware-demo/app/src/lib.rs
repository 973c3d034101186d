//! The attnscope demo loop, independent of any board.
//!
//! A board implements [`Board`] and calls [`Demo::step`] for ever. The demo makes up sentences,
//! runs typed ones, and shows their attention: as bars for a serial monitor, or as frames once the
//! explorer has greeted it.

#![no_std]

mod console;
mod demo;
mod input;
mod problem;
mod report;
mod runner;
mod sequence;

pub use demo::Demo;
use embedded_io::{Read, ReadReady, Write};

/// The longest prompt, in bytes.
pub const MAX_PROMPT: usize = 512;

/// The most tokens in a run, however many positions the model has.
const MAX_TOKENS: usize = 512;

/// A serial port, a clock and an LED.
///
/// Received bytes must queue up while the demo computes. An error from `read` means that some
/// were lost.
pub trait Board: Read + ReadReady + Write {
    /// What to call it.
    fn name(&self) -> &'static str;

    /// Microseconds since it started.
    fn micros(&self) -> u64;

    /// Lights its LED, or puts it out.
    fn set_led(&mut self, on: bool);

    /// Waits for a received byte, or for a few milliseconds at most.
    fn idle(&mut self);

    /// The most bytes that its stack has held, if it can tell.
    fn stack_high_water(&self) -> Option<usize>;
}
