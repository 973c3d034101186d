//! Stores weights as f16, but for the layers that this would spoil.

use std::collections::BTreeSet;

use anyhow::Result;
use half::f16;

use super::narrowing::{Reference, Rounding};
use crate::compile::image::{Floats, Image};
use crate::graph::Kind;

/// The share of `--max-error` that f16 may use up. It leaves room for inputs unlike the example's.
const SHARE: f64 = 0.25;

/// The most samples that the error is measured on.
const MOST_SAMPLES: usize = 256;

pub fn convert(floats: &Reference<'_>, max_error: f64) -> Result<(Image, Rounding)> {
    let program = floats.writer.program;
    let can_halve = |&(index, input): &(usize, usize)| {
        let buffer = &program.buffers[program.operations[index].inputs[input].buffer];
        let fits = |&weight: &f32| f16::from_f32(weight).is_finite() == weight.is_finite();
        buffer.kind == Kind::Float
            && buffer.constant.iter().flat_map(|values| values.iter()).all(fits)
    };
    let all = BTreeSet::from_iter(floats.layers().map(|(index, _)| index));
    let mut numbers =
        Floats { halves: floats.layers().filter(can_halve).map(|(index, _)| index).collect() };
    let (samples, mut harmful) = (Vec::from_iter(0..floats.inputs.len().min(MOST_SAMPLES)), None);
    loop {
        let image = floats.writer.write(&numbers)?;
        let errors = floats.errors(&image, &samples)?;
        if errors.severity() <= SHARE * max_error || numbers.halves.is_empty() {
            let widened = floats.numbers(&(&all - &numbers.halves));
            return Ok((
                image,
                Rounding {
                    errors,
                    widened,
                    calibrated_on: 0,
                    glitches: Vec::new(),
                    too_quiet: Vec::new(),
                },
            ));
        }
        let round = |_, weights: &[f32]| {
            weights.iter().map(|&weight| f16::from_f32(weight).to_f32()).collect()
        };
        let harmful = match &mut harmful {
            Some(harmful) => harmful,
            None => harmful.insert(floats.by_harm(&samples, &round)?),
        };
        harmful.iter().any(|(index, _)| numbers.halves.remove(index));
    }
}
