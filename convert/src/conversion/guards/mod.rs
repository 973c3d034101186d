//! Guards the operations that magnify rounding and have no floor to stop that.
//!
//! An example with silence leaves a norm no floor, and a root has none. Such an operation may still be
//! wrong on a quiet signal. So the network is tried on quieter and quieter samples, to learn what each
//! small row or value adds to its error. A chip adds those costs up.
//!
//! | Part | Job |
//! | --- | --- |
//! | `trials` | makes samples quieter |
//! | `reading` | runs a sample, and notes its error and the bits that each operation is given |
//! | `silence` | finds how an input shows that a row without bits is exact |
//! | `costs` | finds the cost for each number of bits |

mod costs;
mod reading;
mod silence;
mod trials;

use std::collections::BTreeMap;

use anyhow::Result;

use self::reading::Reader;
use super::narrowing::Reference;
use crate::compile::image::Guard;
use crate::quantise::{Floor, Integers};

/// The error that small values may add, as a share of `--max-error`. It is the first, or up to the
/// second if that is what the example's own samples need.
const ALLOWED: [f64; 2] = [0.6, 1.4];

/// Other samples may cost this many times as much as any in the example.
const MARGIN: f64 = 2.5;

#[derive(Default)]
pub struct Guarded {
    pub guards: Vec<Guard>,
    /// The samples of the example that cost more than is allowed, and so are out of range, each with the
    /// place of the first operation that stops it.
    pub too_quiet: BTreeMap<usize, usize>,
}

/// The guards that the operations with `weak` floors need, if the others have those of `integers`.
pub(super) fn find(
    floats: &Reference<'_>,
    integers: &Integers<'_>,
    weak: &[Floor],
    max_error: f64,
) -> Result<Guarded> {
    let mut guarded = Guarded::default();
    let Some(reader) = Reader::new(floats, integers, weak, max_error)? else { return Ok(guarded) };
    let (mut numbers, mut example) = (Vec::new(), Vec::new());
    for (at, sample) in floats.inputs.iter().enumerate() {
        if let Some(reading) = reader.read(sample.clone(), &floats.outputs[at])? {
            numbers.push(at);
            example.push(reading);
        }
    }
    // An example that is all out of range is refused later, with the operation to blame.
    if example.is_empty() {
        return Ok(guarded);
    }
    let mut trials = Vec::new();
    for sample in trials::quieter(floats, &example) {
        let wanted = floats.network.run(&sample, &mut ())?.outputs;
        trials.extend(reader.read(sample, &wanted)?);
    }

    let (inputs, mut guards) = (&floats.writer.program.inputs, reader.guards);
    for (watched, guard) in guards.iter_mut().enumerate() {
        guard.silence = silence::find((watched, guard), inputs, [&example, &trials], max_error);
    }
    let costs = costs::find(&guards, &example, &trials);

    let [least, most] = ALLOWED.map(|share| (share * max_error).powi(2));
    for (watched, (mut guard, costs)) in guards.into_iter().zip(costs).enumerate() {
        if costs.iter().all(|cost| cost * guard.sizes() as f64 <= least) {
            continue;
        }
        let mut allowed = least;
        for (&at, reading) in numbers.iter().zip(&example) {
            let runs = reading.too_quiet(watched, &guard.silence);
            match runs.iter().map(|tally| costs::of(tally, &costs)).fold(0.0, f64::max) {
                cost if cost > most => _ = guarded.too_quiet.entry(at).or_insert(guard.index),
                cost => allowed = (MARGIN * cost).clamp(allowed, most),
            }
        }
        guard.costs = costs.iter().map(|cost| cost / allowed).collect();
        guarded.guards.push(guard);
    }
    Ok(guarded)
}
