//! Calibrates a program in integers on some samples, and measures it on the others.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, bail, ensure};

use super::guards::Guarded;
use super::narrowing::{Reference, Rounding};
use super::strays::Strays;
use super::{blame, guards};
use crate::compile::image::Image;
use crate::compile::program::Job;
use crate::graph::Tensor;
use crate::loaded::LoadedNetwork;
use crate::quantise::{InputScales, Integers, Ranges, Scales, floors};

/// With fewer distinct samples than this, neither the ranges nor the error can be trusted.
pub const LEAST_SAMPLES: usize = 32;

/// The most samples that calibration sees, and the most that an error is measured on.
const MOST_CALIBRATED: usize = 1024;
const MOST_MEASURED: usize = 128;

/// The share of `--max-error` above which operations are widened. It leaves room for other inputs.
const SHARE: f64 = 0.4;

/// One sample of the example in so many, rounded up, may be out of range for being too quiet.
const ONE_QUIET_IN: usize = 50;

pub fn convert(floats: &Reference<'_>, max_error: f64) -> Result<(Image, Rounding)> {
    let distinct = distinct(floats.inputs);
    ensure!(
        distinct.len() >= LEAST_SAMPLES,
        "int8 takes its ranges from the example, and needs at least {LEAST_SAMPLES} distinct samples; this one \
         has {}. Give a few hundred real ones",
        distinct.len()
    );
    let Strays { glitches, rare } = Strays::find(floats.inputs, &distinct);
    let usual = Vec::from_iter(
        distinct.into_iter().filter(|at| !glitches.contains(at) && !rare.contains(at)),
    );
    // Rare samples may be real events, so they get room if the usual ones can spare it.
    match calibrate(floats, &usual, &rare, max_error) {
        Ok((image, rounding)) => {
            Ok((image, Rounding { glitches: Vec::from_iter(glitches), ..rounding }))
        }
        Err(error) if rare.is_empty() => Err(error),
        Err(_) => {
            let (image, rounding) = calibrate(floats, &usual, &BTreeSet::new(), max_error)?;
            Ok((image, Rounding { glitches: glitches.union(&rare).copied().collect(), ..rounding }))
        }
    }
}

/// The error is that of `usual` samples. The `rare` ones only stretch the ranges.
fn calibrate(
    floats: &Reference<'_>,
    usual: &[usize],
    rare: &BTreeSet<usize>,
    max_error: f64,
) -> Result<(Image, Rounding)> {
    let (mut seen, mut unseen) = (Vec::new(), Vec::new());
    for (turn, &at) in usual.iter().enumerate() {
        if turn % 4 == 3 { &mut unseen } else { &mut seen }.push(at);
    }
    let (mut seen, mut unseen) = (spread(&seen, MOST_CALIBRATED), spread(&unseen, MOST_MEASURED));
    // Glitches and repeats must not count in how much the outputs vary.
    let typical = Vec::from_iter(seen.iter().chain(&unseen).map(|&at| floats.outputs[at].clone()));
    let floats = &Reference { typical: &typical, ..*floats };

    let (program, mut ranges, mut included) =
        (floats.writer.program, Ranges::new(floats.writer.program), 0);
    for &at in rare {
        ranges.include(program, floats.network, &floats.image.costs, &floats.inputs[at])?;
    }
    loop {
        for &at in &seen[std::mem::replace(&mut included, seen.len())..] {
            ranges.include(program, floats.network, &floats.image.costs, &floats.inputs[at])?;
        }
        let Fitted { image, widened, too_quiet } =
            fit(floats, &ranges, &spread(&seen, MOST_MEASURED), [SHARE * max_error, max_error])?;
        let network = LoadedNetwork::new(image.bytes.clone())?;
        let quiet = Vec::from_iter(usual.iter().copied().filter(|at| too_quiet.contains_key(at)));
        ensure!(
            quiet.len() <= usual.len().div_ceil(ONE_QUIET_IN),
            "in int8, {} of {} samples are too quiet, in whole or in part. The first is sample {}, which {} scales \
             up from too few bits. Use --store f16, or allow more with --max-error",
            quiet.len(),
            usual.len(),
            quiet[0],
            floats.network.describe(floats.numbers(&[too_quiet[&quiet[0]]].into())[0])
        );
        unseen.retain(|at| !too_quiet.contains_key(at));
        let loud = seen.iter().chain(rare).filter(|at| !too_quiet.contains_key(at));
        if let Some(number) = first_out_of_range(&network, floats, loud)? {
            // If the example has queries that see no key, its error says whether their outputs matter.
            let job = &program.operations[floats.image.costs[number].index].job;
            ensure!(
                matches!(job, Job::Attention(_) | Job::Softmax)
                    && !std::mem::replace(&mut ranges.has_blind_queries, true),
                "in int8, {} is out of range on the example itself; use --store f16",
                floats.network.describe(number)
            );
            continue;
        }
        let (mut within, mut beyond) = (Vec::new(), None);
        for &at in &unseen {
            match network.run(&floats.inputs[at], &mut ())?.out_of_range {
                Some(number) => {
                    beyond = Some(number);
                    seen.push(at);
                }
                None => within.push(at),
            }
        }
        if let Some(number) = beyond {
            // A sample that the others leave no room for is calibrated on too, while some are left to measure on.
            ensure!(
                within.len() >= LEAST_SAMPLES / 8,
                "{} is out of range on samples that calibration did not see; give an example with more samples, or \
                 use --store f16",
                floats.network.describe(number)
            );
            unseen = within;
            continue;
        }
        let errors = floats.errors(&image, &unseen)?;
        if errors.severity() > max_error {
            bail!(
                "in int8, on {} samples that calibration did not see, {}. Most of the error arises in {}. Use --store \
                 f16, or allow more with --max-error",
                unseen.len(),
                errors.complaint(max_error),
                blame::culprits(floats, &network, &unseen)?
            );
        }
        return Ok((
            image,
            Rounding {
                errors,
                widened: floats.numbers(&widened),
                calibrated_on: seen.len() + rare.len(),
                glitches: Vec::new(),
                too_quiet: too_quiet.into_keys().collect(),
            },
        ));
    }
}

fn first_out_of_range<'a>(
    network: &LoadedNetwork,
    floats: &Reference<'_>,
    samples: impl Iterator<Item = &'a usize>,
) -> Result<Option<usize>> {
    let mut each = samples.map(|&at| Ok(network.run(&floats.inputs[at], &mut ())?.out_of_range));
    each.find_map(Result::transpose).transpose()
}

pub(super) struct Fitted {
    pub image: Image,
    /// The operations whose weights have 16 bits, by their place in the program.
    widened: BTreeSet<usize>,
    /// As in [`Guarded`].
    too_quiet: BTreeMap<usize, usize>,
}

/// The image that comes within `goal` on `samples`, or near it. A signal so quiet that it would come
/// near `max_error` is out of range.
pub(super) fn fit(
    floats: &Reference<'_>,
    ranges: &Ranges,
    samples: &[usize],
    [goal, max_error]: [f64; 2],
) -> Result<Fitted> {
    let (ref scales, widened) = choose(floats, ranges, samples, goal)?;
    let mut floors = floors(floats.writer.program, ranges, scales);
    // A weak floor would stop the very trials that show what small values cost.
    let (weak, strong): (Vec<_>, Vec<_>) = floors.iter().partition(|floor| floor.is_weak);
    let integers = Integers { ranges, scales, widened: &widened, floors: &strong, guards: &[] };
    let Guarded { ref guards, too_quiet } = guards::find(floats, &integers, &weak, max_error)?;
    floors.retain(|floor| guards.iter().all(|guard| guard.index != floor.index));
    let image = floats.writer.write(&Integers { floors: &floors, guards, ..integers })?;
    Ok(Fitted { image, widened, too_quiet })
}

/// The scales, and the operations to widen, that come within `goal` on `samples`, or near it.
fn choose(
    floats: &Reference<'_>,
    ranges: &Ranges,
    samples: &[usize],
    goal: f64,
) -> Result<(Scales, BTreeSet<usize>)> {
    let program = floats.writer.program;
    let attempt = |scales: &Scales, widened: &BTreeSet<usize>| {
        let integers = Integers { ranges, scales, widened, floors: &[], guards: &[] };
        anyhow::Ok(floats.errors(&floats.writer.write(&integers)?, samples)?.severity())
    };
    let (mut scales, mut widened) =
        (Scales::new(program, ranges, InputScales::Shared), BTreeSet::new());
    let mut error = attempt(&scales, &widened)?;
    // Scales of their own leave quiet channels less room, so they must earn their place.
    let apart = Scales::new(program, ranges, InputScales::Apart);
    if apart != scales
        && let less = attempt(&apart, &widened)?
        && less < 0.7 * error
    {
        (scales, error) = (apart, less);
    }
    if error <= goal {
        return Ok((scales, widened));
    }

    let round = |index: usize, weights: &[f32]| {
        let operation = &program.operations[index];
        let (view, is_table) = (operation.inputs[0], matches!(operation.job, Job::Gather { .. }));
        let unit = |column| {
            if is_table {
                1.0
            } else {
                2_f32.powi(scales.at(view.buffer, view.at([0, 0, 0, column])).exponent)
            }
        };
        let units = Vec::from_iter((0..operation.input_shape(0)[3]).map(unit));
        let row = |row: &[f32]| {
            let scaled = Vec::from_iter(row.iter().zip(units.iter().cycle()));
            let scale = scaled
                .iter()
                .fold(f32::MIN_POSITIVE, |peak, &(weight, unit)| peak.max((weight * unit).abs()))
                / 127.0;
            Vec::from_iter(
                scaled
                    .into_iter()
                    .map(|(weight, unit)| (weight * unit / scale).round() * scale / unit),
            )
        };
        weights.chunks(operation.input_shape(usize::from(!is_table))[3]).flat_map(row).collect()
    };
    for (index, harm) in floats.by_harm(samples, &round)? {
        // Errors add as squares, so one that is a seventh of the whole is 2% of it.
        if error <= goal || harm < error / 7.0 {
            break;
        }
        widened.insert(index);
        match attempt(&scales, &widened)? {
            less if less < error => error = less,
            _ => _ = widened.remove(&index),
        }
    }
    Ok((scales, widened))
}

/// The first of each set of equal samples.
fn distinct(samples: &[Vec<Tensor>]) -> Vec<usize> {
    let mut seen = HashSet::new();
    let bits = |sample: &[Tensor]| {
        Vec::from_iter(
            sample
                .iter()
                .flat_map(|input| Vec::from_iter(input.to_floats().iter().map(|x| x.to_bits()))),
        )
    };
    (0..samples.len()).filter(|&at| seen.insert(bits(&samples[at]))).collect()
}

/// At most `most` of `all`, evenly spaced.
fn spread(all: &[usize], most: usize) -> Vec<usize> {
    let count = all.len().min(most);
    (0..count).map(|turn| all[turn * all.len() / count]).collect()
}
