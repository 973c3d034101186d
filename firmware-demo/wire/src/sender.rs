//! The sending side.

use core::fmt;

use embedded_io::Write;
use half::f16;

use crate::frame::{FrameBuffer, flag, kind};
use crate::message::{volume, within};
use crate::values::sealed::Sealed;
use crate::{
    Begin, Candidate, Description, Detail, Element, FaultCode, MAX_CANDIDATES, MAX_RANK, Place,
    RowId, Spelling,
};

const NAME_BYTES: u8 = 64;
const SHORT_NAME_BYTES: u8 = 32;
const FAULT_BYTES: u8 = 200;

/// Why something was not sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SendError<E> {
    /// The port failed.
    Port(E),
    /// The port took no bytes, or claimed more than it was given.
    Stalled,
    /// A row or a prompt is longer than 65,535, or a tensor's values do not fit its shape.
    Shape,
}

impl<E: fmt::Display> fmt::Display for SendError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port(error) => error.fmt(f),
            Self::Stalled => f.write_str("the port takes no more bytes"),
            Self::Shape => f.write_str("the values do not fit their shape, or it is too large"),
        }
    }
}

impl<E: core::error::Error> core::error::Error for SendError<E> {}

type Sent<W> = Result<(), SendError<<W as embedded_io::ErrorType>::Error>>;

/// Numbers frames and writes them to a port.
///
/// A run is [`describe`](Self::describe), [`begin`](Self::begin), any rows, tokens and tensors in
/// any order, then [`end`](Self::end). Describing the board before every run lets an explorer
/// join at any time, so the firmware never has to listen.
#[derive(Debug)]
pub struct Sender<W> {
    port: W,
    sequence: u32,
    run: u16,
}

impl<W> Sender<W> {
    /// A sender whose first frame has the sequence number 0.
    pub const fn new(port: W) -> Self {
        Self { port, sequence: 0, run: 0 }
    }

    /// The port. Text written to it between frames does not disturb them.
    pub fn port(&mut self) -> &mut W {
        &mut self.port
    }

    /// Gives the port back.
    pub fn into_inner(self) -> W {
        self.port
    }
}

impl<W: Write> Sender<W> {
    /// Says what the board and its model are.
    pub fn describe(&mut self, description: &Description<'_>) -> Sent<W> {
        let flags = u8::from(description.causal) * flag::CAUSAL
            + u8::from(description.takes_prompts) * flag::TAKES_PROMPTS
            + u8::from(description.windows.is_some()) * flag::TAKES_WINDOWS
            + u8::from(description.spelling == Spelling::Spaces) * flag::SPELLS_SPACES
            + u8::from(description.spelling == Spelling::Bytes) * flag::SPELLS_BYTES;
        self.send(kind::DESCRIPTION, &mut |frame| {
            frame.u16(description.layers).u16(description.heads).u16(description.positions);
            frame.u8(flags).u32(description.checksum);
            frame.text(description.board, NAME_BYTES).text(description.model, NAME_BYTES);
            if let Some(shape) = description.windows {
                frame.u16(shape.frames).u16(shape.channels);
                frame.u16(shape.kernel).u16(shape.stride).u16(shape.padding);
                frame.u8(shape.class_token.into()).u16(shape.planes);
            }
        })
    }

    /// Starts a run: one sequence of tokens, or one window of time steps.
    pub fn begin(&mut self, begin: Begin) -> Sent<W> {
        self.run = self.run.wrapping_add(1);
        self.send(kind::BEGIN, &mut |frame| {
            frame.u16(begin.given).u16(begin.request);
            if begin.carried > 0 {
                frame.u16(begin.carried);
            }
        })
    }

    /// Says which window the run answers, as the [`window`](Self::window) that it was sent did.
    pub fn place(&mut self, place: Place) -> Sent<W> {
        self.send(kind::PLACE, &mut |frame| {
            frame.u32(place.index).u32(place.count);
        })
    }

    /// Labels a position, with up to 64 bytes. The explorer numbers positions that have no label.
    pub fn token(&mut self, position: u16, id: u32, text: &str) -> Sent<W> {
        self.send(kind::TOKEN, &mut |frame| {
            frame.u16(position).u32(id).text(text, NAME_BYTES);
        })
    }

    /// Sends one query's weights, from key 0 on, as f16. Keys past the end count as masked.
    pub fn row(&mut self, id: RowId, weights: &[f32]) -> Sent<W> {
        self.row_of(id, weights, |&weight| weight)
    }

    /// Like [`row`](Self::row), for weights in another form, such as fixed point.
    pub fn row_of<T>(&mut self, id: RowId, weights: &[T], value: impl Fn(&T) -> f32) -> Sent<W> {
        let keys = u16::try_from(weights.len()).map_err(|_| SendError::Shape)?;
        let header = |frame: &mut FrameBuffer, offset| {
            frame.u16(id.layer).u16(id.head).u16(id.query).u16(keys).u16(offset as u16);
        };
        self.pieces(kind::ROW, header, weights, |weight| f16::from_f32(value(weight)).bytes())
    }

    /// Sends the likeliest tokens to follow `position`: the first [`MAX_CANDIDATES`] of them.
    pub fn next(&mut self, position: u16, candidates: &[Candidate<'_>]) -> Sent<W> {
        self.send(kind::NEXT, &mut |frame| {
            frame.u16(position).u8(candidates.len().min(MAX_CANDIDATES) as u8);
            for candidate in candidates.iter().take(MAX_CANDIDATES) {
                frame.u32(candidate.id).u32(candidate.probability.to_bits());
                frame.text(candidate.text, SHORT_NAME_BYTES);
            }
        })
    }

    /// Says that computing `tokens` tokens took `micros` microseconds.
    pub fn timing(&mut self, tokens: u16, micros: u32) -> Sent<W> {
        self.send(kind::TIMING, &mut |frame| {
            frame.u16(tokens).u32(micros);
        })
    }

    /// Ends a run that had `tokens` tokens or time steps.
    pub fn end(&mut self, tokens: u16) -> Sent<W> {
        self.send(kind::END, &mut |frame| {
            frame.u16(tokens);
        })
    }

    /// Reports an error in up to 200 bytes. `request` is the prompt that caused it, or 0.
    pub fn fault(&mut self, code: FaultCode, request: u16, text: &str) -> Sent<W> {
        self.send(kind::FAULT, &mut |frame| {
            frame.u8(code.0).u16(request).text(text, FAULT_BYTES);
        })
    }

    /// Sends a whole row-major tensor of up to [`MAX_RANK`] dimensions, named in up to 32 bytes.
    pub fn tensor<T: Element>(&mut self, name: &str, shape: &[u16], values: &[T]) -> Sent<W> {
        if volume(shape) != u32::try_from(values.len()).ok() {
            return Err(SendError::Shape);
        }
        self.tensor_part(name, shape, 0, values)
    }

    /// Sends the values of a tensor from the row-major index `offset` on.
    ///
    /// Parts may come in any order, so a tensor that is computed row by row is never held whole.
    pub fn tensor_part<T: Element>(
        &mut self,
        name: &str,
        shape: &[u16],
        offset: u32,
        values: &[T],
    ) -> Sent<W> {
        let fits = volume(shape).is_some_and(|total| within(offset, values.len(), total));
        if !fits || shape.len() > MAX_RANK {
            return Err(SendError::Shape);
        }
        let header = |frame: &mut FrameBuffer, sent| {
            frame.text(name, SHORT_NAME_BYTES).u8(T::PRECISION.bytes() as u8).u8(shape.len() as u8);
            for &size in shape {
                frame.u16(size);
            }
            frame.u32(offset.wrapping_add(sent as u32));
        };
        self.pieces(kind::TENSOR, header, values, |&value| value.bytes())
    }

    /// From the PC: asks the board to describe itself and to send frames.
    pub fn greet(&mut self) -> Sent<W> {
        self.send(kind::GREET, &mut |_| {})
    }

    /// From the PC: asks the board to run `text`. Its answer repeats `request`, which is not 0.
    pub fn prompt(&mut self, request: u16, text: &[u8]) -> Sent<W> {
        let length = u16::try_from(text.len()).map_err(|_| SendError::Shape)?;
        let header = |frame: &mut FrameBuffer, offset| {
            frame.u16(request).u16(length).u16(offset as u16);
        };
        self.pieces(kind::PROMPT, header, text, |&byte| [byte])
    }

    /// From the PC: asks the board to run a window. Its answer repeats `request`, which is not 0.
    pub fn window(
        &mut self,
        request: u16,
        place: Place,
        detail: Detail,
        values: &[f32],
    ) -> Sent<W> {
        let length = u32::try_from(values.len()).map_err(|_| SendError::Shape)?;
        let header = |frame: &mut FrameBuffer, offset| {
            frame.u16(request).u32(place.index).u32(place.count).u8(detail as u8);
            frame.u32(length).u32(offset as u32);
        };
        self.pieces(kind::WINDOW, header, values, |&value| value.bytes())
    }

    /// From the PC: asks the board to go back to text.
    pub fn leave(&mut self) -> Sent<W> {
        self.send(kind::LEAVE, &mut |_| {})
    }

    /// Sends `items` in as many frames as they need, and at least one.
    /// `header` is told how many went before.
    fn pieces<T, B: AsRef<[u8]>>(
        &mut self,
        kind: u8,
        header: impl Fn(&mut FrameBuffer, usize),
        items: &[T],
        encode: impl Fn(&T) -> B,
    ) -> Sent<W> {
        let mut sent = 0;
        loop {
            self.send(kind, &mut |frame| {
                header(frame, sent);
                while let Some(bytes) = items.get(sent).map(&encode)
                    && bytes.as_ref().len() <= frame.room()
                {
                    frame.bytes(bytes.as_ref());
                    sent += 1;
                }
            })?;
            if sent == items.len() {
                return Ok(());
            }
        }
    }

    /// `body` is a trait object so that firmware holds one copy of the framing.
    fn send(&mut self, kind: u8, body: &mut dyn FnMut(&mut FrameBuffer)) -> Sent<W> {
        let mut frame = FrameBuffer::new();
        body(frame.start(kind, self.sequence, self.run));
        self.sequence = self.sequence.wrapping_add(1);
        // `write_all` would panic on a port that returns 0.
        let mut rest = frame.finish();
        while !rest.is_empty() {
            let written = self.port.write(rest).map_err(SendError::Port)?;
            rest = rest.get(written..).filter(|_| written > 0).ok_or(SendError::Stalled)?;
        }
        Ok(())
    }
}
