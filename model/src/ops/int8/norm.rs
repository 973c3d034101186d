//! LayerNorm and RMSNorm over 16-bit integers.

use super::vector::{divide_rounding, saturate, shift_rounding};
use crate::Norm;

/// A norm over 16-bit integers, with one square root and three divisions for each vector.
///
/// With `d` the vector, less its mean for [`Norm::Layer`], the result is
/// `gains · 2^(15 − shift) · d / √(Σd² + epsilon) + biases`. For a float norm of `width` values, with
/// scales `input` and `output`, that makes:
///
/// | here | from the float norm's |
/// | --- | --- |
/// | `gains` | `gain · √width / output · 2^(shift − 15)` |
/// | `biases` | `bias / output` |
/// | `epsilon` | `epsilon · width / input²` |
///
/// The mean is kept to 1/256 of a unit, but is rounded to a whole one under the root. Beyond that, the
/// error is under half a unit plus `|gains| · 2^(15 − shift) · (2^−13 + √(Σd² + epsilon) / 2^30)`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Normaliser<'a> {
    norm: Norm,
    gains: &'a [i16],
    biases: &'a [i16],
    shift: u32,
    epsilon: u64,
}

impl<'a> Normaliser<'a> {
    /// The most values in a vector. With more, their sum could overflow.
    pub const MAX_WIDTH: usize = 1 << 15;

    /// A norm with a gain for each value of a vector, no biases and no epsilon. `shift` is below 31.
    pub const fn new(norm: Norm, gains: &'a [i16], shift: u32) -> Self {
        Self { norm, gains, biases: &[], shift, epsilon: 0 }
    }

    /// Adds these to the results. There is one for each gain.
    pub const fn with_biases(self, biases: &'a [i16]) -> Self {
        Self { biases, ..self }
    }

    /// Adds this to the sum of the squares.
    pub const fn with_epsilon(self, epsilon: u64) -> Self {
        Self { epsilon, ..self }
    }

    /// Normalises each whole vector of `vectors` in place. The results saturate.
    pub fn apply(&self, mut vectors: &mut [i16]) {
        while let Some(vector @ [_, ..]) = vectors.split_off_mut(..self.gains.len()) {
            self.apply_to_one(vector);
        }
    }

    fn apply_to_one(&self, vector: &mut [i16]) {
        let [centre, fraction] = if self.norm == Norm::Layer { mean(vector) } else { [0; 2] };
        let square = |&x: &i16| u64::from(i32::from(x).abs_diff(centre).wrapping_pow(2));
        let squares = vector.iter().map(square).fold(0, u64::wrapping_add);
        let inverse = inverse_root(squares.saturating_add(self.epsilon));
        // Rounding the mean would move every value the same way, which the next layer adds up.
        let mean = centre.wrapping_mul(inverse).wrapping_add(fraction.wrapping_mul(inverse >> 8));
        match self.biases.get(..vector.len()) {
            Some(biases) => self.scale(vector, [mean, inverse], biases.iter().copied()),
            None => self.scale(vector, [mean, inverse], (0..vector.len()).map(|_| 0)),
        }
    }

    // On its own, this loop has all the registers.
    #[inline(never)]
    fn scale(
        &self,
        vector: &mut [i16],
        [mean, inverse]: [i32; 2],
        biases: impl Iterator<Item = i16>,
    ) {
        // No centred value is larger than the root, so whatever wraps here, their sum is within 2³⁰.
        let offset = (1_i32 << 14).wrapping_sub(mean);
        let shift = self.shift.min(30);
        for ((x, &gain), bias) in vector.iter_mut().zip(self.gains).zip(biases) {
            let unit = i32::from(*x).wrapping_mul(inverse).wrapping_add(offset) >> 15;
            let scaled = shift_rounding(unit.wrapping_mul(gain.into()), shift);
            *x = saturate(scaled.wrapping_add(bias.into()));
        }
    }
}

/// The nearest whole number to the mean, and the 256ths that are left.
fn mean(vector: &[i16]) -> [i32; 2] {
    let sum = vector.iter().fold(0, |sum: i32, &x| sum.wrapping_add(x.into()));
    let whole = i32::from(divide_rounding(sum, vector.len()));
    let rest = sum.wrapping_sub(whole.wrapping_mul(vector.len() as i32));
    [whole, divide_rounding(rest << 8, vector.len()).into()]
}

/// `2³⁰ / √squares`, to about 15 bits, or 0 for 0.
fn inverse_root(mut squares: u64) -> i32 {
    let mut halvings = 16;
    while squares >> 32 != 0 {
        (squares, halvings) = (squares >> 2, halvings + 1);
    }
    let mut squares = squares as u32;
    while (1..1 << 30).contains(&squares) {
        (squares, halvings) = (squares << 2, halvings - 1);
    }
    let inverse = (1_u32 << 31).checked_div(root(squares)).unwrap_or(0);
    (inverse << 14).checked_shr(halvings - 1).unwrap_or(0) as i32
}

/// The square root, rounded down. The core library's takes a table of 512 bytes, and divides twice.
fn root(square: u32) -> u32 {
    (0..16).rev().fold(0, |root, bit| {
        let trial: u32 = root | 1 << bit;
        if trial.wrapping_mul(trial) <= square { trial } else { root }
    })
}
