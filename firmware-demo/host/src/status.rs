//! What the explorer says about a board, beside its attention.

use crate::{Emulation, Verdict};

/// The state of the connection. Its texts say what to do, and are safe for a terminal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Link {
    /// The board has not described itself yet.
    #[default]
    Connecting,
    /// Frames are coming.
    Streaming,
    /// They are coming from a recording.
    Replaying,
    /// The port is open, but nothing usable comes from it.
    Silent(String),
    /// The port or the emulator is gone.
    Unplugged(String),
    /// The recording is over.
    Ended,
}

/// A board and the health of its stream. Every text is safe for a terminal.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    /// The board's name, or nothing before it has said.
    pub board: String,
    /// Its model's name.
    pub model: String,
    /// How it is emulated, if it is.
    pub emulation: Option<Emulation>,
    /// The state of the connection.
    pub link: Link,
    /// How fast it computes, by its own clock.
    pub tokens_per_second: Option<f32>,
    /// The instructions for a token of its newest input, or for that window, if an emulator counts them.
    pub instructions: Option<u64>,
    /// Frames that were sent and did not arrive, by their sequence numbers.
    pub lost: u64,
    /// Stretches of bytes that were not a usable frame.
    pub corrupt: u64,
    /// The largest difference so far between its weights and the PC's, if the PC has its model.
    pub largest_difference: Option<f32>,
    /// Its latest complaint, until it accepts a prompt.
    pub last_error: Option<String>,
    /// Whether it can be sent a prompt.
    pub accepts_prompts: bool,
    /// Whether it runs a network on windows.
    pub runs_windows: bool,
    /// How its latest whole run, or all of its windows so far, compare with `--expect`.
    pub verdict: Option<Verdict>,
}
