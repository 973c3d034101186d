//! Measures how far the designs at one point are from the example.

use std::ops::RangeInclusive;

use anyhow::Result;
use attnscope_model::{Activations, Observer, Stage};

use super::candidate::Candidate;
use super::example::Example;
use super::weights::Weights;

/// A design that is merely near is ranked on about this many outputs, from so many windows.
const RANKING_OUTPUTS: usize = 64;
const RANKING_WINDOWS: RangeInclusive<usize> = 3..=16;

/// One that reproduces those is checked on this many, from all over the example.
const CHECKING_WINDOWS: usize = 256;

/// A design, and the RMS of its errors by the example's yardstick.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scored {
    pub candidate: Candidate,
    pub error: f64,
}

/// Keeps the vectors that leave the blocks.
struct Vectors(Vec<f32>);

impl Observer for Vectors {
    fn stage(&mut self, activations: Activations<'_>) {
        if activations.stage == Stage::Output {
            activations.values.clone_into(&mut self.0);
        }
    }
}

/// Scores candidates that differ only in their pooling and head, running their blocks once a window.
/// A candidate is given up, with an infinite error, as soon as it is clearly worse than `rival`.
pub(super) fn score(
    candidates: impl Iterator<Item = Candidate>,
    weights: &Weights<'_>,
    example: &Example,
    rival: f64,
    buffer: &mut Vec<f32>,
) -> Result<Vec<Scored>> {
    let mut running: Vec<_> = candidates.map(|candidate| (candidate, 0.0)).collect();
    let (mut scored, mut vectors) = (Vec::new(), Vectors(Vec::new()));
    let count = example.x.len().min(CHECKING_WINDOWS);
    let len = example.output(0).len();
    let ranking = (RANKING_OUTPUTS / len).clamp(*RANKING_WINDOWS.start(), *RANKING_WINDOWS.end());
    for turn in 0..count {
        let Some((first, _)) = running.first() else { break };
        let index = turn * example.x.len() / count;
        weights.run(first, example.x.get(index).unwrap_or_default(), buffer, &mut vectors)?;
        for (candidate, sum) in &mut running {
            let found = weights.run_head(candidate, &vectors.0, buffer)?;
            *sum += example.yardstick.square_error(&found, example.output(index));
        }
        let seen = turn + 1;
        // A window with large outputs has large errors, so the tolerance is eased until the end.
        let eased = 4.0 * example.yardstick.tolerance;
        let is_ranked = seen >= ranking.min(count);
        let luck = 1.0 + 2.0 / ((seen * len) as f64).sqrt();
        let bound = if is_ranked { eased } else { eased.max(luck * rival) };
        running.retain(|&(candidate, sum)| {
            let error = (sum / seen as f64).sqrt();
            let goes_on = error <= bound && seen < count;
            let error = if is_ranked { error } else { f64::INFINITY };
            scored.extend((!goes_on).then_some(Scored { candidate, error }));
            goes_on
        });
    }
    Ok(scored)
}
