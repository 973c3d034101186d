//! Finds the stretches of each input that a network may scale up, with nothing on the chip to notice.

use fastrand::Rng;

use super::loudness::{Family, Input};
use super::narrowing::Reference;
use crate::compile::program::Job;
use crate::graph::{Kind, Tensor};
use crate::quantise::{Floor, Ranges, Scales, Sources, Stretch};

/// Each input as a whole, and the stretches behind each operation that has a `weak` floor.
pub fn find(floats: &Reference<'_>, scales: &Scales, weak: &[Floor], sample: usize) -> Vec<Family> {
    let (program, mut families) = (floats.writer.program, Vec::<Family>::new());
    for operation in &program.operations {
        let Job::Input(port) = operation.job else { continue };
        let input = Input::new(port, operation, scales);
        // An input with −∞ in it is a mask.
        let is_mask =
            |sample: &Vec<Tensor>| input.counts(sample).iter().any(|it| it.abs() > i32::MAX.into());
        if program.inputs[port].kind != Kind::Float || floats.inputs.iter().any(is_mask) {
            continue;
        }
        // One frame of a stream says nothing of how loud its signal is.
        if program.stream.is_none() {
            let stretches = vec![Stretch::from([[0, input.size() as u32]])];
            families.push(Family { input: input.clone(), stretches, level: None });
        }
        let sources = Sources::new(program, port, weak.last().map_or(0, |last| last.index));
        for floor in weak {
            let stretches = sources.magnified_by(&program.operations[floor.index]);
            if stretches.is_empty() {
                continue;
            }
            let family = Family { input: input.clone(), stretches, level: None };
            let level = level(floats, &family, floor, &floats.inputs[sample]);
            let is_known = |it: &Family| {
                (it.input.port, it.level.is_some(), &it.stretches)
                    == (port, level.is_some(), &family.stretches)
            };
            if !families.iter().any(is_known) {
                families.push(Family { level, ..family });
            }
        }
    }
    families
}

/// A count other than zero about which a stretch is quiet to an operation. Any will do if the operation
/// takes a mean away. If the network subtracts a constant, it is where the example's silence lies.
fn level(floats: &Reference<'_>, family: &Family, floor: &Floor, sample: &[Tensor]) -> Option<f64> {
    let centred = Family { level: Some(0.0), ..family.clone() };
    let silence = floats.inputs.iter().find_map(|sample| {
        let index = centred.bits(sample).iter().position(Option::is_none)?;
        Some(family.input.counts(sample)[family.places(index).next()?])
    });
    let counts = family.input.counts(sample);
    let peak = counts.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs()))?;
    // The first half of the stretches are constant, and all other values are loud.
    let is_quiet = |&level: &f64| {
        let (program, mut rng) = (floats.writer.program, Rng::with_seed(0));
        let mut counts = Vec::from_iter(counts.iter().map(|_| peak * rng.f64()));
        let half = 0..family.bits(sample).len().div_ceil(2);
        half.flat_map(|index| family.places(index)).for_each(|at| counts[at] = level);
        let (sample, mut ranges) =
            (family.input.with_counts(sample, &counts), Ranges::new(program));
        // A result that is not finite is an error here, and was most likely a division by zero.
        _ = ranges.include(program, floats.network, &floats.image.costs, &sample);
        ranges.faintest[floor.index] < floor.needed
    };
    [peak / 2.0].into_iter().chain(silence.filter(|&level| level != 0.0)).find(is_quiet)
}
