//! Tokens from the pieces of a BPE vocabulary alone, as a board sends them.

use std::ops::Range;

use attnscope_model::internal::Spelling;

use crate::labels::{Piece, label};
use crate::trace::{Token, looks_special};

/// A token for each id and piece. A character whose bytes lie in several goes to the first.
pub fn tokens<'a>(
    pieces: impl IntoIterator<Item = (u32, &'a str)>,
    spelling: Spelling,
) -> Vec<Token> {
    let mut bytes = Vec::new();
    let place = |(id, piece): (u32, &str)| {
        let (start, special) = (bytes.len(), looks_special(piece));
        if !special {
            spelling.decode(piece, &mut |byte| bytes.push(byte));
        }
        let blank = !special && bytes[start..].iter().all(|&byte| byte == b' ');
        let span = start..bytes.len();
        Piece { id, spelling: piece.to_owned(), span, special, blank, ..Piece::default() }
    };
    let mut pieces = Vec::from_iter(pieces.into_iter().map(place));
    let (text, characters) = decoded(&bytes);
    for Piece { span, blank, .. } in &mut pieces {
        // A lone space belongs to the word that follows it.
        let claims = *blank && bytes.get(span.end).is_some_and(|byte| !byte.is_ascii_whitespace());
        let own = &characters[span.start..span.end + usize::from(claims)];
        let start = characters.get(span.start).map_or(text.len(), |first| first.start);
        *span = start..own.last().map_or(start, |last| last.end);
    }
    let mut tokens = label(&text, pieces.into_iter());
    tokens.iter_mut().for_each(|token| token.span = 0..0);
    tokens
}

/// The text of `bytes`, with `�` for what is not UTF-8, and where each byte's character is in it.
fn decoded(bytes: &[u8]) -> (String, Vec<Range<usize>>) {
    let (mut text, mut characters) = (String::new(), Vec::new());
    for chunk in bytes.utf8_chunks() {
        let stray = (char::REPLACEMENT_CHARACTER, chunk.invalid().len());
        let whole = chunk.valid().chars().map(|c| (c, c.len_utf8()));
        for (c, bytes) in whole.chain([stray]).filter(|&(_, bytes)| bytes > 0) {
            characters.extend(std::iter::repeat_n(text.len()..text.len() + c.len_utf8(), bytes));
            text.push(c);
        }
    }
    (text, characters)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::sentence;

    fn read(pieces: &str, spelling: Spelling) -> Vec<Token> {
        tokens((0..).zip(pieces.split('|')), spelling)
    }

    #[test]
    fn bytes_join_into_characters_and_stay_text() {
        let marked = read("<s>|▁a|▁|c|af|<0xC3>|<0xA9>|<0x0A>|<0x1B>|<0xFF>", Spelling::Marked);
        let texts = Vec::from_iter(marked.iter().map(|token| &*token.text));
        assert_eq!(texts, ["<s>", "a", "␣", "c", "af", "é", "⋯", r"\n", r"\u{1b}", "�"]);
        assert!(marked[2..7].iter().all(|token| token.word == 2) && marked[8].breaks == 1);
        assert_eq!(sentence(&read("a|ĠcafÃ|©|.|<|", Spelling::Bytes)[..4]), "a café.");
    }
}
