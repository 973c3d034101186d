//! Finds how an input shows that a row without bits is silent, and so is exact.

use std::collections::BTreeSet;

use attnscope_model::internal::settings::Silence;

use super::reading::Reading;
use crate::compile::image::Guard;
use crate::samples::PortShape;

/// A flat input may hold so many channels in turn.
const MOST_INTERLEAVED: u32 = 16;

/// The kind of silence that accounts best for such rows in the `example`: zeros in one of the `inputs`,
/// or values that repeat along one of its axes.
pub fn find(
    (watched, guard): (usize, &Guard),
    inputs: &[PortShape],
    [example, trials]: [&[Reading]; 2],
    max_error: f64,
) -> Silence {
    // A divisor often has an epsilon added, so its silence is not zero.
    let runs = example.iter().chain(trials).flat_map(|reading| &reading.sizes[watched]);
    let none =
        Silence { size: runs.map(|run| run.least).min().unwrap_or(0).into(), ..guard.silence };
    let unexplained = |reading: &Reading, kind: &Silence| {
        reading.too_quiet(watched, kind).iter().map(|tally| tally[0]).max().unwrap_or(0)
    };
    let silent = Vec::from_iter(example.iter().filter(|reading| unexplained(reading, &none) > 0));
    let right = Vec::from_iter(silent.iter().filter(|reading| reading.square <= max_error.powi(2)));
    // Silence is not exact if the network subtracts something from it that has been rounded.
    if 2 * right.len() < silent.len() {
        return none;
    }
    let most = |kind: &Silence| right.iter().map(|it| unexplained(it, kind)).max().unwrap_or(0);
    let best = kinds(guard, inputs, none).into_iter().min_by_key(most).unwrap_or(none);
    // Some rows are silent for reasons of the network's own, as where a ReLU leaves a channel empty.
    // The samples that have them must be well within the limit.
    let others = silent.iter().filter(|reading| unexplained(reading, &best) > 0);
    let excess: f64 = others.map(|reading| reading.square - (max_error / 2.0).powi(2)).sum();
    Silence { always: if excess <= 0.0 { 2 * most(&best) } else { 0 }, ..best }
}

/// From the one that lets the least pass.
fn kinds(guard: &Guard, inputs: &[PortShape], none: Silence) -> Vec<Silence> {
    let mut kinds = Vec::new();
    // An operation that sees only a part of an input has more rows for each value of it.
    for parts in [1, 2, 4, 8] {
        for (port, PortShape { shape, .. }) in (0..).zip(inputs) {
            let after = |axis: usize| shape[axis..].iter().product::<usize>();
            let per_value = ((parts * guard.sizes()) << Silence::FRACTION_BITS).div_ceil(after(0));
            let per_value = per_value.try_into().unwrap_or(u32::MAX);
            let strides = (1..=shape.len()).map(|axis| after(axis) as u32);
            let lags = BTreeSet::from_iter(strides.chain(0..=MOST_INTERLEAVED));
            kinds.extend(lags.into_iter().map(|lag| Silence { port, lag, per_value, ..none }));
        }
    }
    kinds.sort_by_key(|kind| (kind.lag != 0, kind.port != none.port));
    kinds
}
