//! A tokenizer's tables, as they are laid out in an image.

use attnscope_model::Tokenizer;
use attnscope_model::internal::{Merge, Rules, TokenizerTables, Word, tables_of, tokenizer_of};

/// What a [`Tokenizer`] borrows.
pub(crate) struct Tables {
    pub rules: Rules,
    pub ends: Vec<Word>,
    pub sorted: Vec<Word>,
    pub source_ids: Vec<Word>,
    pub specials: Vec<Word>,
    pub text: Vec<u8>,
    pub merges: Vec<Merge>,
    pub classes: Vec<Word>,
}

impl Tables {
    /// A copy of an image's tokenizer, if it has one.
    pub fn of(tokenizer: &Tokenizer<'_>) -> Option<Self> {
        let tables = tables_of(tokenizer);
        (!tables.ends.is_empty()).then(|| Self {
            rules: tables.rules,
            ends: tables.ends.into(),
            sorted: tables.sorted.into(),
            source_ids: tables.source_ids.into(),
            specials: tables.specials.into(),
            text: tables.text.into(),
            merges: tables.merges.into(),
            classes: tables.classes.into(),
        })
    }

    pub fn tokenizer(&self) -> Tokenizer<'_> {
        let Self { rules, ends, sorted, source_ids, specials, text, merges, classes } = self;
        let rules = *rules;
        tokenizer_of(TokenizerTables {
            rules,
            ends,
            sorted,
            source_ids,
            specials,
            text,
            merges,
            classes,
        })
    }
}
