//! How far outputs are from others. Errors count against how much the outputs vary, since a constant
//! offset is the same in every design and would make any error look small.

use safetensors::Dtype;

/// Outputs count as varying by at least this share of the last layer's gain. The rounding inside a
/// network follows that gain, even in an example of one window, or of windows that are much alike.
const LEAST_VARIATION: f64 = 0.1;

/// The error that rounding inside a network can give, whatever the size of its outputs.
const INNER_ROUNDING: f64 = 1e-6;

/// What a design's errors on an example are measured against.
#[derive(Clone, Copy, Debug)]
pub(super) struct Yardstick {
    /// The largest error at which a design counts as reproducing the example.
    pub tolerance: f64,
    /// The RMS of `y` about each output's mean.
    pub variation: f64,
    /// The RMS of `y` about zero.
    pub size: f64,
    /// The distance between neighbouring values of `y`'s type, as a share of their size.
    step: f64,
    /// The share of its size by which rounding may move a value of `y`.
    rounding: f64,
}

impl Yardstick {
    /// For `y` in rows of `outputs`, which was saved as `dtype`.
    pub fn new(y: &[f32], outputs: usize, dtype: Option<Dtype>) -> Self {
        // A network that ran in 16 bits rounded every step, and not only its outputs.
        let (tolerance, step, steps) = match dtype {
            Some(Dtype::F16) => (3e-3, 2_f64.powi(-10), 2.0),
            Some(Dtype::BF16) => (2e-2, 2_f64.powi(-7), 2.0),
            _ => (5e-5, f32::EPSILON.into(), 4.0),
        };
        let (variation, size) = (variation(y, outputs), rms(y));
        Yardstick { tolerance, variation, size, step, rounding: steps * step }
    }

    /// The same, for a network whose last layer gives outputs of size `gain` for inputs of size 1.
    pub fn with_gain(self, gain: f64) -> Self {
        Yardstick { variation: self.variation.max(LEAST_VARIATION * gain.min(self.size)), ..self }
    }

    /// The mean square of the errors. Each is a share of the variation, widened by just enough that
    /// the rounding of its own value is within the tolerance.
    pub fn square_error(&self, found: &[f32], wanted: &[f32]) -> f64 {
        let square = |(&found, &wanted): (&f32, &f32)| {
            (f64::from(found - wanted) / self.unit(wanted.into())).powi(2)
        };
        let mean = found.iter().zip(wanted).map(square).sum::<f64>() / wanted.len() as f64;
        if mean.is_nan() { f64::INFINITY } else { mean }
    }

    /// The error below which luck, and not a better design, may make one error less than another.
    pub fn resolution(&self) -> f64 {
        INNER_ROUNDING.max(self.step * self.size / self.unit(self.size))
    }

    /// The error that passes for rounding of `y`, as a share of the variation.
    pub fn hidden(&self) -> f64 {
        self.rounding * self.size / self.variation
    }

    /// About what share of the variation alone an `error` is.
    pub fn unwidened(&self, error: f64) -> f64 {
        error * self.unit(self.size) / self.variation
    }

    fn unit(&self, value: f64) -> f64 {
        let widening = value * self.rounding / self.tolerance;
        (self.variation.powi(2) + widening.powi(2)).sqrt().max(f64::MIN_POSITIVE)
    }
}

/// The root of the mean of the squares of `values`.
pub(super) fn rms(values: &[f32]) -> f64 {
    (values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>() / values.len() as f64).sqrt()
}

/// The RMS of the differences.
pub(super) fn distance(found: &[f32], wanted: &[f32]) -> f64 {
    let distance = rms(&Vec::from_iter(found.iter().zip(wanted).map(|(a, b)| a - b)));
    if distance.is_nan() { f64::INFINITY } else { distance }
}

/// The RMS of rows of `outputs` values about the mean of each column.
pub(super) fn variation(values: &[f32], outputs: usize) -> f64 {
    let squares = |output: usize| {
        let column = values.iter().skip(output).step_by(outputs).map(|&value| f64::from(value));
        let mean = column.clone().sum::<f64>() / column.len() as f64;
        column.map(|value| (value - mean).powi(2)).sum::<f64>()
    };
    ((0..outputs).map(squares).sum::<f64>() / values.len() as f64).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variation_leaves_out_the_offset_of_each_output() {
        assert_eq!(variation(&[1001.0, -7.0, 999.0, -9.0], 2), 1.0);
        assert_eq!(variation(&[1001.0, -7.0], 2), 0.0);
    }

    #[test]
    fn the_rounding_of_a_large_output_excuses_no_error_in_a_small_one() {
        let y = [100_001.0, 1.0, 99_999.0, -1.0];
        let yardstick = Yardstick::new(&y, 2, None);
        let fits =
            |found: [f32; 4]| yardstick.square_error(&found, &y).sqrt() <= yardstick.tolerance;
        assert!(fits([100_001.01, 1.0, 99_999.0, -1.0]));
        assert!(!fits([100_001.0, 1.01, 99_999.0, -1.0]));
        assert!(!fits([100_002.0, 1.0, 99_999.0, -1.0]));
    }
}
