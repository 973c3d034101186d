//! Whether the designs that reproduce an example are the same network.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use attnscope_model::{HeadId, Observer, Site};

use super::candidate::Candidate;
use super::example::Example;
use super::measure::{distance, rms, variation};
use super::state_dict::StateDict;
use super::weights::Weights;

/// How many random windows the designs are compared on.
const WINDOWS: usize = 8;

/// Designs count as giving the same if their outputs differ by this share of their variation, and
/// their attention weights by this share of their size.
const SAME: f64 = 1e-4;

/// The most other designs that a note names.
const NAMED: usize = 4;

/// Fails unless each of `others` agrees with `chosen` on seeded random windows. Gives a note if
/// some of them attend differently.
pub(super) fn compare(
    chosen: &Candidate,
    others: impl Iterator<Item = Candidate>,
    (dict, weights): (&StateDict, &Weights<'_>),
    example: &Example,
) -> Result<Option<String>> {
    let windows = random_windows(example);
    let (outputs, attention) = behaviour(chosen, weights, &windows)?;
    // Nothing is allowed for the rounding of large outputs, which could hide another design.
    let varies_by = variation(&outputs, example.outputs);
    let unit = if varies_by > 0.0 { varies_by } else { example.yardstick.variation };
    let (mut disagreeing, mut attending) = (Vec::new(), Vec::new());
    for other in others {
        let (other_outputs, other_attention) = behaviour(&other, weights, &windows)?;
        let (error, flags) =
            (distance(&other_outputs, &outputs) / unit, other.flags_against(chosen, dict));
        if error > SAME {
            disagreeing.push((flags, other, error));
        } else if attention.len() != other_attention.len()
            || distance(&other_attention, &attention) > SAME * rms(&attention)
        {
            attending.push((flags, other, error));
        }
    }
    // The designs that are one flag away explain the rest.
    if let Some((flags, other, error)) = disagreeing.iter().min_by_key(|(flags, ..)| flags.len()) {
        let all = disagreeing.iter().flat_map(|(flags, ..)| flags);
        let open = BTreeSet::from_iter(all.filter_map(|flag| flag.split(' ').next()));
        bail!(
            "the example cannot tell two designs apart, and on random inputs they differ by \
             {error:.1e}; give {} or {}, or an example with more varied windows. It leaves open {}",
            chosen.flags_against(other, dict).join(" "),
            flags.join(" "),
            Vec::from_iter(open).join(", ")
        );
    }
    let Some(fewest) = attending.iter().map(|(flags, ..)| flags.len()).min() else {
        return Ok(None);
    };
    let nearest = attending.iter().filter(|(flags, ..)| flags.len() == fewest).take(NAMED);
    Ok(Some(format!(
        "{} gives the same outputs with other attention, on the example and on random windows; if \
         the network was trained so, give that flag to see its own",
        Vec::from_iter(nearest.map(|(flags, ..)| flags.join(" "))).join(" or ")
    )))
}

/// Noise, in turn as large as the example's signal and of size 1.
fn random_windows(example: &Example) -> Vec<Vec<f32>> {
    let [_, frames, channels] = example.x.shape();
    let size = rms(example.x.values()) as f32;
    let mut random = fastrand::Rng::with_seed(0);
    let mut window = |size: f32| {
        Vec::from_iter(
            (0..frames * channels).map(|_| (2.0 * random.f32() - 1.0) * 3_f32.sqrt() * size),
        )
    };
    [size, 1.0].into_iter().cycle().take(WINDOWS).map(&mut window).collect()
}

/// Every weight of every head, with zeros for the keys that a query does not see.
struct Attention {
    tokens: usize,
    weights: Vec<f32>,
}

impl Observer for Attention {
    fn wants_weights(&self, _: Site) -> bool {
        true
    }

    fn weights(&mut self, _: HeadId, _: usize, weights: &[f32]) {
        self.weights.extend(weights.iter().chain(std::iter::repeat(&0.0)).take(self.tokens));
    }
}

/// A design's outputs for all of the windows, and its attention in the last.
fn behaviour(
    candidate: &Candidate,
    weights: &Weights<'_>,
    windows: &[Vec<f32>],
) -> Result<(Vec<f32>, Vec<f32>)> {
    let mut attention = Attention { tokens: candidate.design.tokens(), weights: Vec::new() };
    let (mut outputs, mut buffer) = (Vec::new(), Vec::new());
    for (index, window) in windows.iter().enumerate() {
        let observer: &mut dyn Observer =
            if index + 1 == windows.len() { &mut attention } else { &mut () };
        outputs.extend(weights.run(candidate, window, &mut buffer, observer)?);
    }
    Ok((outputs, attention.weights))
}
