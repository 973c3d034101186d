//! What storing weights in f16 and in int8 share: finding the operations that suffer most from it.

use std::collections::BTreeSet;

use anyhow::Result;

use super::check::{Errors, run_all};
use crate::compile::image::{Floats, Image, Writer, large_constant};
use crate::graph::Tensor;
use crate::loaded::LoadedNetwork;

/// The most samples on which each operation is tried by itself.
const TRIAL_SAMPLES: usize = 16;

pub struct Rounding {
    /// Against the program in f32. In int8, they are of samples that calibration did not see.
    pub errors: Errors,
    /// The numbers of the operations whose weights were left twice as wide, since they cost too much.
    pub widened: Vec<usize>,
    /// In int8, how many samples calibration saw.
    pub calibrated_on: usize,
    /// In int8, the samples that were left out as glitches, being far outside the range of all others.
    pub glitches: Vec<usize>,
    /// In int8, those that are out of range for being too quiet.
    pub too_quiet: Vec<usize>,
}

/// The program in f32, with what it gives for each sample.
pub struct Reference<'a> {
    pub writer: &'a Writer<'a>,
    pub network: &'a LoadedNetwork,
    pub image: &'a Image,
    pub inputs: &'a [Vec<Tensor>],
    pub outputs: &'a [Vec<Tensor>],
    /// The outputs whose spread an error is a share of.
    pub typical: &'a [Vec<Tensor>],
}

impl Reference<'_> {
    /// The operations that have a matrix or a table, by their place in the program, and that input.
    pub fn layers(&self) -> impl Iterator<Item = (usize, usize)> {
        let program = self.writer.program;
        program
            .operations
            .iter()
            .enumerate()
            .filter_map(|(index, operation)| Some((index, large_constant(program, operation)?)))
    }

    /// An image's errors on some of the samples.
    pub fn errors(&self, image: &Image, samples: &[usize]) -> Result<Errors> {
        let found = run_all(
            &LoadedNetwork::new(image.bytes.clone())?,
            samples.iter().map(|&at| &self.inputs[at]),
        )?;
        let wanted = Vec::from_iter(samples.iter().map(|&at| &self.outputs[at][..]));
        Ok(Errors::between(&self.writer.program.outputs, &found, &wanted, self.typical))
    }

    /// The layers, from the one whose rounding alone moves the outputs most, and how far each does.
    /// `round` rounds the weights of the operation at an index.
    pub fn by_harm(
        &self,
        samples: &[usize],
        round: &dyn Fn(usize, &[f32]) -> Vec<f32>,
    ) -> Result<Vec<(usize, f64)>> {
        let mut harms = Vec::new();
        for (index, input) in self.layers() {
            let mut program = self.writer.program.clone();
            let view = program.operations[index].inputs[input];
            let rounded = round(index, program.constant(&view).expect("a layer has constants"));
            program.operations[index].inputs[input].buffer =
                program.add_constant(rounded, program.buffers[view.buffer].kind);
            let image = self.writer.with_constants_of(&program).write(&Floats::default())?;
            let errors = self.errors(&image, &samples[..samples.len().min(TRIAL_SAMPLES)]);
            harms.push((index, errors.map_or(f64::INFINITY, |errors| errors.severity())));
        }
        harms.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(harms)
    }

    /// The numbers by which a report knows the operations at these places.
    pub fn numbers(&self, indices: &BTreeSet<usize>) -> Vec<usize> {
        (0..self.image.costs.len())
            .filter(|&number| indices.contains(&self.image.costs[number].index))
            .collect()
    }
}
