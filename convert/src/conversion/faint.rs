//! Finds how quiet each input may be.
//!
//! A quiet input keeps few of its 16 bits. Most networks then give a result that is just as quiet, and
//! no harm is done. One that scales its input up again, as by its peak or its spread, magnifies the
//! rounding too. Trying the network tells which kind it is, however it spells that scaling.

use anyhow::Result;
use attnscope_model::internal::settings::Lines;

use super::check::Errors;
use super::loudness::{Input, Part};
use super::narrowing::Reference;
use crate::compile::image::Image;
use crate::compile::program::Job;
use crate::graph::{Kind, Tensor};
use crate::loaded::LoadedNetwork;
use crate::quantise::{FAINTER, InputFloors, Scales};

/// How many samples are tried at each loudness.
const SAMPLES: usize = 8;

/// The counts that the loudest of them reach. Above this, rounding is far under any other error.
const LOUDEST: u16 = 256;

/// For each input, how quiet it may be for `image` to stay within `max_error`.
pub(super) fn floors(
    floats: &Reference<'_>,
    (image, scales): (&Image, &Scales),
    samples: &[usize],
    max_error: f64,
) -> Result<Vec<InputFloors>> {
    let program = floats.writer.program;
    let mut floors = vec![InputFloors::default(); program.inputs.len()];
    let mut trials = Vec::new();
    for operation in &program.operations {
        let Job::Input(port) = operation.job else { continue };
        let input = Input::new(port, operation, scales);
        // An input with −∞ in it is a mask.
        let is_mask =
            |sample: &Vec<Tensor>| input.counts(sample).any(|it| it.abs() > i32::MAX.into());
        if program.inputs[port].kind != Kind::Float || floats.inputs.iter().any(is_mask) {
            continue;
        }
        // One frame of a stream says nothing of how loud its signal is.
        let whole = program.stream.is_none().then_some(Part::Whole);
        // Where the example has no silence, the operations' own floors find a quiet line.
        let silent = Part::axes(&program.inputs[port].shape)
            .filter(|&part| floats.inputs.iter().any(|it| input.sizes(it, part).contains(&None)));
        trials.extend(whole.into_iter().chain(silent).map(|part| (input.clone(), part)));
    }
    if trials.is_empty() {
        return Ok(floors);
    }
    let network = &LoadedNetwork::new(image.bytes.clone())?;
    // So few samples only estimate an error, so the limit leaves room where the usual error allows.
    let usual = samples.iter().take(SAMPLES).map(|&at| floats.inputs[at].clone());
    let limit = (1.5 * error(floats, network, usual)?).max(max_error / 2.0).min(max_error);
    for (input, part) in trials {
        let sizes = floats.inputs.iter().flat_map(|sample| input.sizes(sample, part)).flatten();
        let (least, mut floor) = (sizes.fold(f64::MAX, f64::min), 0);
        for size in
            (0..=LOUDEST.ilog2() + 2).map(|halvings| f64::from(LOUDEST) / f64::from(1 << halvings))
        {
            let quiet =
                samples.iter().filter_map(|&at| input.quieter(&floats.inputs[at], part, size));
            if error(floats, network, quiet.take(SAMPLES))? > limit {
                floor = (2.0 * size).max(2.0).min(least / FAINTER) as u16;
                break;
            }
        }
        let floors = &mut floors[input.port];
        match part {
            Part::Whole => floors.whole = floor,
            Part::Lines { .. } if floor == 0 => {}
            Part::Lines { len, stride } => {
                floors.lines.push(Lines {
                    len: len as u32,
                    stride: stride as u32,
                    floor: floor.into(),
                });
            }
        }
    }
    Ok(floors)
}

/// The error on those `samples` that are not out of range already.
fn error(
    floats: &Reference<'_>,
    network: &LoadedNetwork,
    samples: impl Iterator<Item = Vec<Tensor>>,
) -> Result<f64> {
    let (mut found, mut wanted) = (Vec::new(), Vec::new());
    for sample in samples {
        let answer = network.run(&sample, &mut ())?;
        if answer.out_of_range.is_none() {
            found.push(answer.outputs);
            wanted.push(floats.network.run(&sample, &mut ())?.outputs);
        }
    }
    if found.is_empty() {
        return Ok(0.0);
    }
    let (ports, wanted) = (&floats.writer.program.outputs, wanted.iter().map(Vec::as_slice));
    Ok(Errors::between(ports, &found, &Vec::from_iter(wanted), floats.typical).severity())
}
