//! BERT's tokenizer for ASCII text, over a vocabulary that stays in flash.

use heapless::{Vec, VecView};

/// What marks a piece that continues a word.
pub const CONTINUES: &str = "##";

/// The longest word that can be split. BERT's own limit is the same.
pub const MAX_WORD: usize = 100;

/// The most special tokens in a vocabulary. Each is tried at every byte of a text.
pub const MAX_SPECIALS: usize = 256;

/// A little-endian `u32` at any address.
pub type Word = [u8; 4];

/// Why a text has no tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TokenizeError {
    /// The text is not ASCII.
    #[error("byte {at} is {byte:#04x}, which is not ASCII; type plain letters, digits and signs")]
    NotAscii {
        /// The first such byte.
        byte: u8,
        /// Its offset, from 0.
        at: usize,
    },
    /// The list is too short for the text.
    #[error("the text has {tokens} tokens and the limit is {limit}; shorten it")]
    TooLong {
        /// The text's tokens, with the special ones.
        tokens: usize,
        /// The room in the list.
        limit: usize,
    },
    /// The image was packed without a tokenizer.
    #[error("the image has no tokenizer; give it token ids, or pack it with one")]
    NoTokenizer,
}

/// The settings of a WordPiece tokenizer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// Whether a text is put in lower case first.
    pub lowercase: bool,
    /// A longer word is unknown.
    pub longest_word: usize,
    /// What stands for a word that cannot be split.
    pub unknown: u32,
    /// What goes before a text, such as `[CLS]`.
    pub opening: Option<u32>,
    /// What goes after it, such as `[SEP]`.
    pub closing: Option<u32>,
}

/// A WordPiece tokenizer. On ASCII text it gives the pieces that BERT's does.
///
/// It comes from [`Image::tokenizer`](crate::Image::tokenizer).
#[derive(Clone, Copy, Debug)]
pub struct WordPiece<'a> {
    pub(crate) rules: Rules,
    /// By id, where each piece ends in `text`.
    pub(crate) ends: &'a [Word],
    /// The ids, in the byte order of their pieces.
    pub(crate) sorted: &'a [Word],
    /// By id, each piece's id before the vocabulary was trimmed.
    pub(crate) source_ids: &'a [Word],
    pub(crate) specials: &'a [Word],
    pub(crate) text: &'a [u8],
}

impl<'a> WordPiece<'a> {
    /// What an image without a tokenizer has in its place.
    pub(crate) const NONE: Self = Self {
        rules: Rules {
            lowercase: false,
            longest_word: 0,
            unknown: 0,
            opening: None,
            closing: None,
        },
        ends: &[],
        sorted: &[],
        source_ids: &[],
        specials: &[],
        text: &[],
    };

    /// Replaces `ids` with the tokens of `text`, between the model's opening and closing tokens.
    ///
    /// # Errors
    ///
    /// If `text` is not ASCII, its tokens do not fit, or the image has no tokenizer. `ids` is then
    /// empty.
    pub fn encode(&self, text: &[u8], ids: &mut VecView<u32>) -> Result<(), TokenizeError> {
        ids.clear();
        if !self.exists() {
            return Err(TokenizeError::NoTokenizer);
        }
        if let Some((at, &byte)) = text.iter().enumerate().find(|(_, byte)| !byte.is_ascii()) {
            return Err(TokenizeError::NotAscii { byte, at });
        }
        // Tokens past the end of the list are still counted, so that the error can say how many.
        let mut tokens = 0;
        self.split(text, &mut |id| {
            tokens += 1;
            let _ = ids.push(id);
        });
        if tokens > ids.len() {
            ids.clear();
            return Err(TokenizeError::TooLong { tokens, limit: ids.capacity() });
        }
        Ok(())
    }

    /// A token's text, with `##` before it if it continues a word.
    pub fn piece(&self, id: u32) -> Option<&'a str> {
        str::from_utf8(self.bytes(id)?).ok()
    }

    /// The id of a piece, such as `"[MASK]"` or `"##ing"`.
    pub fn id(&self, piece: &str) -> Option<u32> {
        self.find("", piece.as_bytes())
    }

    /// The id that a token had in the checkpoint, before its vocabulary was trimmed.
    pub fn source_id(&self, id: u32) -> Option<u32> {
        self.source_ids.get(id as usize).copied().map(u32::from_le_bytes)
    }

    /// Whether a token is a marker such as `[CLS]`, and not text.
    pub fn is_special(&self, id: u32) -> bool {
        self.specials.contains(&id.to_le_bytes())
    }

    /// The token that stands for a word that the vocabulary cannot spell.
    pub fn unknown(&self) -> u32 {
        self.rules.unknown
    }

    fn split(&self, mut text: &[u8], emit: &mut dyn FnMut(u32)) {
        self.rules.opening.into_iter().for_each(&mut *emit);
        // One byte over the limit is enough to tell that a word is too long.
        let mut word = Vec::<u8, { MAX_WORD + 1 }>::new();
        while let Some((&byte, rest)) = text.split_first() {
            if let Some((id, rest)) = self.special_at(text) {
                self.flush(&mut word, emit);
                emit(id);
                text = rest;
                continue;
            }
            text = rest;
            match byte {
                b' ' | b'\t' | b'\n' | b'\r' => self.flush(&mut word, emit),
                _ if byte.is_ascii_control() => {}
                _ if byte.is_ascii_punctuation() => {
                    self.flush(&mut word, emit);
                    emit(self.find("", &[byte]).unwrap_or(self.rules.unknown));
                }
                _ => {
                    let _ = word.push(if self.rules.lowercase {
                        byte.to_ascii_lowercase()
                    } else {
                        byte
                    });
                }
            }
        }
        self.flush(&mut word, emit);
        self.rules.closing.into_iter().for_each(emit);
    }

    /// The longest special token that `text` starts with, and the text after it.
    fn special_at<'t>(&self, text: &'t [u8]) -> Option<(u32, &'t [u8])> {
        let ids = self.specials.iter().copied().map(u32::from_le_bytes);
        ids.filter_map(|id| Some((id, text.strip_prefix(self.bytes(id)?)?)))
            .filter(|(_, rest)| rest.len() < text.len())
            .min_by_key(|(_, rest)| rest.len())
    }

    /// Emits a word's pieces, or one unknown token if any part of it has no piece, and empties it.
    fn flush(&self, word: &mut VecView<u8>, emit: &mut dyn FnMut(u32)) {
        if word.len() <= self.rules.longest_word && self.spell(word, &mut |_| ()) {
            self.spell(word, emit);
        } else {
            emit(self.rules.unknown);
        }
        word.clear();
    }

    /// Takes the longest piece off the front of `word` for as long as there is one.
    fn spell(&self, mut word: &[u8], emit: &mut dyn FnMut(u32)) -> bool {
        let mut marker = "";
        while !word.is_empty() {
            let longest = (1..=word.len()).rev().find_map(|len| {
                let (piece, rest) = word.split_at(len);
                Some((self.find(marker, piece)?, rest))
            });
            let Some((id, rest)) = longest else { return false };
            emit(id);
            (word, marker) = (rest, CONTINUES);
        }
        true
    }

    fn find(&self, marker: &str, piece: &[u8]) -> Option<u32> {
        let order = |id: &Word| {
            let bytes = self.bytes(u32::from_le_bytes(*id)).unwrap_or_default();
            bytes.iter().cmp(marker.as_bytes().iter().chain(piece))
        };
        let first = self.sorted.get(self.sorted.partition_point(|id| order(id).is_lt()))?;
        order(first).is_eq().then_some(u32::from_le_bytes(*first))
    }

    fn bytes(&self, id: u32) -> Option<&'a [u8]> {
        let end = |id: u32| self.ends.get(id as usize).map(|end| u32::from_le_bytes(*end) as usize);
        self.text.get(id.checked_sub(1).map_or(Some(0), end)?..end(id)?)
    }

    /// Whether this is a tokenizer, and not [`NONE`](Self::NONE).
    pub(crate) fn exists(&self) -> bool {
        !self.ends.is_empty()
    }

    /// Whether every id that this can emit has a piece. Nothing here can panic if not, but the
    /// model would refuse the id later and for a less helpful reason.
    pub(crate) fn is_sound(&self) -> bool {
        let Rules { unknown, opening, closing, longest_word, .. } = self.rules;
        let listed = self.sorted.iter().chain(self.specials).copied().map(u32::from_le_bytes);
        longest_word <= MAX_WORD
            && self.specials.len() <= MAX_SPECIALS
            && (0..self.ends.len() as u32).all(|id| self.piece(id).is_some())
            && listed
                .chain([unknown])
                .chain(opening)
                .chain(closing)
                .all(|id| (id as usize) < self.ends.len())
    }
}
