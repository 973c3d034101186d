//! What a board that runs a network is sent, and what it says about it.

use crate::Values;

/// The windows that a board's network takes, and how their frames become tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WindowShape {
    /// Time steps in a window, or 0 for a stream. A window is then one frame, and after it, as one
    /// more value, how many frames have gone before it since the stream began.
    pub frames: u16,
    /// Values in a time step.
    pub channels: u16,
    /// The frames that one token covers, or 0 if the tokens do not lie along the frames.
    pub kernel: u16,
    /// The frames from one token to the next.
    pub stride: u16,
    /// How many frames before the window the first of those tokens starts.
    pub padding: u16,
    /// Whether a token that covers no frames comes before them.
    pub class_token: bool,
    /// A window is `[planes][frames][channels]`. A `Conv1d`'s has a plane for each channel.
    pub planes: u16,
}

impl WindowShape {
    /// Windows in which each frame is a token.
    pub const fn new(frames: u16, channels: u16) -> Self {
        Self { frames, channels, kernel: 1, stride: 1, padding: 0, class_token: false, planes: 1 }
    }

    /// Says that tokens are made by a convolution.
    pub const fn with_convolution(self, kernel: u16, stride: u16, padding: u16) -> Self {
        Self { kernel, stride, padding, ..self }
    }

    /// Says that time is not the first axis.
    pub const fn with_planes(self, planes: u16) -> Self {
        Self { planes, ..self }
    }

    /// Says whether a class token comes first.
    pub const fn with_class_token(self, class_token: bool) -> Self {
        Self { class_token, ..self }
    }
}

/// Which of a series of windows this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// Counted from 0, and less than `count`.
    pub index: u32,
    /// How many the series has.
    pub count: u32,
}

/// How much a board sends back for a window. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Detail {
    /// The tensor `output`.
    Output = 0,
    /// Every row of weights, and the window itself as the tensor `x`.
    Attention = 1,
    /// A tensor for each operation's result.
    Stages = 2,
}

/// Consecutive values of a window: those of all of a network's inputs, one after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WindowPiece<'a> {
    /// A number other than 0 that the board repeats in its answer.
    pub request: u16,
    /// The board repeats this too.
    pub place: Place,
    /// What to send back.
    pub detail: Detail,
    /// The values in the whole window.
    pub length: u32,
    /// Where these values start. The piece ends at or before `length`.
    pub offset: u32,
    /// The values.
    pub values: Values<'a>,
}
