//! Measures how loud an input or its lines are, in counts, and makes them quieter.

use crate::compile::program::Operation;
use crate::graph::Tensor;
use crate::quantise::Scales;
use crate::quantise::weights::unit;

/// What may be quiet by itself.
#[derive(Clone, Copy)]
pub enum Part {
    /// It is as loud as its largest count, and silent if it is all zeros.
    Whole,
    /// Each run of values along one axis, such as a frame or a channel. It is as loud as any count is far
    /// from its first, and silent if it is constant.
    Lines { len: usize, stride: usize },
}

impl Part {
    /// The lines along each axis that has more than one value.
    pub fn axes(shape: &[usize]) -> impl Iterator<Item = Self> {
        let lines = |axis: usize| Self::Lines {
            len: shape[axis],
            stride: shape[axis + 1..].iter().product(),
        };
        (0..shape.len()).filter(|&axis| shape[axis] > 1).map(lines)
    }

    /// Where the values of each such part lie, among `size` in all.
    fn each(self, size: usize) -> impl Iterator<Item = impl Iterator<Item = usize> + Clone> {
        let (len, stride) = match self {
            Self::Whole => (size, 1),
            Self::Lines { len, stride } => (len, stride),
        };
        let firsts = (0..size).step_by(len * stride).flat_map(move |block| block..block + stride);
        firsts.map(move |first| (first..).step_by(stride).take(len))
    }
}

/// One input, with the centre and the unit of each of its values, or of those of a stream's frame.
#[derive(Clone)]
pub struct Input {
    pub port: usize,
    channels: Vec<[f64; 2]>,
}

impl Input {
    pub fn new(port: usize, operation: &Operation, scales: &Scales) -> Self {
        let channels = operation.results().map(|at| scales.at(operation.output.buffer, at));
        let channels = channels.map(|it| [f64::from(it.centre) * unit(it), unit(it)]);
        Self { port, channels: channels.collect() }
    }

    /// Its counts in a sample, before they are rounded.
    pub fn counts(&self, sample: &[Tensor]) -> impl Iterator<Item = f64> {
        let values = sample[self.port].to_floats().to_vec();
        let count = |(x, [centre, unit]): (f32, &[f64; 2])| (f64::from(x) - centre) / unit;
        values.into_iter().zip(self.channels.iter().cycle()).map(count)
    }

    /// How loud each part is in a sample, unless it is silent.
    pub fn sizes(&self, sample: &[Tensor], part: Part) -> Vec<Option<f64>> {
        let (values, counts) = (sample[self.port].to_floats(), Vec::from_iter(self.counts(sample)));
        let mut sizes = Vec::new();
        for mut places in part.each(values.len()) {
            let (value, count) = match (part, places.clone().next()) {
                (Part::Lines { .. }, Some(first)) => (values[first], counts[first]),
                _ => (0.0, 0.0),
            };
            let size = places.clone().map(|at| (counts[at] - count).abs()).fold(0.0, f64::max);
            sizes.push(places.any(|at| values[at] != value).then_some(size));
        }
        sizes
    }

    /// The sample, with every other part that is louder than `size` brought towards its centres until it
    /// is not, if there is such a part. The parts between keep the input as a whole loud.
    pub fn quieter(&self, sample: &[Tensor], part: Part, size: f64) -> Option<Vec<Tensor>> {
        let mut values = sample[self.port].to_floats().to_vec();
        let parts = part.each(values.len()).zip(self.sizes(sample, part));
        let louder =
            parts.filter_map(|(places, own)| Some((places, own.filter(|&own| own > size)?)));
        let mut chosen = louder.step_by(2).peekable();
        chosen.peek()?;
        for (places, own) in chosen {
            for at in places {
                let [centre, _] = self.channels[at % self.channels.len()];
                values[at] = (centre + (f64::from(values[at]) - centre) * size / own) as f32;
            }
        }
        let mut changed = sample.to_vec();
        changed[self.port] = Tensor::floats(&sample[self.port].shape, values);
        Some(changed)
    }
}
