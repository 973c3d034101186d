//! How much a page holds. Of a long text, it has every row of the heads' mean, and only some rows
//! of each head.

use std::ops::Range;

use anyhow::{Result, ensure};

use crate::export::contents::bounds;
use crate::trace::{Attention, Kind, Lens, Trace};

/// The most weights that a page has of single heads. They take 11 MB.
const HELD: usize = 1 << 22;
/// The most weights that a page is made from, since the mean needs them all.
const READ: usize = 1 << 30;
/// The most weights in the means and one row of each head, which no page can do without.
const NEEDED: usize = 4 * HELD;

/// Fails, from its tokens and sizes alone, if `trace` has too many weights for a page.
pub fn check_page(trace: &Trace, lens: Lens) -> Result<()> {
    let lens = trace.primary().fitted(lens);
    // Whether the first attention can be shown so is known only once its weights are.
    let others = trace.attentions()[1..].iter().filter(|it| it.check_measure(lens.measure).is_ok());
    let (mut heads, mut tokens, mut weights, mut needed) = (0, 0, 0, 0);
    for attention in [trace.primary()].into_iter().chain(others) {
        let [.., queries, keys] = bounds(attention, lens);
        let maps = attention.places(lens.measure).count();
        heads += maps;
        tokens = queries.max(keys).max(tokens);
        weights += maps * queries * keys;
        needed += (maps + attention.stretches().len() * queries) * keys;
    }
    ensure!(
        weights <= READ,
        "{tokens} tokens make {weights} weights, and the limit for a page is {READ}, which is {} \
         tokens in this model; shorten the text, or export one head as .svg",
        (READ / heads).isqrt(),
    );
    ensure!(
        needed <= NEEDED,
        "the mean of {heads} heads and one row of each make {needed} weights, and the limit for a \
         page is {NEEDED}; save fewer heads, or export one as .svg",
    );
    Ok(())
}

/// How many rows of each head fit, where `sizes` has each attention's maps, queries and keys.
pub fn most_rows(trace: &Trace, sizes: &[[usize; 3]]) -> usize {
    // Any patch of a picture may be chosen, and ViT-Base's take a third more.
    let limit = if trace.photo.is_some() { 2 * HELD } else { HELD };
    let weights = |rows: usize| {
        sizes.iter().map(|&[maps, queries, keys]| maps * queries.min(rows) * keys).sum::<usize>()
    };
    let longest = sizes.iter().map(|&[_, queries, _]| queries).max().unwrap_or(1);
    (1..=longest).rev().find(|&rows| weights(rows) <= limit).unwrap_or(1)
}

/// The rows to hold: all if they fit, or else up to `most` around the `chosen` one. If that is in
/// a reply, only the reply's are needed, and the one that wrote its first token.
pub fn held(queries: usize, most: usize, chosen: usize, reply: Option<usize>) -> Range<usize> {
    if queries <= most {
        return 0..queries;
    }
    let first = reply.filter(|&start| start <= chosen).map_or(0, |start| start.saturating_sub(1));
    let start = chosen.saturating_sub(most / 2).min(queries - most).max(first);
    start..queries.min(start + most)
}

/// The first token of the reply among the queries of `attention`, whether it was written or given.
pub fn reply_start(trace: &Trace, attention: &Attention) -> Option<usize> {
    let request = trace.request.as_ref().filter(|_| attention.kind() == Kind::Decoder)?;
    let start = match request.chat {
        true => attention.queries().iter().rposition(|token| token.special)? + 1,
        false => attention.queries().len(),
    };
    Some(start.min(trace.reply_in(attention).start)).filter(|&it| it < attention.queries().len())
}

#[cfg(test)]
mod tests {
    use super::held;

    #[test]
    fn the_rows_that_are_held_include_the_chosen_one() {
        assert_eq!(held(10, 10, 9, Some(8)), 0..10);
        assert_eq!(held(100, 10, 2, None), 0..10);
        assert_eq!(held(100, 10, 50, Some(90)), 45..55);
        assert_eq!(held(100, 10, 99, None), 90..100);
        assert_eq!(held(100, 1, 97, Some(97)), 97..98);
    }

    #[test]
    fn a_reply_needs_only_its_own_rows() {
        assert_eq!(held(100, 50, 99, Some(90)), 89..100);
        assert_eq!(held(100, 10, 61, Some(60)), 59..69);
    }
}
