//! Text on its way in: typed at a serial monitor, or sent in pieces by the explorer.

use core::mem;

use attnscope_wire::PromptPiece;
use heapless::Vec;

use crate::limits::MAX_PROMPT;
use crate::problem::Problem;
use crate::prose::is_unsafe;

const BACKSPACE: u8 = 0x08;
const DELETE: u8 = 0x7f;

/// What a typed byte did to the line.
#[derive(Clone, Copy, Debug)]
pub enum Typed {
    Nothing,
    /// Added a character, which looks like this.
    Added(char),
    /// Added a byte of a character that is not whole yet.
    Begun,
    /// Took back a character of this many columns.
    Erased(usize),
    Entered,
}

#[derive(Debug, Default)]
pub struct LineBuffer {
    bytes: Vec<u8, MAX_PROMPT>,
    /// The bytes that did not fit. They are counted, so that the error can say how many there were.
    excess: usize,
    /// Whether bytes of this line were lost.
    holed: bool,
    after_return: bool,
    /// The prompt whose pieces are being gathered.
    request: Option<u16>,
}

impl LineBuffer {
    pub fn clear(&mut self) {
        self.bytes.clear();
        (self.excess, self.holed, self.request) = (0, false, None);
    }

    pub fn note_loss(&mut self) {
        self.holed = true;
    }

    pub fn type_byte(&mut self, byte: u8) -> Typed {
        let after_return = mem::replace(&mut self.after_return, byte == b'\r');
        match byte {
            b'\n' if after_return => Typed::Nothing,
            b'\r' | b'\n' => Typed::Entered,
            BACKSPACE | DELETE if self.excess > 0 => {
                self.excess -= 1;
                Typed::Erased(1)
            }
            BACKSPACE | DELETE if self.bytes.is_empty() => Typed::Nothing,
            BACKSPACE | DELETE => {
                let last = self.last_character();
                self.bytes.truncate(self.bytes.len() - last.map_or(1, char::len_utf8));
                Typed::Erased(last.map_or(1, columns))
            }
            _ => {
                if self.bytes.push(byte).is_err() {
                    self.excess = self.excess.saturating_add(1);
                }
                // Nothing that is echoed steers the terminal.
                match self.last_character().filter(|_| self.excess == 0) {
                    _ if byte == b'\t' => Typed::Added(' '),
                    _ if (b' '..=b'~').contains(&byte) => Typed::Added(byte.into()),
                    Some(c) if !is_unsafe(c) => Typed::Added(c),
                    None if self.excess == 0 && byte < 0xf5 => Typed::Begun,
                    _ => Typed::Added('?'),
                }
            }
        }
    }

    /// The character that the line ends with, if it is a whole one.
    fn last_character(&self) -> Option<char> {
        let start = self.bytes.iter().rposition(|byte| byte & 0xc0 != 0x80)?;
        str::from_utf8(&self.bytes[start..]).ok()?.chars().next()
    }

    /// Adds a piece of a prompt, and says whether that was its last.
    pub fn gather(&mut self, piece: &PromptPiece<'_>) -> Result<bool, Problem> {
        let (length, offset) = (usize::from(piece.length), usize::from(piece.offset));
        if offset == 0 {
            self.clear();
            if length > MAX_PROMPT {
                return Err(Problem::TooManyBytes(length));
            }
            self.request = Some(piece.request);
        }
        // After a lost piece the rest are ignored, and the explorer sends them all again.
        let follows = self.request == Some(piece.request) && offset == self.bytes.len();
        Ok(follows
            && self.bytes.extend_from_slice(piece.bytes).is_ok()
            && self.bytes.len() == length)
    }

    /// The line, if it came whole. A control byte that is typed is noise or an arrow key.
    pub fn text(&self) -> Result<&[u8], Problem> {
        match control_byte(&self.bytes).filter(|_| self.request.is_none()) {
            _ if self.holed => Err(Problem::Overrun),
            _ if self.excess > 0 => {
                Err(Problem::TooManyBytes(MAX_PROMPT.saturating_add(self.excess)))
            }
            Some(byte) => Err(Problem::ControlByte(byte)),
            None => Ok(&self.bytes),
        }
    }
}

/// The first byte of `text` that is a control, and no white space.
pub fn control_byte(text: &[u8]) -> Option<u8> {
    text.iter().copied().find(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
}

/// The columns that a terminal gives an echoed character: none for an accent, and two for most of
/// East Asia's and for an emoji.
fn columns(c: char) -> usize {
    match u32::from(c) {
        0x300..=0x36f | 0x200d | 0xfe0f => 0,
        0x2e80..=0xd7a3 | 0xff00..=0xff60 | 0x1f300..=0x3ffff => 2,
        _ => 1,
    }
}
