//! The serial protocol that streams attention from a board to the attnscope explorer.
//!
//! Firmware wraps its serial port in a [`Sender`] and reports what its attention does.
//! `attnscope live` draws it. Sending allocates nothing, has no panic path, and passes everything
//! through one 256-byte buffer on the stack, however long a row or a tensor is.
//!
//! ```
//! use attnscope_wire::{Begin, Decoder, Description, Message, RowId, Sender};
//!
//! // Any `embedded_io::Write` will do. Here it is a vector instead of a UART.
//! let mut sender = Sender::new(Vec::new());
//!
//! // One layer of one head, over windows of two time steps. No text model is needed.
//! sender.describe(&Description::new("my board", "gesture net", 1, 1, 2))?;
//! sender.begin(Begin::new(2))?;
//! for (query, weights) in [(0, [0.75, 0.25]), (1, [0.5, 0.5])] {
//!     sender.row(RowId { layer: 0, head: 0, query }, &weights)?;
//! }
//! sender.end(2)?;
//!
//! // The other end feeds a `Decoder` one byte at a time.
//! let mut decoder = Decoder::new();
//! let mut weights = Vec::new();
//! for byte in sender.into_inner() {
//!     if let Some(Ok(frame)) = decoder.push(byte)
//!         && let Message::Row(row) = frame.message
//!     {
//!         weights.extend(row.weights.iter());
//!     }
//! }
//! assert_eq!(weights, [0.75, 0.25, 0.5, 0.5]);
//! # Ok::<(), attnscope_wire::SendError<core::convert::Infallible>>(())
//! ```
//!
//! `docs/formats.md` in the repository gives the bytes.

#![no_std]

mod codec;
mod decoder;
mod frame;
mod message;
pub mod recording;
mod sender;
mod values;
mod window;

pub use decoder::{DecodeError, Decoder, Frame};
pub use frame::VERSION;
/// The version whose `Vec` is in [`Next`] and [`TensorPiece`].
pub use heapless;
pub use message::{
    Begin, Candidate, Description, Fault, FaultCode, MAX_CANDIDATES, MAX_RANK, Message, Next,
    PromptPiece, RowId, RowPiece, Spelling, TensorPiece, Timing, Token,
};
pub use sender::{SendError, Sender};
pub use values::{Element, Precision, Values};
pub use window::{Detail, Place, WindowPiece, WindowShape};

/// The line speed of the demo boards, and the explorer's default.
pub const BAUD: u32 = 115_200;
