//! Finds what a row or a value costs, for each number of bits that it may keep.
//!
//! A cost is what it adds to the square of the outputs' error, since errors add as squares.

use std::ops::Range;

use super::reading::{GRADES, Reading, Tally};
use crate::compile::image::Guard;

/// The rounds of the fit, which has settled long before.
const ROUNDS: usize = 100;

/// What one run costs.
pub fn of(tally: &Tally, costs: &[f64]) -> f64 {
    tally.iter().zip(costs).map(|(&count, cost)| f64::from(count) * cost).sum()
}

/// For each guard, the costs that best explain the errors, from no bits up. The list is no longer
/// than the guard's own.
pub fn find(guards: &[Guard], example: &[Reading], trials: &[Reading]) -> Vec<Vec<f64>> {
    let len = |it @ (_, guard): (usize, &Guard)| median_bits(it, example).min(guard.costs.len());
    let lens = Vec::from_iter(guards.iter().enumerate().map(len));
    // Two more terms take up the usual error, and that of a trial's quiet rows that passed for silence.
    let terms = |(at, reading): (usize, &Reading)| {
        let (mut counts, mut passed) = (Vec::new(), 0.0);
        for (watched, (guard, &len)) in guards.iter().zip(&lens).enumerate() {
            let runs = reading.too_quiet(watched, &guard.silence);
            let mean = |bits: usize| total(&runs, bits..bits + 1) / runs.len() as f64;
            counts.extend((0..len).map(mean));
            passed += guard.sizes() as f64 - total(&runs, 0..GRADES) / runs.len() as f64;
        }
        counts.extend([1.0, if at < example.len() { 0.0 } else { passed }]);
        (counts, reading.square)
    };
    let samples = Vec::from_iter(example.iter().chain(trials).enumerate().map(terms));

    // It starts from rounding that halves with each bit. Where two operations are always quiet
    // together, the fit keeps the ratio that it starts with, so the earlier gets the blame.
    let mut costs = Vec::new();
    for (earlier, (guard, &len)) in (0..).zip(guards.iter().zip(&lens)) {
        let first = f64::from(1 + earlier).powi(-4) / guard.sizes() as f64;
        costs.extend((0..).take(len).map(|bits| first * 0.25_f64.powi(bits)));
    }
    let usual = example.iter().map(|reading| reading.square).sum::<f64>() / example.len() as f64;
    costs.extend([usual, usual]);
    fit(&mut costs, &samples);

    let is_met = |term: usize| samples.iter().any(|(counts, _)| counts[term] > 0.0);
    let mut known = costs.into_iter().enumerate().map(|(term, cost)| is_met(term).then_some(cost));
    lens.iter().map(|&len| filled(&Vec::from_iter(known.by_ref().take(len)))).collect()
}

/// How many rows or values of some runs keep so many `bits`.
fn total(runs: &[Tally], bits: Range<usize>) -> f64 {
    runs.iter().flat_map(|tally| &tally[bits.clone()]).copied().map(f64::from).sum()
}

/// The bits of the median size in the example. What that and larger ones cost is part of the usual error.
fn median_bits((watched, guard): (usize, &Guard), example: &[Reading]) -> usize {
    let runs = Vec::from_iter(example.iter().flat_map(|it| it.too_quiet(watched, &guard.silence)));
    let half = total(&runs, 1..GRADES) / 2.0;
    (1..GRADES).rfind(|&bits| total(&runs, 1..bits) <= half).unwrap_or(1)
}

/// Brings `costs` to those that best predict each sample's square from its counts.
///
/// A squared error scatters in proportion to its size. So each cost is scaled by the mean ratio of
/// measured to predicted, in which a sample counts for that cost's share of its prediction.
fn fit(costs: &mut [f64], samples: &[(Vec<f64>, f64)]) {
    for _ in 0..ROUNDS {
        let mut sums = vec![[0.0; 2]; costs.len()];
        for (counts, square) in samples {
            let terms = || counts.iter().zip(&*costs).map(|(count, cost)| count * cost);
            let predicted = terms().sum::<f64>() + f64::EPSILON;
            for ([ratios, shares], term) in sums.iter_mut().zip(terms()) {
                *ratios += term / predicted * square / predicted;
                *shares += term / predicted;
            }
        }
        for (cost, [ratios, shares]) in costs.iter_mut().zip(sums) {
            *cost *= if shares > 0.0 { (ratios / shares).sqrt() } else { 1.0 };
        }
    }
}

/// One guard's costs, with what the fit could not find. Where no sample had so many bits, rounding is
/// taken to double with each bit that is lost.
fn filled(known: &[Option<f64>]) -> Vec<f64> {
    let (most, mut louder) = (known[0].unwrap_or(f64::INFINITY), 0.0_f64);
    let mut costs = vec![0.0; known.len()];
    for (cost, known) in costs.iter_mut().zip(known).rev() {
        louder = known.unwrap_or((4.0 * louder).min(most));
        *cost = louder;
    }
    // What rounds to nothing may be all but silent, or be as wrong as what rounds to one count.
    costs[0] = costs.iter().take(2).copied().fold(0.0, f64::max);
    // One bit more quarters a cost. Where the fit has it fall much further, or fall and rise again, it
    // had too little to go on.
    for bits in 1..costs.len() {
        let (fewer, more) = (costs[bits - 1], costs.get(bits + 1).copied().unwrap_or(0.0));
        costs[bits] =
            costs[bits].max(fewer.min(more)).max(if bits > 1 { fewer / 8.0 } else { 0.0 });
    }
    costs
}
