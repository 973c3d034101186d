//! A tokenizer's tables, as they are laid out in an image.

use attnscope_model::WordPiece;
use attnscope_model::internal::{Rules, Word, word_piece};

/// What a [`WordPiece`] borrows.
pub(crate) struct Tables {
    pub rules: Rules,
    pub ends: Vec<Word>,
    pub sorted: Vec<Word>,
    pub source_ids: Vec<Word>,
    pub specials: Vec<Word>,
    pub text: String,
}

impl Tables {
    pub fn tokenizer(&self) -> WordPiece<'_> {
        let Self { rules, ends, sorted, source_ids, specials, text } = self;
        word_piece(*rules, [ends, sorted, source_ids, specials], text.as_bytes())
    }
}
