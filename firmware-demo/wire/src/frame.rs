//! The envelope: a header, a CRC-32, and COBS between two zero bytes.

use crc::{CRC_32_ISO_HDLC, Crc};
use heapless::Vec;

/// The version of the protocol that this crate speaks: the first byte of every frame.
pub const VERSION: u8 = 1;

pub(crate) static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

/// The most bytes on the line for one frame, with both delimiters.
pub(crate) const MAX_ENCODED: usize = 256;
/// The bytes that follow the body: the CRC and the closing delimiter.
const TRAILER: usize = 5;

/// The second byte of a frame. Those from 128 on travel to the board.
pub(crate) mod kind {
    pub const DESCRIPTION: u8 = 1;
    pub const BEGIN: u8 = 2;
    pub const TOKEN: u8 = 3;
    pub const ROW: u8 = 4;
    pub const NEXT: u8 = 5;
    pub const TIMING: u8 = 6;
    pub const END: u8 = 7;
    pub const FAULT: u8 = 8;
    pub const TENSOR: u8 = 9;
    pub const PLACE: u8 = 10;
    pub const GREET: u8 = 128;
    pub const PROMPT: u8 = 129;
    pub const LEAVE: u8 = 130;
    pub const WINDOW: u8 = 131;
}

/// The bits of a description's flags.
pub(crate) mod flag {
    pub const CAUSAL: u8 = 1;
    pub const TAKES_PROMPTS: u8 = 2;
    pub const TAKES_WINDOWS: u8 = 4;
    pub const SPELLS_SPACES: u8 = 8;
    pub const SPELLS_BYTES: u8 = 16;
}

/// A frame being written. Callers keep within [`room`](Self::room).
pub(crate) struct FrameBuffer(Vec<u8, MAX_ENCODED>);

impl FrameBuffer {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    pub fn start(&mut self, kind: u8, sequence: u32, run: u16) -> &mut Self {
        self.0.clear();
        // The opening delimiter, and a place for the first COBS code.
        self.bytes(&[0, 0, VERSION, kind]).u32(sequence).u16(run)
    }

    /// How many more bytes the body can take.
    pub fn room(&self) -> usize {
        (MAX_ENCODED - TRAILER).saturating_sub(self.0.len())
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        for &byte in bytes {
            // Every message is bounded to fit, which the tests check at each limit.
            let _ = self.0.push(byte);
        }
        self
    }

    pub fn u8(&mut self, value: u8) -> &mut Self {
        self.bytes(&[value])
    }

    pub fn u16(&mut self, value: u16) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    pub fn u32(&mut self, value: u32) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    /// A length, then as many whole characters of `text` as fit in `limit` bytes.
    pub fn text(&mut self, text: &str, limit: u8) -> &mut Self {
        let cut = (0..=limit).rev().find_map(|end| Some((end, text.get(..end.into())?)));
        let (length, text) = cut.unwrap_or_default();
        self.u8(length).bytes(text.as_bytes())
    }

    /// The bytes for the line.
    pub fn finish(&mut self) -> &[u8] {
        let crc = CRC.checksum(self.0.get(2..).unwrap_or_default());
        self.u32(crc);
        // A frame is shorter than COBS's longest block, so stuffing needs no second buffer:
        // each zero becomes the distance to the next one.
        let mut distance = 0u8;
        for byte in self.0.get_mut(1..).unwrap_or_default().iter_mut().rev() {
            distance = distance.wrapping_add(1);
            if *byte == 0 {
                *byte = core::mem::take(&mut distance);
            }
        }
        &self.u8(0).0
    }
}
