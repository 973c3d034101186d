//! Bytes as text that a terminal can be given.

use heapless::Vec;

/// Whether `c` would steer a terminal, or reorder what follows it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2066}'..='\u{2069}')
}

/// A text that comes a byte at a time, since a token may hold part of a character.
#[derive(Default)]
pub struct Prose {
    /// The start of a character.
    held: Vec<u8, 4>,
    has_begun: bool,
}

impl Prose {
    /// Takes the next byte, and gives `emit` what that completes. What is not UTF-8, or not safe,
    /// becomes `�`. The spaces at the start are left out.
    pub fn push(&mut self, byte: u8, emit: &mut dyn FnMut(char)) {
        // Four bytes are a character or a mistake, so there is room.
        let _ = self.held.push(byte);
        let c = match str::from_utf8(&self.held) {
            Ok(text) => text.chars().next().filter(|&c| matches!(c, '\n' | '\t') || !is_unsafe(c)),
            Err(error) if error.error_len().is_none() => return,
            Err(_) if self.held.len() == 1 => None,
            // This byte breaks off the character before it, and may start one of its own.
            Err(_) => {
                self.held.clear();
                emit(char::REPLACEMENT_CHARACTER);
                return self.push(byte, emit);
            }
        };
        self.held.clear();
        self.has_begun |= c != Some(' ');
        if self.has_begun {
            emit(c.unwrap_or(char::REPLACEMENT_CHARACTER));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(bytes: &[u8]) -> heapless::String<64> {
        let (mut prose, mut text) = (Prose::default(), heapless::String::new());
        bytes.iter().for_each(|&byte| prose.push(byte, &mut |c| text.push(c).unwrap()));
        text
    }

    #[test]
    fn bytes_join_into_characters_and_none_steers_a_terminal() {
        assert_eq!(shown("  a café ☕👩\n b".as_bytes()), "a café ☕👩\n b");
        assert_eq!(shown("\x1b[2J\r\u{9b}\u{202e}\0".as_bytes()), "�[2J����");
        assert_eq!(shown(b"\xe2\x98a\x9b\xc3\xc3\xa9\xf0\x9f\x91\xff"), "�a��é��");
    }
}
