//! Measures how many bits the stretches of an input keep, and makes some of them quieter.

use attnscope_model::internal::format::Channel;
use attnscope_model::internal::loudness;

use crate::compile::program::Operation;
use crate::graph::Tensor;
use crate::quantise::weights::unit;
use crate::quantise::{Scales, Stretch};

/// One input, with the scale of each of its values, or of those of a stream's frame.
#[derive(Clone)]
pub struct Input {
    pub port: usize,
    channels: Vec<Channel>,
}

impl Input {
    pub fn new(port: usize, operation: &Operation, scales: &Scales) -> Self {
        let channels = operation.results().map(|at| scales.at(operation.output.buffer, at));
        Self { port, channels: channels.collect() }
    }

    /// How many values one run takes. A stream's sample has many runs.
    pub fn size(&self) -> usize {
        self.channels.len()
    }

    /// Its counts in a sample, before they are rounded.
    pub fn counts(&self, sample: &[Tensor]) -> Vec<f64> {
        let count = |(&x, &it): (&f32, &Channel)| f64::from(x) / unit(it) - f64::from(it.centre);
        sample[self.port].to_floats().iter().zip(self.channels.iter().cycle()).map(count).collect()
    }

    /// The sample, with other counts for this input.
    pub fn with_counts(&self, sample: &[Tensor], counts: &[f64]) -> Vec<Tensor> {
        let value = |(x, &it): (&f64, &Channel)| ((x + f64::from(it.centre)) * unit(it)) as f32;
        let values = counts.iter().zip(self.channels.iter().cycle()).map(value).collect();
        let mut changed = sample.to_vec();
        changed[self.port] = Tensor::floats(&sample[self.port].shape, values);
        changed
    }
}

/// Stretches of an input that a network may scale up.
#[derive(Clone)]
pub struct Family {
    pub input: Input,
    pub stretches: Vec<Stretch>,
    /// A count about which a stretch may be quiet. Without one, it is quiet only about zero.
    pub level: Option<f64>,
}

impl Family {
    /// The bits that each stretch keeps in each run of a sample, as a chip finds them, unless it is silent.
    pub fn bits(&self, sample: &[Tensor]) -> Vec<Option<usize>> {
        let (values, size) = (sample[self.input.port].to_floats(), self.input.size());
        let words: &[u32] = bytemuck::cast_slice(&values);
        let rounded = |(count, channel): (f64, &Channel)| {
            let centre = f64::from(channel.centre);
            ((count + centre).round() - centre) as i16
        };
        let counts = self.input.counts(sample).into_iter().zip(self.input.channels.iter().cycle());
        let counts = Vec::from_iter(counts.map(rounded));
        let run = |(words, counts)| {
            self.stretches
                .iter()
                .map(move |it| loudness(it, self.level.is_some(), usize::MAX, words, counts))
        };
        words.chunks(size).zip(counts.chunks(size)).flat_map(run).collect()
    }

    /// Where the values of one of those lie in the sample.
    pub fn places(&self, index: usize) -> impl Iterator<Item = usize> {
        let (run, own) = (index / self.stretches.len(), index % self.stretches.len());
        let places = self.stretches[own].iter().flat_map(|&[start, end]| start..end);
        places.map(move |at| run * self.input.size() + at as usize)
    }

    /// The sample, with each of the `chosen` stretches made so quiet that it keeps so many `bits`. A `share`
    /// of 0 makes it the quietest that does, and 1 the loudest.
    pub fn quieter(
        &self,
        sample: &[Tensor],
        chosen: &[usize],
        bits: usize,
        share: f64,
    ) -> Vec<Tensor> {
        // The sizes that round to counts of so many bits.
        let [least, most] =
            [(1 << bits) / 2, 1 << bits].map(|count| (f64::from(count) - 0.5).max(0.0));
        let wanted = least + share * (most - least);
        let mut counts = self.input.counts(sample);
        let mut gains = vec![None; counts.len()];
        for &index in chosen {
            let own = Vec::from_iter(self.places(index).map(|at| counts[at]));
            let middle = self.level.map_or(0.0, |_| own[0]);
            let gain = wanted / own.iter().fold(wanted, |far, x| far.max((x - middle).abs()));
            self.places(index).for_each(|at| gains[at] = Some(gain.min(gains[at].unwrap_or(1.0))));
        }
        let level = self.level.unwrap_or(0.0);
        for (count, gain) in counts.iter_mut().zip(gains) {
            *count = gain.map_or(*count, |gain| level + *count * gain);
        }
        self.input.with_counts(sample, &counts)
    }
}
