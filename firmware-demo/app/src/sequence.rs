//! The tokens of a run, and their spellings.

use attnscope_model::Tokenizer;
use heapless::Vec;

use crate::limits::MAX_TOKENS;

/// The token at which an encoder guesses a word.
pub const MASK: &str = "[MASK]";

pub struct Sequence<'a> {
    pub ids: Vec<u32, MAX_TOKENS>,
    pub tokenizer: Tokenizer<'a>,
}

impl<'a> Sequence<'a> {
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn piece(&self, id: u32) -> &'a str {
        self.tokenizer.piece(id).unwrap_or_default()
    }

    /// The id that the PC knows a token by, whether or not the vocabulary was trimmed.
    pub fn source_id(&self, id: u32) -> u32 {
        self.tokenizer.source_id(id).unwrap_or(id)
    }

    pub fn piece_at(&self, position: usize) -> &'a str {
        self.ids.get(position).map_or("", |&id| self.piece(id))
    }

    pub fn source_id_at(&self, position: usize) -> u32 {
        self.ids.get(position).map_or(0, |&id| self.source_id(id))
    }

    /// The pieces, without the markers around them.
    pub fn words(&self) -> impl Iterator<Item = &'a str> {
        let is_text = |&id: &u32| {
            !self.tokenizer.is_special(id)
                || id == self.tokenizer.unknown()
                || self.piece(id) == MASK
        };
        self.ids.iter().copied().filter(is_text).map(|id| self.piece(id))
    }
}
