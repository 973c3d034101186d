//! Finds how quiet each input may be.
//!
//! A quiet input keeps few of its 16 bits. Most networks then give a result that is just as quiet, and
//! no harm is done. One that scales its input up again, as by its peak or its spread, magnifies the
//! rounding too. Trying the network tells which kind it is, however it spells that scaling.

use anyhow::Result;

use super::check::Errors;
use super::narrowing::Reference;
use crate::compile::image::Image;
use crate::compile::program::{Job, Operation};
use crate::graph::{Kind, Tensor};
use crate::loaded::LoadedNetwork;
use crate::quantise::weights::unit;
use crate::quantise::{FAINTER, Scales};

/// How many samples are tried at each loudness.
const SAMPLES: usize = 8;

/// The counts that the loudest of them reach. Above this, rounding is far under any other error.
const LOUDEST: u16 = 256;

/// For each input, the counts that some value must reach for `image` to stay within `max_error`.
/// One frame of a stream says nothing of how loud its signal is, so only its operations have floors.
pub(super) fn floors(
    floats: &Reference<'_>,
    (image, scales): (&Image, &Scales),
    samples: &[usize],
    max_error: f64,
) -> Result<Vec<u16>> {
    let program = floats.writer.program;
    let mut floors = vec![0; program.inputs.len()];
    if program.stream.is_some() || program.inputs.iter().all(|port| port.kind != Kind::Float) {
        return Ok(floors);
    }
    let network = &LoadedNetwork::new(image.bytes.clone())?;
    // So few samples only estimate an error, so the limit leaves room where the usual error allows.
    let usual = samples.iter().take(SAMPLES).map(|&at| floats.inputs[at].clone());
    let limit = (1.5 * error(floats, network, usual)?).max(max_error / 2.0).min(max_error);
    for operation in &program.operations {
        let Job::Input(port) = operation.job else { continue };
        let input = Input::new(port, operation, scales);
        let peaks = floats.inputs.iter().filter_map(|sample| input.peak(sample));
        let (least, most) = peaks.fold((f64::MAX, 0.0), |(a, b), it| (it.min(a), it.max(b)));
        // An input with −∞ in it is a mask.
        if program.inputs[port].kind != Kind::Float || most > i32::MAX.into() {
            continue;
        }
        for peak in
            (0..=LOUDEST.ilog2() + 2).map(|halvings| f64::from(LOUDEST) / f64::from(1 << halvings))
        {
            let quiet = samples.iter().filter_map(|&at| input.at_peak(&floats.inputs[at], peak));
            if error(floats, network, quiet.take(SAMPLES))? > limit {
                floors[port] = (2.0 * peak).max(2.0).min(least / FAINTER) as u16;
                break;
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

/// One input, with the centre and the unit of each of its values.
struct Input {
    port: usize,
    channels: Vec<[f64; 2]>,
}

impl Input {
    fn new(port: usize, operation: &Operation, scales: &Scales) -> Self {
        let channels = operation.results().map(|at| scales.at(operation.output.buffer, at));
        let channels = channels.map(|it| [f64::from(it.centre) * unit(it), unit(it)]);
        Self { port, channels: channels.collect() }
    }

    /// The largest count in a sample, unless it is all zeros.
    fn peak(&self, sample: &[Tensor]) -> Option<f64> {
        let values = sample[self.port].to_floats();
        let count = |(&x, [centre, unit]): (&f32, &[f64; 2])| (f64::from(x) - centre).abs() / unit;
        let peak = values.iter().zip(&self.channels).map(count).fold(0.0, f64::max);
        values.iter().any(|&x| x != 0.0).then_some(peak)
    }

    /// The sample, brought towards its centres until its largest count is `peak`.
    fn at_peak(&self, sample: &[Tensor], peak: f64) -> Option<Vec<Tensor>> {
        let gain = peak / self.peak(sample).filter(|&own| own > peak)?;
        let (values, mut sample) = (sample[self.port].to_floats(), sample.to_vec());
        let quieter =
            |(&x, [centre, _]): (&f32, &[f64; 2])| (centre + (f64::from(x) - centre) * gain) as f32;
        let values = values.iter().zip(&self.channels).map(quieter).collect();
        sample[self.port] = Tensor::floats(&sample[self.port].shape, values);
        Some(sample)
    }
}
