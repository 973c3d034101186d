//! Makes samples quieter, in whole or in part.

use fastrand::Rng;

use super::candidates::is_signal;
use super::reading::{Reader, Reading};
use crate::compile::image::Guard;
use crate::graph::Tensor;
use crate::quantise::weights::unit;

/// There are as many trials as take about this many multiply-adds, within these limits.
const WORK: usize = 2_000_000_000;
const TRIALS: [usize; 2] = [96, 768];

/// A trial's signal loses up to this many bits.
const MOST_LOST: f32 = 16.0;

/// How many of the example's quietest samples are tried, for each operation.
const QUIETEST: usize = 8;

pub type Samples<'a> = Box<dyn Iterator<Item = Vec<Tensor>> + 'a>;

/// Samples of the `example`, each brought near to some kind of silence: to zeros, to a constant on each
/// channel, or to one of the quietest samples, whatever silence that may have.
pub fn with_pauses<'a>(reader: &'a Reader<'a>, example: &'a [Reading]) -> Samples<'a> {
    let count = (WORK / reader.floats.image.work().max(1)).clamp(TRIALS[0], TRIALS[1]);
    let (quietest, mut rng) = (quietest(example), Rng::with_seed(0));
    Box::new((0..count).map(move |turn| {
        let (loud, quiet) =
            (&example[rng.usize(..example.len())].sample, quietest[rng.usize(..quietest.len())]);
        let (gain, pause) = (gain(&mut rng), rng.fork());
        let input = |(loud, quiet): (&Tensor, &Tensor)| {
            if !is_signal(loud) || !is_signal(quiet) {
                return quiet.clone();
            }
            let (from, to) = (loud.to_floats(), quiet.to_floats());
            let pause = Pause::new(&loud.shape, pause.clone());
            let value = |at: usize| {
                let silence = match (turn % 3, pause.start_for(at)) {
                    (0, _) => to[at],
                    (1, Some(_)) => 0.0,
                    (_, Some(start)) => from[start],
                    (_, None) => from[at],
                };
                silence + gain * (from[at] - silence)
            };
            Tensor::floats(&loud.shape, (0..from.len()).map(value).collect())
        };
        loud.iter().zip(quiet).map(input).collect()
    }))
}

/// Samples of the `example`, each with one of the watched inputs brought near to its centres as a whole.
pub fn turned_down<'a>(reader: &'a Reader<'a>, example: &'a [Reading]) -> Samples<'a> {
    let mut rng = Rng::with_seed(0);
    let turns = reader.guards.iter().flat_map(|input| [input; TRIALS[0]]);
    Box::new(turns.map(move |Guard { view, silence, .. }| {
        let (mut sample, gain) =
            (example[rng.usize(..example.len())].sample.clone(), gain(&mut rng));
        let value = |(at, &x): (usize, &f32)| {
            let channel = reader.scales.at(view.buffer, at);
            let centre = (f64::from(channel.centre) * unit(channel)) as f32;
            centre + gain * (x - centre)
        };
        let input = &mut sample[silence.port as usize];
        *input = Tensor::floats(
            &input.shape,
            (view.offset..).zip(&*input.to_floats()).map(value).collect(),
        );
        sample
    }))
}

fn gain(rng: &mut Rng) -> f32 {
    (-MOST_LOST * rng.f32()).exp2()
}

/// For each operation, the samples that give it the most rows or values with few bits.
fn quietest(example: &[Reading]) -> Vec<&[Tensor]> {
    let mut quietest = Vec::new();
    for watched in 0..example[0].sizes.len() {
        let quietness = |reading: &Reading| {
            let each = reading.sizes[watched].iter().flat_map(|run| (0..).zip(&run.tally));
            each.map(|(bits, &count)| f64::from(count) * 0.25_f64.powi(bits)).sum::<f64>()
        };
        let mut all = Vec::from_iter(example.iter().map(|it| (quietness(it), &it.sample[..])));
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        quietest.extend(all.iter().take(QUIETEST).map(|&(_, sample)| sample));
    }
    quietest
}

/// Some neighbouring places along one axis of an input, such as a few frames or one channel.
struct Pause {
    size: usize,
    stride: usize,
    places: std::ops::Range<usize>,
}

impl Pause {
    fn new(shape: &[usize], mut rng: Rng) -> Self {
        let axes = Vec::from_iter((0..shape.len()).filter(|&axis| shape[axis] > 1));
        let (size, stride) = rng
            .choice(axes)
            .map_or((1, 1), |axis| (shape[axis], shape[axis + 1..].iter().product()));
        let len = (size >> rng.u32(..4)).max(1);
        let start = rng.usize(..=size - len);
        Self { size, stride, places: start..start + len }
    }

    /// If the value at `at` is in the pause, the one on its line with which the pause starts.
    fn start_for(&self, at: usize) -> Option<usize> {
        let place = at / self.stride % self.size;
        self.places.contains(&place).then(|| at - (place - self.places.start) * self.stride)
    }
}
