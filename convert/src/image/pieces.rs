//! A tokenizer's tables, as they are laid out in an image.

use attnscope_model::WordPiece;
use attnscope_model::internal::{Rules, Word, tables_of, word_piece};

/// What a [`WordPiece`] borrows.
pub(crate) struct Tables {
    pub rules: Rules,
    pub ends: Vec<Word>,
    pub sorted: Vec<Word>,
    pub source_ids: Vec<Word>,
    pub specials: Vec<Word>,
    pub text: Vec<u8>,
}

impl Tables {
    /// A copy of an image's tokenizer, if it has one.
    pub fn of(tokenizer: &WordPiece<'_>) -> Option<Self> {
        let (rules, lists, text) = tables_of(tokenizer);
        let [ends, sorted, source_ids, specials] = lists.map(Vec::from);
        (!ends.is_empty()).then(|| Self {
            rules,
            ends,
            sorted,
            source_ids,
            specials,
            text: text.into(),
        })
    }

    pub fn tokenizer(&self) -> WordPiece<'_> {
        let Self { rules, ends, sorted, source_ids, specials, text } = self;
        word_piece(*rules, [ends, sorted, source_ids, specials], text)
    }
}
