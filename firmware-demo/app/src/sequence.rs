//! The tokens of a run, and their spellings.

use attnscope_model::Tokenizer;
use attnscope_model::internal::{self, Method, tables_of};
use attnscope_wire::Spelling;
use heapless::Vec;

use crate::limits::MAX_TOKENS;

/// The token at which an encoder guesses a word.
pub const MASK: &str = "[MASK]";

pub struct Sequence<'a> {
    pub ids: Vec<u32, MAX_TOKENS>,
    pub tokenizer: Tokenizer<'a>,
}

impl<'a> Sequence<'a> {
    pub fn spelling(&self) -> Spelling {
        match tables_of(&self.tokenizer).rules.method {
            Method::WordPiece { .. } => Spelling::Words,
            Method::Pairs(rules) if rules.spelling == internal::Spelling::Bytes => Spelling::Bytes,
            Method::Pairs(_) => Spelling::Spaces,
        }
    }

    /// Whether the token at `position` is the one that opens every text.
    fn opens(&self, position: usize) -> bool {
        let opening = tables_of(&self.tokenizer).rules.opening;
        opening.is_some() && self.ids.get(position).copied() == opening
    }

    /// As on the PC, a decoder's text that spells out its opening token gets no markers added.
    pub fn drop_added_markers(&mut self) {
        if self.opens(1) {
            self.ids.remove(0);
            if tables_of(&self.tokenizer).rules.closing.is_some() {
                self.ids.pop();
            }
        }
    }

    /// Makes room to go on: it keeps any opening token and the later half, from the start of a word.
    pub fn keep_later_half(&mut self) {
        let starts_word = |&position: &usize| {
            let mut first = None;
            self.tokenizer.decode(self.ids[position], &mut |byte| _ = first.get_or_insert(byte));
            first == Some(b' ')
        };
        let (first, middle) = (usize::from(self.opens(0)), self.len().div_ceil(2));
        let cut = (middle..middle + self.len() / 8).find(starts_word).unwrap_or(middle);
        self.ids.copy_within(cut.., first);
        self.ids.truncate(first + self.len() - cut);
    }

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

    /// Gives `emit` the bytes that the token at `position` adds to the text.
    pub fn spell(&self, position: usize, emit: &mut dyn FnMut(u8)) {
        match self.ids.get(position) {
            Some(&id) if self.piece(id) == MASK => " ".bytes().chain(MASK.bytes()).for_each(emit),
            Some(&id) => self.tokenizer.decode(id, emit),
            None => {}
        }
    }
}
