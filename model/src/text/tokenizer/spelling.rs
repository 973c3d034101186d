//! How a BPE vocabulary writes text in its pieces.

/// SentencePiece's sign for a space.
const MARK: char = '▁';

/// How text is written in pieces. In the first two, a piece such as `<0x0A>` is that one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// As it is, like llama2.c.
    Plain,
    /// With `▁` for a space, like SentencePiece.
    Marked,
    /// With a visible letter for each byte, like GPT-2.
    Bytes,
}

impl Spelling {
    /// Whether the vocabulary takes `c` of a text for a space.
    pub(crate) fn is_space(self, c: char) -> bool {
        c == ' ' || (c == MARK && self == Self::Marked)
    }

    /// Gives `emit` the letters with which the vocabulary writes `c`.
    pub fn encode(self, c: char, emit: &mut dyn FnMut(char)) {
        match self {
            Self::Bytes => c.encode_utf8(&mut [0; 4]).bytes().map(letter).for_each(emit),
            Self::Marked if c == ' ' => emit(MARK),
            _ => emit(c),
        }
    }

    /// Gives `emit` the bytes of text that `piece` stands for.
    pub fn decode(self, piece: &str, emit: &mut dyn FnMut(u8)) {
        if let Some(byte) = byte_of_piece(piece).filter(|_| self != Self::Bytes) {
            return emit(byte);
        }
        for c in piece.chars() {
            let byte = match self {
                Self::Bytes => byte_of_letter(c),
                _ => self.is_space(c).then_some(b' '),
            };
            match byte {
                Some(byte) => emit(byte),
                None => c.encode_utf8(&mut [0; 4]).bytes().for_each(&mut *emit),
            }
        }
    }
}

/// The piece that stands for one byte, such as `<0x0A>`.
pub fn piece_of_byte(byte: u8) -> [u8; 6] {
    let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value & 15)];
    [b'<', b'0', b'x', digit(byte >> 4), digit(byte), b'>']
}

/// The byte that such a piece stands for.
pub fn byte_of_piece(piece: &str) -> Option<u8> {
    let &[b'<', b'0', b'x', high, low, b'>'] = piece.as_bytes() else { return None };
    let value = |digit: u8| char::from(digit).to_digit(16);
    Some((value(high)? << 4 | value(low)?) as u8)
}

/// A byte that is visible in Latin-1 stands for itself. The others are counted from U+0100 on.
fn letter(byte: u8) -> char {
    let place = match byte {
        0..=0x20 => byte,
        0x7f..=0xa0 => byte - 0x5e,
        0xad => 0x43,
        _ => return byte.into(),
    };
    char::from_u32(0x100 + u32::from(place)).unwrap_or_default()
}

fn byte_of_letter(c: char) -> Option<u8> {
    match u32::from(c) {
        code @ 0..=0x120 => Some(code as u8),
        code @ 0x121..=0x142 => Some(code as u8 + 0x5e),
        0x143 => Some(0xad),
        _ => None,
    }
}
