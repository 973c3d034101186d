//! Finds the words within which BPE merges.

use super::pieces::Word;
use super::rules::{Class, Cuts, PairRules, Prefix};

/// What is done with each word. `None` ends the search.
type Each<'a> = dyn FnMut(&mut dyn Iterator<Item = char>) -> Option<()> + 'a;

/// Calls `each` with the words of `text`, which `is_first` if no special token comes before it.
pub(super) fn for_each(
    rules: PairRules,
    classes: &[Word],
    (text, is_first): (&str, bool),
    each: &mut Each<'_>,
) -> Option<()> {
    let mut rest = if rules.trims { text.trim_matches(' ') } else { text };
    let is_apart =
        |c| rules.cuts == Cuts::ByClassAndNumeral && bits(classes, c) & Class::NUMERAL != 0;
    while let Some(first) = rest.chars().next() {
        let len = match rest.char_indices().find(|&(_, c)| is_apart(c)) {
            Some((at, _)) => at.max(first.len_utf8()),
            None => rest.len(),
        };
        let stretch;
        (stretch, rest) = rest.split_at_checked(len)?;
        let is_prefixed = match rules.prefix {
            Prefix::Never => false,
            Prefix::Always => true,
            Prefix::IfAbsent => !rules.spelling.is_space(first),
            Prefix::FirstIfAbsent => is_first && !rules.spelling.is_space(first),
        };
        let mut letters = Letters { is_prefixed, rest: stretch, trims: rules.trims };
        while let len @ 1.. = word_len(rules, classes, letters) {
            each(&mut letters.by_ref().take(len))?;
        }
    }
    Some(())
}

/// The characters of a text, with a space in front and without repeated ones if so asked.
#[derive(Clone, Copy)]
struct Letters<'a> {
    is_prefixed: bool,
    rest: &'a str,
    trims: bool,
}

impl Iterator for Letters<'_> {
    type Item = char;

    #[inline(never)]
    fn next(&mut self) -> Option<char> {
        if core::mem::take(&mut self.is_prefixed) {
            return Some(' ');
        }
        let mut chars = self.rest.chars();
        let c = chars.next()?;
        self.rest = chars.as_str();
        if self.trims && c == ' ' {
            self.rest = self.rest.trim_start_matches(' ');
        }
        Some(c)
    }
}

/// How many characters the first word has.
fn word_len(rules: PairRules, classes: &[Word], mut letters: Letters<'_>) -> usize {
    let Some(first) = letters.next() else { return 0 };
    let is_space = |c| rules.spelling.is_space(c);
    let mut before = first;
    let mut goes_on = |c| match rules.cuts {
        Cuts::BeforeSpaces => is_space(core::mem::replace(&mut before, c)) || !is_space(c),
        Cuts::BeforeEachSpace => !is_space(c),
        _ => true,
    };
    match rules.cuts {
        Cuts::ByClass | Cuts::ByClassAndNumeral => 1 + rest_by_class(classes, first, letters),
        _ => 1 + letters.take_while(|&c| goes_on(c)).count(),
    }
}

/// How many characters after `first` GPT-2's pattern takes:
/// `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`.
fn rest_by_class(classes: &[Word], first: char, rest: Letters<'_>) -> usize {
    let class = |c| bits(classes, c) % Class::NUMERAL;
    let mut ahead = rest;
    let kind = match (first, ahead.next(), ahead.next()) {
        ('\'', Some('s' | 't' | 'm' | 'd'), _) => return 1,
        ('\'', Some('r' | 'v'), Some('e')) | ('\'', Some('l'), Some('l')) => return 2,
        (' ', Some(second), _) => class(second),
        _ => class(first),
    };
    let mut len = 0_usize;
    for c in rest {
        if class(c) != kind {
            // The last of a row of spaces is left for the word that follows.
            return len.saturating_sub((kind == Class::Space as u32).into());
        }
        len += 1;
    }
    len
}

/// The [`Class`] of `c`, and whether it is a numeral.
#[inline(never)]
fn bits(classes: &[Word], c: char) -> u32 {
    let after = classes.partition_point(|&word| u32::from_le_bytes(word) / 8 <= c.into());
    classes[..after].last().map_or(0, |&word| u32::from_le_bytes(word) % 8)
}
