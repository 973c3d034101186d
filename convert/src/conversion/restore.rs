//! Writes a graph that was read from an older image, and so has no example, as it was stored.

use anyhow::Result;
use half::f16;

use super::check::run_all;
use super::integers::fit;
use super::narrowing::Reference;
use super::precision::Precision;
use crate::compile::compile;
use crate::compile::image::{Floats, Writer};
use crate::graph::{Graph, Tensor};
use crate::loaded::LoadedNetwork;
use crate::quantise::Ranges;

/// The error above which a layer is widened. Its weights have been rounded once already.
const GOAL: f64 = 0.005;

/// In integers, `samples` are made up within the stored ranges of the inputs, and `rooms` has the
/// names of some nodes, each with the most that it could hold. It will hold no less.
pub fn restore(
    graph: &Graph,
    name: &str,
    precision: Precision,
    samples: &[Vec<Tensor>],
    rooms: &[(String, f64)],
) -> Result<LoadedNetwork> {
    let program = &compile(graph)?;
    let writer = &Writer::new(program, name);
    let image = &writer.write(&Floats::default())?;
    let network = &LoadedNetwork::new(image.bytes.clone())?;
    let outputs = &run_all(network, samples)?;
    let floats = Reference { writer, network, image, inputs: samples, outputs, typical: outputs };
    let image = match precision {
        Precision::F32 => return Ok(network.clone()),
        Precision::F16 => {
            // A layer that has taken a factor in stays in f32, so that nothing is rounded twice.
            let is_exact = |&(index, input): &(usize, usize)| {
                let weights = program.constant(&program.operations[index].inputs[input]);
                weights.is_some_and(|all| all.iter().all(|&x| f16::from_f32(x).to_f32() == x))
            };
            let halves = floats.layers().filter(is_exact).map(|(index, _)| index).collect();
            writer.write(&Floats { halves })?
        }
        Precision::Int8 => {
            let mut ranges = Ranges::new(program);
            for sample in samples {
                ranges.include(program, network, &image.costs, sample)?;
            }
            for operation in program.operations.iter().filter(|it| it.job.writes()) {
                let own = rooms.iter().filter(|(name, _)| **name == *operation.name);
                own.for_each(|&(_, room)| ranges.leave_room(operation.output.buffer, room));
            }
            fit(&floats, &ranges, &Vec::from_iter(0..samples.len()), [GOAL, precision.max_error()])?
                .image
        }
    };
    LoadedNetwork::new(image.bytes)
}
