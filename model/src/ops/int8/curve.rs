//! Any activation over 16-bit integers, from a table.

use super::scale::Scale;
use super::vector::shift_rounding;

/// A function of a 16-bit integer, as straight lines between 257 evenly spaced points.
///
/// One table serves GELU, SiLU or ReLU, and changes the scale on the way. The error is under one
/// unit of the output plus `(256 · input)² / 8` times the function's largest second derivative:
/// 0.0016 for a GELU whose inputs reach ±16. ReLU's corner is one of the points.
///
/// ```
/// use attnscope_model::int8::{Curve, Scale};
///
/// let scale = Scale::at_least(1.0 / 2048.0);
/// let table = Curve::tabulate(|x| x.max(0.0), scale, scale);
/// let mut values = [-300, 0, 300];
/// Curve::new(&table).apply(&mut values);
/// assert_eq!(values, [0, 0, 300]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Curve<'a>(&'a [i16; Curve::POINTS]);

impl<'a> Curve<'a> {
    /// The length of a table. Point `i` is the result for `256 · i − 32768`.
    pub const POINTS: usize = 257;

    /// The curve through these points.
    pub const fn new(table: &'a [i16; Curve::POINTS]) -> Self {
        Self(table)
    }

    /// The table of `function`, for inputs and outputs at these scales. This computes in floats, so
    /// call it on a PC or in a `build.rs`.
    pub fn tabulate(
        mut function: impl FnMut(f32) -> f32,
        input: Scale,
        output: Scale,
    ) -> [i16; Curve::POINTS] {
        let point = |at: usize| (at as f32 * 256.0 - 32768.0) * input.get();
        core::array::from_fn(|at| output.to_integer(function(point(at))))
    }

    /// Applies the function in place.
    pub fn apply(&self, values: &mut [i16]) {
        for x in values {
            let [along, segment] = (x.cast_unsigned() ^ 0x8000).to_le_bytes();
            if let Some(&[from, to, ..]) = self.0.get(usize::from(segment)..) {
                let (from, to) = (i32::from(from), i32::from(to));
                *x = (from + shift_rounding((to - from) * i32::from(along), 8)) as i16;
            }
        }
    }
}
