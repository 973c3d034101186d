//! Guards the operations that magnify rounding and have no floor to stop that.
//!
//! An example with silence leaves a norm no floor, and a root has none. Such an operation may still be
//! wrong on a quiet signal. So the network is tried on quieter and quieter samples, to learn what each
//! small row or value adds to its error. A chip adds those costs up.
//!
//! | Part | Job |
//! | --- | --- |
//! | `candidates` | says what may need a guard |
//! | `trials` | makes samples quieter |
//! | `reading` | runs a sample, and notes its error and the bits that each operation is given |
//! | `silence` | finds how an input shows that a row without bits is exact |
//! | `costs` | finds the cost for each number of bits |

mod candidates;
mod costs;
mod reading;
mod silence;
mod trials;

use std::collections::BTreeMap;

use anyhow::Result;
use attnscope_model::internal::settings;

use self::reading::{Reader, Reading};
use super::narrowing::Reference;
use crate::compile::image::Guard;
use crate::quantise::{Floor, Integers};

/// The error that small values may add, as a share of `--max-error`. It is the first, or up to the
/// second if that is what the example's own samples need.
const ALLOWED: [f64; 2] = [0.6, 1.4];

/// Other samples may cost this many times as much as any in the example.
const MARGIN: f64 = 2.5;

/// A comparison or an argmax may have this many close decisions by chance, on a signal that is loud.
const CLOSE_CALLS: f64 = 4.0;

#[derive(Default)]
pub struct Guarded {
    pub guards: Vec<Guard>,
    /// The samples of the example that cost more than is allowed, and so are out of range, each with the
    /// place of the first operation that stops it.
    pub too_quiet: BTreeMap<usize, usize>,
}

/// The guards that the inputs and the operations with `weak` floors need, if the other operations have
/// the floors of `integers`.
pub(super) fn find(
    floats: &Reference<'_>,
    integers: &Integers<'_>,
    weak: &[Floor],
    max_error: f64,
) -> Result<Guarded> {
    let mut search = Search { floats, integers, max_error, found: Guarded::default() };
    search.add(candidates::operations(floats, weak), trials::with_pauses)?;
    // An input needs a guard only where those of the operations let a wrong answer pass.
    search.add(candidates::inputs(floats), trials::turned_down)?;
    Ok(search.found)
}

/// Makes quieter samples from the readings of the example.
type Trials = for<'a> fn(&'a Reader<'a>, &'a [Reading]) -> trials::Samples<'a>;

struct Search<'a> {
    floats: &'a Reference<'a>,
    integers: &'a Integers<'a>,
    max_error: f64,
    found: Guarded,
}

impl Search<'_> {
    /// Adds those of `guards` that the trials show to be needed.
    fn add(&mut self, mut guards: Vec<Guard>, quieter: Trials) -> Result<()> {
        let Self { floats, integers, max_error, .. } = *self;
        if guards.is_empty() {
            return Ok(());
        }
        let integers = Integers { guards: &self.found.guards, ..*integers };
        let reader = Reader::new(floats, &integers, &guards, max_error)?;
        let (mut numbers, mut example, mut trials) = (Vec::new(), Vec::new(), Vec::new());
        for (at, sample) in floats.inputs.iter().enumerate() {
            if let Some(reading) = reader.read(sample.clone(), &floats.outputs[at])? {
                numbers.push(at);
                example.push(reading);
            }
        }
        // An example that is all out of range is refused later, with the operation to blame.
        if example.is_empty() {
            return Ok(());
        }
        for sample in quieter(&reader, &example) {
            let wanted = floats.network.run(&sample, &mut ())?.outputs;
            trials.extend(reader.read(sample, &wanted)?);
        }

        let inputs = &floats.writer.program.inputs;
        for (watched, guard) in guards.iter_mut().enumerate() {
            guard.silence = silence::find((watched, guard), inputs, [&example, &trials], max_error);
        }
        let costs = costs::find(&guards, &example, &trials);
        for (watched, (guard, costs)) in guards.into_iter().zip(costs).enumerate() {
            let worst = |reading: &Reading| {
                let runs = reading.too_quiet(watched, &guard.silence);
                runs.iter().map(|tally| costs::of(tally, &costs)).fold(0.0, f64::max)
            };
            let own = Vec::from_iter(numbers.iter().copied().zip(example.iter().map(worst)));
            self.keep(Guard { costs, ..guard }, &own);
        }
        Ok(())
    }

    /// Gives a guard its budget, unless nothing could pass that. `example` has what each sample costs.
    fn keep(&mut self, mut guard: Guard, example: &[(usize, f64)]) {
        let [mut allowed, mut most] = ALLOWED.map(|share| (share * self.max_error).powi(2));
        let dearest = guard.costs.iter().copied().fold(0.0, f64::max);
        if self.floats.writer.program.operations[guard.index].job.decides() {
            // Close decisions are part of the error that `convert` measures. Values that are never negative, such
            // as sizes, do not pass through zero by chance.
            let is_signed =
                self.integers.ranges.of(guard.view.buffer).iter().any(|it| it.least < 0.0);
            let is_by_chance = is_signed || guard.measure != settings::Guard::EACH_VALUE;
            (allowed, most) = (
                allowed.max(if is_by_chance { CLOSE_CALLS * dearest } else { 0.0 }),
                f64::INFINITY,
            );
        }
        for &(at, cost) in example {
            match cost > most {
                true => _ = self.found.too_quiet.entry(at).or_insert(guard.index),
                false => allowed = (MARGIN * cost).clamp(allowed, most),
            }
        }
        if dearest * guard.sizes() as f64 > allowed {
            guard.costs.iter_mut().for_each(|cost| *cost /= allowed);
            self.found.guards.push(guard);
        }
    }
}
