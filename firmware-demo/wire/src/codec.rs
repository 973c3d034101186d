//! Reads the fields of a message. Bytes after the last known field are left for later versions.

use heapless::Vec;

use crate::frame::{flag, kind};
use crate::message::{volume, within};
use crate::{
    Begin, Candidate, Description, Detail, Fault, FaultCode, Message, Next, Place, Precision,
    PromptPiece, RowId, RowPiece, Spelling, TensorPiece, Timing, Token, Values, WindowPiece,
    WindowShape,
};

/// The bytes that are still to be read. Each method gives `None` when they do not make sense.
pub(crate) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    fn text(&mut self) -> Option<&'a str> {
        let length = usize::from(self.u8()?);
        core::str::from_utf8(self.0.split_off(..length)?).ok()
    }

    /// A count, then that many items.
    fn list<T, const N: usize>(&mut self, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T, N>> {
        let mut items = Vec::new();
        for _ in 0..self.u8()? {
            items.push(item(self)?).ok()?;
        }
        Some(items)
    }

    pub fn message(&mut self, kind: u8) -> Option<Message<'a>> {
        Some(match kind {
            kind::DESCRIPTION => Message::Description(self.description()?),
            kind::BEGIN => Message::Begin(Begin {
                given: self.u16()?,
                request: self.u16()?,
                carried: self.u16().unwrap_or(0),
            }),
            kind::TOKEN => {
                Message::Token(Token { position: self.u16()?, id: self.u32()?, text: self.text()? })
            }
            kind::ROW => Message::Row(self.row()?),
            kind::NEXT => Message::Next(Next {
                position: self.u16()?,
                candidates: self.list(Self::candidate)?,
            }),
            kind::TIMING => Message::Timing(Timing { tokens: self.u16()?, micros: self.u32()? }),
            kind::END => Message::End { tokens: self.u16()? },
            kind::FAULT => Message::Fault(Fault {
                code: FaultCode(self.u8()?),
                request: self.u16()?,
                text: self.text()?,
            }),
            kind::TENSOR => Message::Tensor(self.tensor()?),
            kind::PLACE => Message::Place(self.place()?),
            kind::GREET => Message::Greet,
            kind::PROMPT => Message::Prompt(self.prompt()?),
            kind::LEAVE => Message::Leave,
            kind::WINDOW => Message::Window(self.window()?),
            kind => Message::Unknown { kind },
        })
    }

    fn description(&mut self) -> Option<Description<'a>> {
        let (layers, heads, positions, flags) = (self.u16()?, self.u16()?, self.u16()?, self.u8()?);
        Some(Description {
            layers,
            heads,
            positions,
            causal: flags & flag::CAUSAL != 0,
            takes_prompts: flags & flag::TAKES_PROMPTS != 0,
            spelling: match flags & (flag::SPELLS_SPACES | flag::SPELLS_BYTES) {
                0 => Spelling::Words,
                flag::SPELLS_SPACES => Spelling::Spaces,
                _ => Spelling::Bytes,
            },
            checksum: self.u32()?,
            board: self.text()?,
            model: self.text()?,
            windows: if flags & flag::TAKES_WINDOWS != 0 {
                Some(self.window_shape()?)
            } else {
                None
            },
        })
    }

    fn window_shape(&mut self) -> Option<WindowShape> {
        let shape = WindowShape::new(self.u16()?, self.u16()?);
        let shape = shape.with_convolution(self.u16()?, self.u16()?, self.u16()?);
        // Recordings of boards that had no planes end before those.
        Some(shape.with_class_token(self.u8()? != 0).with_planes(self.u16().unwrap_or(1)))
    }

    fn place(&mut self) -> Option<Place> {
        Some(Place { index: self.u32()?, count: self.u32()? }).filter(|at| at.index < at.count)
    }

    fn window(&mut self) -> Option<WindowPiece<'a>> {
        let (request, place) = (self.u16()?, self.place()?);
        let detail = match self.u8()? {
            0 => Detail::Output,
            1 => Detail::Attention,
            _ => Detail::Stages,
        };
        let (length, offset) = (self.u32()?, self.u32()?);
        let values = Values::new(Precision::F32, self.0)?;
        let fits = within(offset, values.len(), length);
        fits.then_some(WindowPiece { request, place, detail, length, offset, values })
    }

    fn row(&mut self) -> Option<RowPiece<'a>> {
        let id = RowId { layer: self.u16()?, head: self.u16()?, query: self.u16()? };
        let (keys, offset) = (self.u16()?, self.u16()?);
        let weights = Values::new(Precision::F16, self.0)?;
        let fits = within(offset.into(), weights.len(), keys.into());
        fits.then_some(RowPiece { id, keys, offset, weights })
    }

    fn candidate(&mut self) -> Option<Candidate<'a>> {
        let (id, probability) = (self.u32()?, f32::from_bits(self.u32()?));
        Some(Candidate { id, probability, text: self.text()? })
    }

    fn tensor(&mut self) -> Option<TensorPiece<'a>> {
        let name = self.text()?;
        let precision = match self.u8()? {
            2 => Precision::F16,
            4 => Precision::F32,
            _ => return None,
        };
        let (shape, offset) = (self.list(Self::u16)?, self.u32()?);
        let values = Values::new(precision, self.0)?;
        let fits = within(offset, values.len(), volume(&shape)?);
        fits.then_some(TensorPiece { name, shape, offset, values })
    }

    fn prompt(&mut self) -> Option<PromptPiece<'a>> {
        let (request, length, offset) = (self.u16()?, self.u16()?, self.u16()?);
        let fits = within(offset.into(), self.0.len(), length.into());
        fits.then_some(PromptPiece { request, length, offset, bytes: self.0 })
    }
}
