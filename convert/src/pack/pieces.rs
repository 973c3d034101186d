//! Trims a vocabulary, and lays out what is left as a tokenizer's tables.

use std::collections::BTreeSet;

use attnscope_model::internal::{CONTINUES, Rules, Word};
use attnscope_model::{Config, Position};

use super::error::PackError;
use crate::image::pieces::Tables;
use crate::tokenizer::Vocabulary;

/// The tables of the pieces that are `kept`.
pub(super) fn tables(vocabulary: &Vocabulary, kept: &[u32]) -> Tables {
    let new_id = |id| new_id(kept, id);
    let Rules { unknown, opening, closing, .. } = vocabulary.rules;
    let pieces: Vec<&str> =
        kept.iter().map(|&id| vocabulary.pieces[id as usize].as_str()).collect();
    let ends = pieces.iter().scan(0, |end, piece| {
        *end += piece.len();
        Some(*end as u32)
    });
    Tables {
        rules: Rules {
            unknown: new_id(unknown).unwrap_or_default(),
            opening: opening.and_then(new_id),
            closing: closing.and_then(new_id),
            ..vocabulary.rules
        },
        ends: words(ends),
        sorted: words(sorted_ids(&pieces)),
        source_ids: words(kept.iter().copied()),
        specials: words(vocabulary.specials.iter().copied().filter_map(new_id)),
        text: pieces.concat().into(),
    }
}

/// The id that a token has among those that are `kept`, if it is one of them.
pub(super) fn new_id(kept: &[u32], id: u32) -> Option<u32> {
    kept.binary_search(&id).ok().map(|id| id as u32)
}

/// The ids to keep, in rising order.
pub(crate) fn keep(
    config: &Config,
    vocabulary: &Vocabulary,
    limit: Option<usize>,
) -> Result<Vec<u32>, PackError> {
    let Vocabulary { pieces, specials, rules, .. } = vocabulary;
    if pieces.len() > config.vocab {
        return Err(PackError::Mismatch { pieces: pieces.len(), vocab: config.vocab });
    }
    let named = [Some(rules.unknown), rules.opening, rules.closing, config.start_token];
    let named: BTreeSet<u32> = named.into_iter().chain(config.end_tokens).flatten().collect();
    let rank = |id: u32| {
        let piece = pieces[id as usize].as_str();
        // RoBERTa's padding id is also a row of its position table, so it must not move.
        let pinned = matches!(config.position, Position::AfterPadding { padding } if id <= padding);
        let single = piece.strip_prefix(CONTINUES).unwrap_or(piece).chars().count() == 1;
        match () {
            () if pinned || named.contains(&id) || specials.contains(&id) => Rank::Needed,
            () if !is_readable(piece, rules) => Rank::Unreadable,
            () if single => Rank::Needed,
            () => Rank::Word,
        }
    };
    let mut ids: Vec<u32> = (0..pieces.len() as u32).collect();
    ids.sort_by_cached_key(|&id| rank(id));
    let least = ids.partition_point(|&id| rank(id) == Rank::Needed);
    match limit.unwrap_or(ids.len()) {
        asked if asked < least => return Err(PackError::Vocab { asked, least }),
        asked => ids.truncate(asked),
    }
    ids.sort_unstable();
    Ok(ids)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Needed,
    Word,
    Unreadable,
}

/// Whether any text on a board can have this piece. Its texts are ASCII, and each sign is a word.
fn is_readable(piece: &str, rules: &Rules) -> bool {
    let is_letter =
        |byte: u8| byte.is_ascii_alphanumeric() && !(rules.lowercase && byte.is_ascii_uppercase());
    let letters = piece.strip_prefix(CONTINUES).unwrap_or(piece);
    matches!(piece.as_bytes(), [sign] if sign.is_ascii_punctuation())
        || (!letters.is_empty() && letters.bytes().all(is_letter))
}

/// A search finds the first of equal pieces, and `transformers` uses the last.
fn sorted_ids(pieces: &[&str]) -> Vec<u32> {
    let mut ids: Vec<u32> = (0..pieces.len() as u32).rev().collect();
    ids.sort_by_key(|&id| pieces[id as usize]);
    ids
}

fn words(values: impl IntoIterator<Item = u32>) -> Vec<Word> {
    values.into_iter().map(u32::to_le_bytes).collect()
}
