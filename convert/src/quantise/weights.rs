//! Rounds a layer's weights to 8 bits, with a scale for each output.

use attnscope_kernel::int8::Multiplier;
use attnscope_model::internal::format::Channel;

/// One input of a layer.
#[derive(Clone, Copy)]
pub struct Input {
    pub channel: Channel,
    pub mean: f64,
}

/// A layer as the kernel takes it.
#[derive(Default)]
pub struct Rounded {
    pub weights: Vec<i8>,
    pub biases: Vec<i32>,
    pub multipliers: Vec<Multiplier>,
}

pub fn unit(channel: Channel) -> f64 {
    2_f64.powi(channel.exponent)
}

impl Rounded {
    /// Adds one output, and gives what the rounding left of its weights.
    ///
    /// Rounding the weights shifts the output a little on average, so the bias is corrected to cancel
    /// that shift. A remainder that is rounded in turn needs no correction.
    pub fn add(
        &mut self,
        weights: &[f64],
        bias: f64,
        inputs: &[Input],
        output: Channel,
        is_corrected: bool,
    ) -> Vec<f64> {
        let terms = || weights.iter().zip(inputs);
        let centre = |input: &Input| f64::from(input.channel.centre) * unit(input.channel);
        // The integers are measured from their centres, and so is the result.
        let bias = bias + terms().map(|(weight, input)| weight * centre(input)).sum::<f64>()
            - f64::from(output.centre) * unit(output);
        let largest =
            terms().map(|(weight, input)| (weight * unit(input.channel)).abs()).fold(0.0, f64::max);
        // A row of next to nothing must still leave its bias room in 32 bits.
        let scale = (largest / f64::from(i8::MAX))
            .max(bias.abs() / f64::from(1 << 28))
            .max(unit(output) / 2_f64.powi(40));
        let (mut remainders, mut shift) = (Vec::new(), 0.0);
        for (weight, input) in terms() {
            let byte = (weight * unit(input.channel) / scale).round() as i8;
            let remainder = weight - f64::from(byte) * scale / unit(input.channel);
            self.weights.push(byte);
            remainders.push(remainder);
            shift += if is_corrected { remainder * (input.mean - centre(input)) } else { 0.0 };
        }
        self.biases.push(((bias + shift) / scale).round() as i32);
        self.multipliers.push(multiplier(scale / unit(output)));
        remainders
    }
}

pub fn multiplier(value: f64) -> Multiplier {
    Multiplier::new(value.min(1e30) as f32).unwrap_or(Multiplier::ZERO)
}

/// The gains and the shift of a normaliser whose results count `unit`.
pub fn gains(gains: &[f32], unit: f64) -> (Vec<i16>, u32) {
    let factor = (gains.len() as f64).sqrt() / unit / 32768.0;
    let largest = gains.iter().map(|&gain| f64::from(gain).abs()).fold(0.0, f64::max) * factor;
    let fits = |shift: &u32| largest * f64::from(1 << shift) <= i16::MAX.into();
    let shift = (0..31).rfind(fits).unwrap_or(0);
    let round = |&gain: &f32| (f64::from(gain) * factor * f64::from(1 << shift)).round() as i16;
    (gains.iter().map(round).collect(), shift)
}
