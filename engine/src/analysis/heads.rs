//! Finding heads by what they do.

use anyhow::{Context, Result, ensure};

use crate::engine::Engine;
use crate::trace::{Attention, Compute, Lens, Map};

/// One number a head: `[layer][head]`.
pub type Scores = Vec<Vec<f32>>;

/// How many random tokens are given twice.
const RUN: usize = 50;
const SEED: u64 = 0;

/// Scores every head that a map can be had of under `lens`.
pub fn score_each(
    attention: &Attention,
    lens: Lens,
    mut score: impl FnMut(usize, usize) -> Result<f32>,
) -> Result<Scores> {
    let mut scores = vec![Vec::new(); attention.layers()];
    for (layer, head) in attention.places(lens.measure) {
        // A score is about tokens, and a network's other layers may not have them.
        scores[layer].push(if attention.shares_tokens_with(layer) {
            score(layer, head)?
        } else {
            f32::NAN
        });
    }
    Ok(scores)
}

/// Each head's value from the token `query` to the token `key`, or their words under `lens`.
/// A hidden key gives 0, and a missing row NaN.
pub fn weight_scores(
    attention: &Attention,
    lens: Lens,
    query: usize,
    key: usize,
) -> Result<Scores> {
    let column = attention.key_axis(lens).index_of(key);
    score_each(attention, lens, |layer, head| {
        let strip = attention.strip(layer, head, lens, query)?;
        Ok(strip.row(0).map_or(f32::NAN, |row| column.map_or(0.0, |column| row[column])))
    })
}

/// The entropy, in bits, of each head's row for the token `query`. A missing row gives NaN.
pub fn entropy_scores(attention: &Attention, lens: Lens, query: usize) -> Result<Scores> {
    score_each(attention, lens, |layer, head| {
        Ok(attention.strip(layer, head, lens, query)?.row(0).map_or(f32::NAN, entropy))
    })
}

/// The entropy, in bits, of `row` scaled to sum to 1.
pub fn entropy(row: &[f32]) -> f32 {
    let total: f32 = row.iter().sum();
    let shares = row.iter().map(|value| value / total).filter(|&share| share > 0.0);
    shares.map(|share| share * share.log2()).sum::<f32>().abs()
}

/// `(layer, head, score)` from the highest score down, ties in the model's order and NaN last.
pub fn ranked(scores: &Scores) -> Vec<(usize, usize, f32)> {
    let mut all = Vec::new();
    for (layer, heads) in scores.iter().enumerate() {
        all.extend(heads.iter().enumerate().map(|(head, &score)| (layer, head, score)));
    }
    all.sort_by(|(.., a), (.., b)| a.is_nan().cmp(&b.is_nan()).then(b.total_cmp(a)));
    all
}

/// Each head's mean weight on three patterns, over random tokens that are given twice.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Behaviours {
    /// How many tokens were repeated.
    pub tokens: usize,
    /// On the token before.
    pub previous: Scores,
    /// On the same token's first occurrence.
    pub duplicate: Scores,
    /// On the token after that first occurrence.
    pub induction: Scores,
}

/// Runs the model on a seeded sequence. Of an encoder-decoder, it scores the encoder.
pub fn behaviours(engine: &Engine, compute: Compute) -> Result<Behaviours> {
    engine.check(&crate::Request::default())?;
    let (ids, first, run) = repeated_tokens(engine)?;
    let trace = engine.run_ids(&ids, compute)?;
    let (attention, lens) = (trace.primary(), Lens::default());
    let mean = |queries: std::ops::Range<usize>, back: usize| {
        let on_pattern =
            |map: &Map, query: usize| map.row(query).map_or(0.0, |row| row[query - back]);
        score_each(attention, lens, |layer, head| {
            let map = attention.map(layer, head, lens)?;
            Ok(queries.clone().map(|query| on_pattern(&map, query)).sum::<f32>()
                / queries.len() as f32)
        })
    };
    let end = first + 2 * run;
    Ok(Behaviours {
        tokens: run,
        previous: mean(first + 1..end, 1)?,
        duplicate: mean(first + run..end, run)?,
        induction: mean(first + run..end, run - 1)?,
    })
}

/// The ids between the model's special tokens, where the run starts, and its length.
fn repeated_tokens(engine: &Engine) -> Result<(Vec<u32>, usize, usize)> {
    let (tokenizer, config) = (engine.tokenizer(), engine.config());
    let frame = tokenizer.encode("a", None, true)?;
    let text = |span: &std::ops::Range<usize>| !span.is_empty();
    let bounds = frame.spans.iter().position(text).zip(frame.spans.iter().rposition(text));
    let (first, last) = bounds.context("the tokenizer cannot spell \"a\"")?;
    let mut ids = frame.ids[..first].to_vec();
    // A decoder's first token soaks up spare weight, which would count as a duplicate.
    if ids.is_empty() && config.encoder_layers == 0 {
        ids.extend(config.start_token);
    }
    let (first, closing) = (ids.len(), &frame.ids[last + 1..]);

    let ordinary = (0..config.vocab as u32).filter(|&id| tokenizer.is_ordinary(id));
    let mut pool: Vec<u32> = ordinary.collect();
    let run = RUN.min(pool.len()).min(engine.capacity().saturating_sub(first + closing.len()) / 2);
    ensure!(run >= 2, "{} has too few positions or tokens to repeat two", engine.name());
    fastrand::Rng::with_seed(SEED).shuffle(&mut pool);
    ids.extend([&pool[..run], &pool[..run], closing].concat());
    Ok((ids, first, run))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entropy_counts_bits() {
        assert_eq!(entropy(&[0.0, 1.0]), 0.0);
        assert_eq!(entropy(&[2.0, 2.0, 0.0, 2.0, 2.0]), 2.0);
        assert_eq!(entropy(&[0.0, 0.0]), 0.0);
    }

    #[test]
    fn missing_scores_rank_last() {
        let order = ranked(&vec![vec![0.1, f32::NAN], vec![0.9, 0.1]]);
        let heads: Vec<_> = order.iter().map(|&(layer, head, _)| (layer, head)).collect();
        assert_eq!(heads, [(1, 0), (0, 0), (1, 1), (0, 1)]);
    }
}
