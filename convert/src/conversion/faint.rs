//! Finds what quiet inputs cost.
//!
//! A quiet stretch of an input keeps few of its 16 bits. Most networks then give a result that is just
//! as quiet, and no harm is done. One that scales it up again, as by its peak or its spread, magnifies
//! the rounding too. Trying the network tells which kind it is, however it spells that scaling.
//!
//! A stretch's cost is what it adds to the square of the outputs' error, since errors add as squares.

use std::collections::BTreeSet;

use anyhow::Result;
use fastrand::Rng;

use super::check::Errors;
use super::loudness::Family;
use super::narrowing::Reference;
use crate::graph::Tensor;
use crate::loaded::LoadedNetwork;
use crate::quantise::QuietCosts;

/// How many samples are tried at each loudness.
const SAMPLES: usize = 8;

/// The error that quiet stretches may add, as a share of `--max-error`. It is the first, or up to the
/// second if that is what the example's own samples need.
const ALLOWED: [f64; 2] = [0.6, 1.2];

#[derive(Default)]
pub struct Faint {
    pub costs: Vec<QuietCosts>,
    /// The samples of the example that cost more than is allowed, and so are out of range.
    pub too_quiet: BTreeSet<usize>,
}

/// Tries `network` with some of `samples`, in which each family's stretches are made quieter.
pub(super) fn find(
    floats: &Reference<'_>,
    network: &LoadedNetwork,
    families: Vec<Family>,
    samples: &[usize],
    max_error: f64,
) -> Result<Faint> {
    let [least, most] = ALLOWED.map(|share| (share * max_error).powi(2));
    let (mut trial, mut faint) = (Trial { floats, network, samples, usual: 0.0 }, Faint::default());
    // So few samples only estimate an error, so it must be well above the usual one to count.
    let usual = samples.iter().take(SAMPLES).map(|&at| (floats.inputs[at].clone(), 1.0));
    trial.usual = 1.5_f64.powi(2) * trial.cost(usual)?;
    for family in families {
        let (costs, len) = (trial.costs(&family, least)?, family.stretches.len());
        if costs.iter().all(|cost| cost * len as f64 <= least) {
            continue;
        }
        let mut allowed = least;
        for (at, sample) in floats.inputs.iter().enumerate() {
            let bits = family.bits(sample);
            let cost = |lost: usize| {
                let each = |bits: &usize| costs.get(bits.saturating_sub(lost));
                let run = |run: &[Option<usize>]| run.iter().flatten().filter_map(each).sum();
                bits.chunks(len).map(run).fold(0.0, f64::max)
            };
            if cost(0) > most {
                faint.too_quiet.insert(at);
            } else {
                // Other samples may have twice as many quiet stretches, or be half as loud.
                allowed = allowed.max(2.0 * cost(0)).max(cost(1)).min(most);
            }
        }
        faint.costs.push(QuietCosts {
            port: family.input.port,
            stretches: family.stretches,
            is_centred: family.level.is_some(),
            costs: costs.iter().map(|cost| cost / allowed).collect(),
        });
    }
    Ok(faint)
}

struct Trial<'a> {
    floats: &'a Reference<'a>,
    network: &'a LoadedNetwork,
    samples: &'a [usize],
    /// The square of the error that a sample may have anyway.
    usual: f64,
}

impl Trial<'_> {
    /// What one of a family's stretches costs if it keeps no bits, one bit, and so on up to the last that
    /// costs anything. A run that costs no more than `least` is harmless.
    fn costs(&self, family: &Family, least: f64) -> Result<Vec<f64>> {
        let kept = self.samples.iter().flat_map(|&at| family.bits(&self.floats.inputs[at]));
        let mut kept = Vec::from_iter(kept.flatten());
        kept.sort_unstable();
        // What the usual stretch costs is part of the usual error.
        let mut costs = vec![0.0; kept.get(kept.len() / 2).copied().unwrap_or(0)];
        for (bits, cost) in costs.iter_mut().enumerate() {
            // The other half keeps the input as a whole loud.
            *cost = self.cost(self.quieter(family, bits, |louder| louder.div_ceil(2)))?;
            // One stretch may do nearly as much harm as many, as where the network takes their largest.
            if *cost <= least && *cost * family.stretches.len() as f64 > least {
                let alone = self.cost(self.quieter(family, bits, |_| 1))?;
                // A smaller cost is lost in the usual error.
                if alone > least / 4.0 {
                    *cost = alone.max(*cost);
                }
            }
        }
        while costs.pop_if(|cost| *cost == 0.0).is_some() {}
        Ok(costs)
    }

    /// Samples in which some neighbouring stretches keep so many `bits`, each with how many that is in
    /// a run. `count` says how many, of those that were louder.
    fn quieter(
        &self,
        family: &Family,
        bits: usize,
        count: fn(usize) -> usize,
    ) -> impl Iterator<Item = (Vec<Tensor>, f64)> {
        let mut rng = Rng::with_seed(0);
        let quieter = move |&at: &usize| {
            let (sample, len) = (&self.floats.inputs[at], family.stretches.len());
            let kept = family.bits(sample);
            let louder = Vec::from_iter((0..kept.len()).filter(|&index| kept[index] > Some(bits)));
            let count = count(louder.len()).max(1);
            let chosen = &louder[rng.usize(..=louder.len().checked_sub(count)?)..][..count];
            let in_a_run = (count * len) as f64 / kept.len() as f64;
            Some((family.quieter(sample, chosen, bits, rng.f64()), in_a_run))
        };
        self.samples.iter().filter_map(quieter).take(SAMPLES)
    }

    /// The cost of one stretch, from samples that each have so many quiet ones in a run. Those that are
    /// out of range already do not count.
    fn cost(&self, samples: impl Iterator<Item = (Vec<Tensor>, f64)>) -> Result<f64> {
        let (mut found, mut wanted, mut stretches) = (Vec::new(), Vec::new(), 0.0);
        for (sample, count) in samples {
            let answer = self.network.run(&sample, &mut ())?;
            if answer.out_of_range.is_none() {
                found.push(answer.outputs);
                wanted.push(self.floats.network.run(&sample, &mut ())?.outputs);
                stretches += count;
            }
        }
        if found.is_empty() {
            return Ok(0.0);
        }
        let (ports, wanted) =
            (&self.floats.writer.program.outputs, wanted.iter().map(Vec::as_slice));
        let errors = Errors::between(ports, &found, &Vec::from_iter(wanted), self.floats.typical);
        Ok((errors.severity().powi(2) - self.usual).max(0.0) * found.len() as f64 / stretches)
    }
}
