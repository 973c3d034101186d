//! Text to tokens and back, over a vocabulary that stays in flash.

pub(crate) mod pairs;
pub(crate) mod pieces;
pub(crate) mod rules;
pub(crate) mod spelling;
mod wordpiece;
mod words;

use heapless::VecView;

use self::pairs::{MAX_SYMBOLS, Pairs};
use self::pieces::{Pieces, Word};
use self::rules::{MAX_WORD, Merge, Method, NO_TOKEN, Rules};
use self::wordpiece::WordPiece;

/// The most special tokens in a vocabulary. Each is tried at every byte of a text.
pub const MAX_SPECIALS: usize = 256;

/// Why a text has no tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TokenizeError {
    /// The text is not ASCII, and the tokenizer is WordPiece.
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
    /// The text is not UTF-8.
    #[error("byte {at} is not UTF-8; send the text in that encoding")]
    NotUtf8 {
        /// The offset of the first such byte, from 0.
        at: usize,
    },
    /// BPE has no room to merge one of its words.
    #[error("the text has over {MAX_SYMBOLS} bytes without a break; shorten it")]
    LongWord,
}

/// A model's tokenizer: BERT's WordPiece for ASCII text, or BPE for any UTF-8. It gives the ids that
/// the model's own does on a PC.
///
/// It comes from [`Image::tokenizer`](crate::Image::tokenizer).
#[derive(Clone, Copy, Debug)]
pub struct Tokenizer<'a> {
    pub(crate) rules: Rules,
    pub(crate) pieces: Pieces<'a>,
    /// By id, each piece's id before the vocabulary was trimmed.
    pub(crate) source_ids: &'a [Word],
    pub(crate) specials: &'a [Word],
    pub(crate) merges: &'a [Merge],
    /// The [classes](rules::Class) of all characters, if words are found by them.
    pub(crate) classes: &'a [Word],
}

impl<'a> Tokenizer<'a> {
    /// What an image without a tokenizer has in its place.
    pub(crate) const NONE: Self = Self {
        rules: Rules {
            method: Method::WordPiece { lowercase: false, longest_word: 0 },
            unknown: 0,
            opening: None,
            closing: None,
        },
        pieces: Pieces { ends: &[], sorted: &[], text: &[] },
        source_ids: &[],
        specials: &[],
        merges: &[],
        classes: &[],
    };

    /// Replaces `ids` with the tokens of `text`, between the model's opening and closing tokens.
    ///
    /// # Errors
    ///
    /// If `text` is not ASCII for WordPiece or not UTF-8 for BPE, its tokens do not fit, or the image
    /// has no tokenizer. `ids` is then empty.
    pub fn encode(&self, text: &[u8], ids: &mut VecView<u32>) -> Result<(), TokenizeError> {
        ids.clear();
        if !self.exists() {
            return Err(TokenizeError::NoTokenizer);
        }
        // Tokens past the end of the list are still counted, so that the error can say how many.
        let mut tokens = 0;
        let outcome = self.split(text, &mut |id| {
            tokens += 1;
            let _ = ids.push(id);
        });
        let too_long = TokenizeError::TooLong { tokens, limit: ids.capacity() };
        let fit = if tokens > ids.len() { Err(too_long) } else { Ok(()) };
        outcome.and(fit).inspect_err(|_| ids.clear())
    }

    /// Gives `emit` the bytes that a token adds to a text, with any space before it. They may start
    /// or end within a character. A marker such as `<s>` adds none.
    pub fn decode(&self, id: u32, emit: &mut dyn FnMut(u8)) {
        let is_text = !self.is_special(id) || id == self.unknown();
        let Some(piece) = self.piece(id).filter(|_| is_text) else { return };
        match self.rules.method {
            Method::WordPiece { .. } => wordpiece::decode(piece, emit),
            Method::Pairs(rules) => rules.spelling.decode(piece, emit),
        }
    }

    /// A token as the vocabulary spells it, such as `##ing`, `▁the` or `<0x0A>`.
    pub fn piece(&self, id: u32) -> Option<&'a str> {
        str::from_utf8(self.pieces.get(id)?).ok()
    }

    /// The id of a piece, such as `"[MASK]"` or `"##ing"`.
    pub fn id(&self, piece: &str) -> Option<u32> {
        self.pieces.find("", piece.as_bytes())
    }

    /// The id that a token had in the checkpoint, before its vocabulary was trimmed.
    pub fn source_id(&self, id: u32) -> Option<u32> {
        self.source_ids.get(id as usize).copied().map(u32::from_le_bytes)
    }

    /// Whether a token is a marker such as `[CLS]`, and not text.
    pub fn is_special(&self, id: u32) -> bool {
        self.specials.contains(&id.to_le_bytes())
    }

    /// The token that stands for what the vocabulary cannot spell, or `u32::MAX` if it has none.
    pub fn unknown(&self) -> u32 {
        self.rules.unknown
    }

    fn split(&self, text: &[u8], emit: &mut dyn FnMut(u32)) -> Result<(), TokenizeError> {
        let finds_specials = match self.rules.method {
            Method::WordPiece { .. } => match text.iter().position(|byte| !byte.is_ascii()) {
                Some(at) => return Err(TokenizeError::NotAscii { byte: text[at], at }),
                None => true,
            },
            Method::Pairs(rules) => !rules.spells_specials,
        };
        self.rules.opening.into_iter().for_each(&mut *emit);
        let (mut start, mut at) = (0, 0);
        while finds_specials && at < text.len() {
            let Some((id, len)) = self.special_at(&text[at..]) else {
                at += 1;
                continue;
            };
            self.split_plain(&text[start..at], start, emit)?;
            emit(id);
            (start, at) = (at + len, at + len);
        }
        self.split_plain(&text[start..], start, emit)?;
        self.rules.closing.into_iter().for_each(emit);
        Ok(())
    }

    /// Splits what lies between two special tokens, from byte `start` of the whole text on.
    fn split_plain(
        &self,
        text: &[u8],
        start: usize,
        emit: &mut dyn FnMut(u32),
    ) -> Result<(), TokenizeError> {
        let (pieces, unknown) = (&self.pieces, self.rules.unknown);
        match self.rules.method {
            Method::WordPiece { lowercase, longest_word } => {
                WordPiece { pieces, unknown, lowercase, longest_word }.split(text, emit);
                Ok(())
            }
            Method::Pairs(rules) => {
                let not_utf8 = |error: core::str::Utf8Error| TokenizeError::NotUtf8 {
                    at: start + error.valid_up_to(),
                };
                let text = str::from_utf8(text).map_err(not_utf8)?;
                let pairs = Pairs { pieces, unknown, rules, merges: self.merges };
                let split = &mut |word: &mut dyn Iterator<Item = char>| pairs.split(word, emit);
                words::for_each(rules, self.classes, (text, start == 0), split)
                    .ok_or(TokenizeError::LongWord)
            }
        }
    }

    /// The longest special token that `text` starts with, and its length.
    fn special_at(&self, text: &[u8]) -> Option<(u32, usize)> {
        let ids = self.specials.iter().rev().copied().map(u32::from_le_bytes);
        ids.filter_map(|id| {
            Some((id, self.pieces.get(id).filter(|it| text.starts_with(it))?.len()))
        })
        .filter(|&(_, len)| len > 0)
        .max_by_key(|&(_, len)| len)
    }

    /// Whether this is a tokenizer, and not [`NONE`](Self::NONE).
    pub(crate) fn exists(&self) -> bool {
        !self.pieces.ends.is_empty()
    }

    /// Whether every id that this can emit has a piece. Nothing here can panic if not, but the
    /// model would refuse the id later and for a less helpful reason.
    pub(crate) fn is_sound(&self) -> bool {
        let (Rules { method, unknown, opening, closing }, len) =
            (self.rules, self.pieces.ends.len());
        let is_piece = |id: u32| (id as usize) < len;
        let are_pieces = |ids: &[Word]| ids.iter().all(|&id| is_piece(u32::from_le_bytes(id)));
        let suits_method = match method {
            Method::WordPiece { longest_word, .. } => longest_word <= MAX_WORD && is_piece(unknown),
            Method::Pairs(_) => is_piece(unknown) || unknown == NO_TOKEN,
        };
        suits_method
            && self.specials.len() <= MAX_SPECIALS
            && (0..len as u32).all(|id| self.piece(id).is_some())
            && are_pieces(self.pieces.sorted)
            && are_pieces(self.specials)
            && self.merges.iter().all(|[ids @ .., _rank]| are_pieces(ids))
            && opening.is_none_or(is_piece)
            && closing.is_none_or(is_piece)
    }
}
