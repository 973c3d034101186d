//! Trims a vocabulary, and lays out what is left as a tokenizer's tables.

use std::collections::{BTreeSet, HashMap};

use attnscope_model::internal::{
    CONTINUES, Merge, Method, NO_TOKEN, PairRules, Rules, Word, byte_of_piece,
};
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
            unknown: new_id(unknown).unwrap_or(NO_TOKEN),
            opening: opening.and_then(new_id),
            closing: closing.and_then(new_id),
            ..vocabulary.rules
        },
        ends: words(ends),
        sorted: words(sorted_ids(&pieces)),
        source_ids: words(kept.iter().copied()),
        specials: words(vocabulary.specials.iter().copied().filter_map(new_id)),
        text: pieces.concat().into(),
        merges: merges(vocabulary, kept),
        classes: words(vocabulary.classes.iter().copied()),
    }
}

/// The merges among the pieces that are `kept`.
pub(crate) fn merges(vocabulary: &Vocabulary, kept: &[u32]) -> Vec<Merge> {
    let renumbered = |&[left, right, whole, rank]: &[u32; 4]| {
        let ids = [new_id(kept, left)?, new_id(kept, right)?, new_id(kept, whole)?, rank];
        Some(ids.map(u32::to_le_bytes))
    };
    vocabulary.merges.iter().filter_map(renumbered).collect()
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
    let uses = pieces.iter().enumerate().rev();
    let first_uses: HashMap<char, u32> =
        uses.flat_map(|(id, piece)| piece.chars().map(move |c| (c, id as u32))).collect();
    let rank = |id: u32| {
        let piece = pieces[id as usize].as_str();
        // RoBERTa's padding id is also a row of its position table, so it must not move.
        let pinned = matches!(config.position, Position::AfterPadding { padding } if id <= padding);
        match rules.method {
            _ if pinned || named.contains(&id) || specials.contains(&id) => Rank::Needed,
            Method::WordPiece { lowercase, .. } => word_piece_rank(piece, id, lowercase),
            Method::Pairs(rules) => pair_rank(piece, id, rules, &first_uses),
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
    /// Kept in the order of these ids, with a letter before the piece that it is part of.
    Word {
        id: u32,
        is_merged: bool,
    },
    Unreadable,
}

fn word_piece_rank(piece: &str, id: u32, lowercase: bool) -> Rank {
    match piece.strip_prefix(CONTINUES).unwrap_or(piece).chars().count() {
        _ if !is_readable(piece, lowercase) => Rank::Unreadable,
        1 => Rank::Needed,
        _ => Rank::Word { id, is_merged: true },
    }
}

/// Where bytes can spell any letter, one beyond ASCII comes with the first piece that has it.
fn pair_rank(piece: &str, id: u32, rules: PairRules, first_uses: &HashMap<char, u32>) -> Rank {
    match piece.parse::<char>() {
        Ok(c) if c.is_ascii() || c == '▁' || !rules.byte_fallback => Rank::Needed,
        Ok(c) => Rank::Word { id: first_uses[&c], is_merged: false },
        Err(_) if rules.byte_fallback && byte_of_piece(piece).is_some() => Rank::Needed,
        Err(_) => Rank::Word { id, is_merged: true },
    }
}

/// Whether any text can have this piece of WordPiece. A board's texts are ASCII, and each sign is a word.
fn is_readable(piece: &str, lowercase: bool) -> bool {
    let is_letter =
        |byte: u8| byte.is_ascii_alphanumeric() && !(lowercase && byte.is_ascii_uppercase());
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
