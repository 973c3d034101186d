//! LayerNorm and RMSNorm over 16-bit integers.

use attnscope_kernel::internal::passes::{self, Scaling};

use super::vector::divide_rounding;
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
            self.apply_to_one(vector, 0);
        }
    }

    /// Gives whether the vector varies, but with less than `floor` under the root. Its rounding would
    /// then be a large share of the result.
    pub(crate) fn apply_to_one(&self, vector: &mut [i16], floor: u32) -> bool {
        let (sum, squares) = passes::moments(vector);
        let (len, is_centred) = (vector.len(), self.norm == Norm::Layer);
        let mean = |sum: i32| if is_centred { i32::from(divide_rounding(sum, len)) } else { 0 };
        let centre = mean(sum);
        let rest = sum.wrapping_sub(centre.wrapping_mul(len as i32));
        // What the squares about 0 have beyond those about the centre.
        let excess = i64::from(centre) * i64::from(sum.wrapping_add(rest));
        let squares = squares.wrapping_sub(excess.cast_unsigned());
        let whole = squares.saturating_add(self.epsilon);
        let (inverse, is_faint) = (inverse_root(whole), whole < floor.into() && squares != 0);
        // Rounding the mean would move every value the same way, which the next layer adds up.
        let fraction = mean(rest << 8).wrapping_mul(inverse >> 8);
        // No centred value is larger than the root, so whatever wraps here, their sum is within 2³⁰.
        let offset =
            (1_i32 << 14).wrapping_sub(centre.wrapping_mul(inverse)).wrapping_sub(fraction);
        let scaling = Scaling { inverse, offset, shift: self.shift.min(30) };
        passes::normalise(vector, self.gains, self.biases, &scaling);
        is_faint
    }
}

/// `2³⁰ / √squares`, to about 15 bits, or 0 for 0.
fn inverse_root(mut squares: u64) -> i32 {
    let mut halvings = 16;
    while squares >> 32 != 0 {
        (squares, halvings) = (squares >> 2, halvings + 1);
    }
    let mut squares @ 1.. = squares as u32 else { return 0 };
    while squares < 1 << 30 {
        (squares, halvings) = (squares << 2, halvings - 1);
    }
    let inverse = (1_u32 << 31).checked_div(passes::root(squares)).unwrap_or(0);
    (inverse << 14).checked_shr(halvings - 1).unwrap_or(0) as i32
}
