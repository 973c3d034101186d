//! Calibrates a program in integers on some samples, and measures it on the others.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail, ensure};

use super::blame;
use super::narrowing::{Reference, Rounding};
use crate::compile::image::Image;
use crate::compile::program::Job;
use crate::graph::{Kind, Tensor};
use crate::loaded::LoadedNetwork;
use crate::quantise::{InputScales, Integers, Ranges, Scales};

/// With fewer distinct samples than this, neither the ranges nor the error can be trusted.
pub const LEAST_SAMPLES: usize = 32;

/// The most samples that calibration sees, and the most that an error is measured on.
const MOST_CALIBRATED: usize = 1024;
const MOST_MEASURED: usize = 128;

/// The share of `--max-error` above which operations are widened. It leaves room for other inputs.
const SHARE: f64 = 0.4;

/// A sample that is this many times as far out as nearly all others is a glitch.
const GLITCH: f32 = 8.0;

pub fn convert(floats: &Reference<'_>, max_error: f64) -> Result<(Image, Rounding)> {
    let distinct = distinct(floats.inputs);
    ensure!(
        distinct.len() >= LEAST_SAMPLES,
        "int8 takes its ranges from the example, and needs at least {LEAST_SAMPLES} distinct samples; this one \
         has {}. Give a few hundred real ones",
        distinct.len()
    );
    let glitches = glitches(floats.inputs, &distinct);
    let (mut seen, mut unseen) = (Vec::new(), Vec::new());
    for (turn, at) in distinct.into_iter().filter(|at| !glitches.contains(at)).enumerate() {
        if turn % 4 == 3 { &mut unseen } else { &mut seen }.push(at);
    }
    let (mut seen, mut unseen) = (spread(&seen, MOST_CALIBRATED), spread(&unseen, MOST_MEASURED));
    // Glitches and repeats must not count in how much the outputs vary.
    let typical = Vec::from_iter(seen.iter().chain(&unseen).map(|&at| floats.outputs[at].clone()));
    let floats = &Reference { typical: &typical, ..*floats };

    let (program, mut ranges, mut included) =
        (floats.writer.program, Ranges::new(floats.writer.program), 0);
    loop {
        for &at in &seen[std::mem::replace(&mut included, seen.len())..] {
            ranges.include(program, floats.network, &floats.image.costs, &floats.inputs[at])?;
        }
        let (image, widened) =
            fit(floats, &ranges, &spread(&seen, MOST_MEASURED), SHARE * max_error)?;
        let network = LoadedNetwork::new(image.bytes.clone())?;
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
                calibrated_on: seen.len(),
                glitches,
            },
        ));
    }
}

/// The image that comes within `goal` on `samples`, or near it, and the operations that it widens.
pub(super) fn fit(
    floats: &Reference<'_>,
    ranges: &Ranges,
    samples: &[usize],
    goal: f64,
) -> Result<(Image, BTreeSet<usize>)> {
    let program = floats.writer.program;
    let attempt = |scales: &Scales, widened: &BTreeSet<usize>| {
        let image = floats.writer.write(&Integers { ranges, scales, widened })?;
        anyhow::Ok((floats.errors(&image, samples)?.severity(), image))
    };
    let (mut scales, mut widened) =
        (Scales::new(program, ranges, InputScales::Shared), BTreeSet::new());
    let (mut error, mut image) = attempt(&scales, &widened)?;
    // Scales of their own leave quiet channels less room, so they must earn their place.
    let apart = Scales::new(program, ranges, InputScales::Apart);
    if apart != scales
        && let (less, better) = attempt(&apart, &widened)?
        && less < 0.7 * error
    {
        (scales, error, image) = (apart, less, better);
    }
    if error <= goal {
        return Ok((image, widened));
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
            (less, better) if less < error => (error, image) = (less, better),
            _ => _ = widened.remove(&index),
        }
    }
    Ok((image, widened))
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

/// The few samples, at most one in fifty, in which an input strays far further from its usual values
/// than it does in any other.
fn glitches(samples: &[Vec<Tensor>], distinct: &[usize]) -> Vec<usize> {
    let mut glitches = BTreeSet::new();
    for input in (0..samples[0].len()).filter(|&input| samples[0][input].kind() == Kind::Float) {
        let all = Vec::from_iter(distinct.iter().map(|&at| samples[at][input].to_floats()));
        let median = |at: usize| {
            let mut values =
                Vec::from_iter(all.iter().step_by(all.len().div_ceil(63)).map(|sample| sample[at]));
            let middle = values.len() / 2;
            *values.select_nth_unstable_by(middle, f32::total_cmp).1
        };
        let usual = Vec::from_iter((0..all[0].len()).map(median));
        let stray = |sample: &[f32]| {
            sample
                .iter()
                .zip(&usual)
                .map(|(x, usual)| (x - usual).abs())
                .filter(|far| far.is_finite())
                .fold(0.0, f32::max)
        };
        let strays = Vec::from_iter(all.iter().map(|sample| stray(sample)));
        let mut sorted = strays.clone();
        sorted.sort_by(|a, b| b.total_cmp(a));
        let ordinary = sorted[sorted.len().div_ceil(50)];
        glitches.extend(
            distinct
                .iter()
                .zip(strays)
                .filter(|&(_, far)| ordinary > 0.0 && far > GLITCH * ordinary)
                .map(|(at, _)| at),
        );
    }
    glitches.into_iter().collect()
}
