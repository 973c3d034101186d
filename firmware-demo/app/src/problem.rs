//! What can go wrong, in words that serve a serial monitor and the explorer alike.

use core::fmt;

use attnscope_model::{Error, ImageError, TokenizeError};
use attnscope_wire::{FaultCode, VERSION};

use crate::limits::MAX_PROMPT;

const FLASH_AGAIN: &str = "flash the file that `attnscope pack` or `convert` writes with --board";

/// Why the demo cannot do what it was asked. Its text says so to a person.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "each variant is explained by its text")]
pub enum Problem {
    NoModel,
    OtherKind,
    TooLarge { memory: &'static str, needed: usize, left: usize },
    Image(ImageError),
    Model(Error),
    EncoderDecoder,
    NoTokenizer,
    Tokenize(TokenizeError),
    TooManyBytes(usize),
    ControlByte(u8),
    NoWords,
    TakesText,
    TakesWindows,
    WindowLength { found: usize, needed: usize },
    Input(Error),
    LongAxis,
    FrameOutOfTurn(u32),
    NoSuchHead { layers: usize, heads: usize },
    NoSuchCommand,
    Garbled,
    Overrun,
    Version(u8),
}

impl Problem {
    /// Blames the window, and not the model, for what only its values can cause.
    pub(crate) fn of_window(self) -> Self {
        use Error::{Full, Id, InputNotFinite, InputNotWhole};
        match self {
            Self::Model(error @ (Full(_) | Id { .. } | InputNotFinite(_) | InputNotWhole(_))) => {
                Self::Input(error)
            }
            other => other,
        }
    }

    pub(crate) fn code(&self) -> FaultCode {
        match self {
            Self::NoModel
            | Self::OtherKind
            | Self::TooLarge { .. }
            | Self::Image(_)
            | Self::Model(_)
            | Self::EncoderDecoder
            | Self::NoTokenizer
            | Self::LongAxis => FaultCode::MODEL,
            Self::Garbled | Self::Overrun => FaultCode::GARBLED,
            Self::Version(_) => FaultCode::VERSION,
            _ => FaultCode::PROMPT,
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NoModel => write!(f, "there is no model in flash; {FLASH_AGAIN}"),
            Self::OtherKind => {
                write!(f, "this firmware is for another kind of model; {FLASH_AGAIN}")
            }
            Self::TooLarge { memory, needed, left } => write!(
                f,
                "the model needs {needed} bytes of {memory} and the firmware leaves {left}; {FLASH_AGAIN}"
            ),
            Self::Image(error) => error.fmt(f),
            Self::Model(error) | Self::Input(error) => error.fmt(f),
            Self::EncoderDecoder => f.write_str("the demo runs an encoder or a decoder, not both"),
            Self::NoTokenizer => f.write_str("the demo needs an image with a tokenizer"),
            Self::Tokenize(error) => error.fmt(f),
            Self::TooManyBytes(bytes) => {
                write!(f, "the text has {bytes} bytes and the limit is {MAX_PROMPT}; shorten it")
            }
            Self::ControlByte(byte) => {
                write!(f, "the text holds the control byte {byte:#04x}; type plain words")
            }
            Self::NoWords => f.write_str("the text has no words; type some"),
            Self::TakesText => f.write_str("this board runs a text model, and takes no windows"),
            Self::TakesWindows => {
                f.write_str("a network takes no text; use `attnscope live --input FILE`")
            }
            Self::WindowLength { found, needed } => {
                write!(f, "the window has {found} values, and the network takes {needed}")
            }
            Self::FrameOutOfTurn(position) => {
                write!(f, "frame {position} came out of turn; start the stream again")
            }
            Self::LongAxis => f.write_str("an axis has over 65535 places, and cannot be sent"),
            Self::NoSuchHead { layers, heads } => {
                write!(
                    f,
                    "the heads run from /head 0.0 to /head {}.{}",
                    layers.max(1) - 1,
                    heads.max(1) - 1
                )
            }
            Self::NoSuchCommand => f.write_str(
                "the commands are /head L.H, /story, /temp 0..9.99, /seed N, /stack, /help",
            ),
            Self::Garbled => f.write_str("the board received bytes that were not a frame"),
            Self::Overrun => f.write_str("bytes were lost on their way in; send them again"),
            Self::Version(theirs) => {
                write!(f, "this board speaks protocol version {VERSION}, not {theirs}")
            }
        }
    }
}
