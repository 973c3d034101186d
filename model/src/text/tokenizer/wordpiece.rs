//! BERT's way to split ASCII text.

use heapless::{Vec, VecView};

use super::pieces::Pieces;
use super::rules::{CONTINUES, MAX_WORD};

pub(super) struct WordPiece<'a> {
    pub pieces: &'a Pieces<'a>,
    pub unknown: u32,
    pub lowercase: bool,
    pub longest_word: usize,
}

impl WordPiece<'_> {
    pub fn split(&self, text: &[u8], emit: &mut dyn FnMut(u32)) {
        // One byte over the limit is enough to tell that a word is too long.
        let mut word = Vec::<u8, { MAX_WORD + 1 }>::new();
        for &byte in text {
            match byte {
                b' ' | b'\t' | b'\n' | b'\r' => self.flush(&mut word, emit),
                _ if byte.is_ascii_control() => {}
                _ if byte.is_ascii_punctuation() => {
                    self.flush(&mut word, emit);
                    emit(self.pieces.find("", &[byte]).unwrap_or(self.unknown));
                }
                _ => {
                    let _ =
                        word.push(if self.lowercase { byte.to_ascii_lowercase() } else { byte });
                }
            }
        }
        self.flush(&mut word, emit);
    }

    /// Emits a word's pieces, or one unknown token if any part of it has no piece, and empties it.
    fn flush(&self, word: &mut VecView<u8>, emit: &mut dyn FnMut(u32)) {
        if word.len() <= self.longest_word && self.spell(word, &mut |_| ()) {
            self.spell(word, emit);
        } else {
            emit(self.unknown);
        }
        word.clear();
    }

    /// Takes the longest piece off the front of `word` for as long as there is one.
    fn spell(&self, mut word: &[u8], emit: &mut dyn FnMut(u32)) -> bool {
        let mut marker = "";
        while !word.is_empty() {
            let longest = (1..=word.len()).rev().find_map(|len| {
                let (piece, rest) = word.split_at(len);
                Some((self.pieces.find(marker, piece)?, rest))
            });
            let Some((id, rest)) = longest else { return false };
            emit(id);
            (word, marker) = (rest, CONTINUES);
        }
        true
    }
}

/// The text is gone from between the words, so each gets a space, unless it is a sign that closes.
pub(super) fn decode(piece: &str, emit: &mut dyn FnMut(u8)) {
    let rest = piece.strip_prefix(CONTINUES);
    if rest.is_none() && !matches!(piece, "." | "," | "!" | "?") {
        emit(b' ');
    }
    rest.unwrap_or(piece).bytes().for_each(emit);
}
