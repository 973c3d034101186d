//! Runs a sample in integers, and notes its error and the bits that some operations are given.

use anyhow::Result;
use attnscope_model::Observer;
use attnscope_model::internal::each_size;
use attnscope_model::internal::settings::Silence;
use attnscope_model::program::Values;

use crate::compile::Program;
use crate::compile::image::{Cost, Guard};
use crate::compile::program::{Job, rows};
use crate::conversion::narrowing::Reference;
use crate::graph::{Kind, Tensor};
use crate::loaded::LoadedNetwork;
use crate::measure::Spread;
use crate::quantise::weights::unit;
use crate::quantise::{Integers, Scales};

/// How many of an operation's rows or values keep no bits in one run, how many keep one, and so on.
pub type Tally = [u32; GRADES];
pub const GRADES: usize = 1 + u16::BITS as usize;

/// The sizes that one run gives an operation.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub tally: Tally,
    pub least: u16,
    /// How many have that size.
    at_least: u32,
}

pub struct Reading {
    pub sample: Vec<Tensor>,
    /// For each operation that is watched, those of each run. A stream's sample has many runs.
    pub sizes: Vec<Vec<Sizes>>,
    /// The square of its error.
    pub square: f64,
}

pub struct Reader<'a> {
    /// What is watched.
    pub guards: &'a [Guard],
    pub floats: &'a Reference<'a>,
    pub scales: &'a Scales,
    network: LoadedNetwork,
    /// For each output.
    spreads: Vec<Spread>,
    max_error: f64,
}

impl<'a> Reader<'a> {
    pub fn new(
        floats: &'a Reference<'a>,
        integers: &Integers<'a>,
        guards: &'a [Guard],
        max_error: f64,
    ) -> Result<Self> {
        let network = LoadedNetwork::new(floats.writer.write(integers)?.bytes)?;
        let spread =
            |at: usize| Spread::of(&Vec::from_iter(floats.typical.iter().map(|all| &all[at])));
        let spreads = (0..floats.writer.program.outputs.len()).map(spread).collect();
        Ok(Self { guards, floats, scales: integers.scales, network, spreads, max_error })
    }

    fn program(&self) -> &'a Program {
        self.floats.writer.program
    }

    /// Unless the sample is out of range already, or its true outputs, `wanted`, are not numbers.
    pub fn read(&self, sample: Vec<Tensor>, wanted: &[Tensor]) -> Result<Option<Reading>> {
        let mut latest = vec![Vec::new(); self.program().buffers.len()];
        for buffer in self.guards.iter().map(|guard| guard.view.buffer) {
            latest[buffer].resize(self.program().buffers[buffer].len, 0);
        }
        let sizes = vec![Vec::new(); self.guards.len()];
        let mut watcher = Watcher { reader: self, latest, places: Box::new(0..0), sizes };
        // An observer is not shown an input whose channels have scales of their own.
        let answer = match watcher.take_inputs(&sample) {
            true => self.network.run(&sample, &mut ())?,
            false => self.network.run(&sample, &mut watcher)?,
        };
        let square = |((found, wanted), spread): ((&Tensor, &Tensor), &Spread)| {
            let error = spread.distance(&[found], &[wanted]);
            match found.kind() {
                Kind::Float => error.severity().powi(2),
                // The share of whole numbers that differ grows as a square does.
                _ => error.whole * self.max_error,
            }
        };
        let square =
            answer.outputs.iter().zip(wanted).zip(&self.spreads).map(square).fold(0.0, f64::max);
        let reading = Reading { sample, sizes: watcher.sizes, square };
        Ok((answer.out_of_range.is_none() && square.is_finite()).then_some(reading))
    }
}

impl Reading {
    /// A tally for each run of one operation, without what is `silence`. That has the least size of all.
    pub fn too_quiet(&self, watched: usize, silence: &Silence) -> Vec<Tally> {
        let (runs, values) = (&self.sizes[watched], self.sample[silence.port as usize].to_floats());
        let run = |(&Sizes { mut tally, least, at_least }, values): (&Sizes, &[f32])| {
            if silence.bits(least) == 0 {
                tally[Silence::default().bits(least)] -= at_least;
                tally[0] = at_least.saturating_sub(silence.in_input(&Values::F32(values)));
            }
            tally
        };
        runs.iter().zip(values.chunks(values.len() / runs.len())).map(run).collect()
    }
}

struct Watcher<'a> {
    reader: &'a Reader<'a>,
    /// The counts of each buffer that is watched. The others are empty.
    latest: Vec<Vec<i16>>,
    /// Where the rest of the present operation's values lie.
    places: Box<dyn Iterator<Item = usize>>,
    sizes: Vec<Vec<Sizes>>,
}

impl Watcher<'_> {
    /// Measures the inputs, if it is those that are watched.
    fn take_inputs(&mut self, sample: &[Tensor]) -> bool {
        for (watched, guard @ Guard { index, view, .. }) in self.reader.guards.iter().enumerate() {
            let Job::Input(port) = self.reader.program().operations[*index].job else {
                return false;
            };
            for (at, &value) in (view.offset..).zip(&*sample[port].to_floats()) {
                let channel = self.reader.scales.at(view.buffer, at);
                let count = (f64::from(value) / unit(channel)).round() - f64::from(channel.centre);
                self.latest[view.buffer][at] = count as i16;
            }
            self.sizes[watched] = vec![self.sizes(guard)];
        }
        true
    }

    fn sizes(&self, Guard { view, shape, measure, silence, .. }: &Guard) -> Sizes {
        let mut sizes = Sizes { tally: Tally::default(), least: u16::MAX, at_least: 0 };
        for [i, j, k, _] in rows(*shape) {
            let row = (0..shape[3]).map(|at| self.latest[view.buffer][view.at([i, j, k, at])]);
            each_size(row, *measure, &mut |size| {
                if size < sizes.least {
                    (sizes.least, sizes.at_least) = (size, 0);
                }
                sizes.at_least += u32::from(size == sizes.least);
                sizes.tally[silence.bits(size)] += 1;
            });
        }
        sizes
    }
}

impl Observer for Watcher<'_> {
    fn operation(&mut self, number: usize, first: usize, values: &[f32]) {
        let Reader { guards, floats, scales, .. } = self.reader;
        let Cost { index, .. } = floats.image.costs[number];
        let operation = &floats.writer.program.operations[index];
        if first == 0 {
            self.places = Box::new(operation.results());
            if let Some(watched) = guards.iter().position(|guard| guard.index == index) {
                let sizes = self.sizes(&guards[watched]);
                self.sizes[watched].push(sizes);
            }
        }
        if let latest @ [_, ..] = &mut self.latest[operation.output.buffer][..] {
            let unit = unit(scales.at(operation.output.buffer, 0));
            for (&value, at) in values.iter().zip(&mut self.places) {
                latest[at] = (f64::from(value) / unit) as i16;
            }
        }
    }
}
