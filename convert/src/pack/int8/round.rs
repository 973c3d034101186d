//! Rounds one linear layer or norm to integers.

use attnscope_model::int8::Scale;

use super::extent::Extent;

/// A 16-bit stage has room for this many times the largest value that calibration saw.
const HEADROOM: f64 = 2.0;

/// Fewer texts than this say too little about any one channel.
const ENOUGH: usize = 16;

/// How much further than in this many samples the values of an 8-bit stage may be expected to reach.
fn margin(samples: usize) -> f64 {
    1.0 + 8.0 / samples.max(ENOUGH) as f64
}

/// The scale of a 16-bit stage whose values reached `peak`.
pub(super) fn wide_scale(peak: f64) -> Scale {
    scale_of(HEADROOM * peak / f64::from(i16::MAX))
}

/// The scale of 8-bit queries, keys or values that reached `peak` in some `samples`.
pub(super) fn byte_scale(peak: f64, samples: usize) -> Scale {
    scale_of(margin(samples) * peak / f64::from(i8::MAX))
}

/// A stage that was all zeros takes a scale that suits ordinary values.
fn scale_of(size: f64) -> Scale {
    Scale::at_least(if size > 0.0 { size as f32 } else { 1.0 / 4096.0 })
}

pub(super) fn size(scale: Scale) -> f64 {
    scale.get().into()
}

/// How the channels of a layer's input share 8 bits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sharing {
    /// Each has the geometric mean of its own range and the widest. A few wide channels then cost
    /// neither the inputs nor the weights all of their bits, and narrow ones have room to spare.
    Balanced,
    /// All have the widest, which leaves the weights as they are, for a table that shares them.
    Even,
}

/// The way from a 16-bit stage to the 8-bit input of a linear layer.
pub(super) struct Narrowing {
    /// As [`narrow`](crate::int8::narrow) takes them.
    pub ranges: Vec<[i16; 2]>,
    inputs: Vec<Input>,
}

/// One channel, in the float model's units.
#[derive(Clone, Copy)]
struct Input {
    /// What an 8-bit 0 stands for.
    centre: f64,
    scale: f64,
    mean: f64,
}

impl Narrowing {
    /// `extent` is that of some `samples`, and `scale` gives the 16-bit scale of each channel.
    pub fn new(
        extent: &Extent,
        samples: usize,
        scale: impl Fn(usize) -> Scale,
        sharing: Sharing,
    ) -> Self {
        let widest = extent.channels.iter().map(|channel| channel.reach()).fold(0.0, f64::max);
        // Vectors that hardly vary still come with the rounding errors of the layers before.
        let typical = extent.means().map(f64::abs).sum::<f64>() / extent.channels.len() as f64;
        let (widest, margin) = (widest.max(typical / 4.0), margin(samples));
        let (mut ranges, mut inputs) = (Vec::new(), Vec::new());
        for (at, (channel, mean)) in extent.channels.iter().zip(extent.means()).enumerate() {
            let (middle, reach) = match sharing {
                _ if samples < ENOUGH => (0.0, extent.peak()),
                Sharing::Even => (channel.middle(), widest),
                Sharing::Balanced => {
                    (channel.middle(), (channel.reach().max(widest / 16.0) * widest).sqrt())
                }
            };
            let wide = size(scale(at));
            let reach = if reach > 0.0 { margin * reach / wide } else { i16::MAX.into() };
            let [centre, gain] =
                [(middle / wide).round() as i16, ((127.0 * 32768.0 / reach) as i16).max(1)];
            ranges.push([centre, gain]);
            let (centre, scale) = (f64::from(centre) * wide, wide * 32768.0 / f64::from(gain));
            inputs.push(Input { centre, scale, mean });
        }
        Self { ranges, inputs }
    }
}

/// A linear layer in integers.
#[derive(Default)]
pub(super) struct Rounded {
    pub weights: Vec<i8>,
    pub biases: Vec<i32>,
    /// From each output's sum to its result.
    pub factors: Vec<f64>,
}

/// Rounds `[outputs, inputs]` weights whose results are at the scale `output`. A convolution's inputs
/// are the narrowing's several times over.
///
/// Each bias takes up what the rounding of its row does to the mean input, so that the error which
/// is left has a mean of zero.
pub(super) fn linear(
    weights: &[f32],
    biases: Option<&[f32]>,
    inputs: usize,
    narrowing: &Narrowing,
    output: f64,
) -> Rounded {
    let mut rounded = Rounded::default();
    let coarsest = narrowing.inputs.iter().map(|input| input.scale).fold(0.0, f64::max);
    for (at, row) in weights.chunks_exact(inputs).enumerate() {
        let terms = || row.iter().map(|&w| f64::from(w)).zip(narrowing.inputs.iter().cycle());
        let scaled = Vec::from_iter(terms().map(|(w, input)| w * (input.scale / coarsest)));
        let bias = biases.map_or(0.0, |biases| biases[at].into());
        let at_mean = bias + terms().map(|(w, input)| w * input.mean).sum::<f64>();
        // A row of next to nothing must still leave its bias room in 32 bits.
        let least = (at_mean.abs() / f64::from(1 << 29)).max(output / f64::from(1 << 20));
        let unit = row_scale(&scaled).max(least / coarsest);
        let row = Vec::from_iter(bytes(&scaled, unit));
        let mean_sum: f64 = (row.iter().zip(narrowing.inputs.iter().cycle()))
            .map(|(&w, input)| f64::from(w) * (input.mean - input.centre) / input.scale)
            .sum();
        rounded.weights.extend(row);
        rounded.biases.push((at_mean / (unit * coarsest) - mean_sum).round() as i32);
        rounded.factors.push(unit * coarsest / output);
    }
    rounded
}

/// Rounds a table with a scale for each row, whose values are wanted at the scale `output`.
pub(super) fn table(values: &[f32], width: usize, output: f64) -> Rounded {
    let mut rounded = Rounded::default();
    for row in values.chunks_exact(width) {
        let row = Vec::from_iter(row.iter().map(|&value| f64::from(value)));
        let unit = row_scale(&row).max(output / f64::from(1 << 20));
        rounded.weights.extend(bytes(&row, unit));
        rounded.factors.push(unit / output);
    }
    rounded
}

fn row_scale(row: &[f64]) -> f64 {
    row.iter().map(|value| value.abs()).fold(0.0, f64::max) / f64::from(i8::MAX)
}

fn bytes(row: &[f64], unit: f64) -> impl Iterator<Item = i8> {
    row.iter().map(move |value| (value / unit).round() as i8)
}

/// The gains and the shift of a [`Normaliser`](crate::int8::Normaliser) with results in `output`.
pub(super) fn gains(gains: &[f32], output: Scale) -> (Vec<i16>, u32) {
    let factor = (gains.len() as f64).sqrt() / size(output) / 32768.0;
    let largest = gains.iter().map(|&gain| f64::from(gain).abs()).fold(0.0, f64::max) * factor;
    let fits = |shift: &u32| largest * f64::from(1 << shift) <= i16::MAX.into();
    let shift = (0..31).rfind(fits).unwrap_or(0);
    let round = |&gain: &f32| (f64::from(gain) * factor * f64::from(1 << shift)).round() as i16;
    (gains.iter().map(round).collect(), shift)
}
