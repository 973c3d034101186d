//! Those passes that are faster in assembly on a core with the DSP instructions. `passes.rs` says what
//! each does. The compiler unrolls their loops, and then runs out of registers.

use super::pass_operands::{Normalising, Scaling, Strip, Window};

/// A sum, with a factor for each side.
#[inline(always)]
pub fn add_scaled(to: &mut [i16], from: &[i16], [left, right]: [i16; 2], shift: u32) {
    let terms = [shift.cast_signed(), left.into(), right.into()];
    // SAFETY: both have that many values.
    unsafe { add_pairs(to.as_mut_ptr(), from.as_ptr(), to.len().min(from.len()), &terms) }
}

/// A norm's gains and biases.
#[inline(always)]
pub fn normalise(values: &mut [i16], gains: &[i16], biases: &[i16], scaling: &Scaling) {
    // SAFETY: the operands are checked.
    unsafe { scale_all(&Normalising::new(values, gains, biases, scaling)) }
}

/// The extremes of a strip's first two columns, if it has two.
#[inline(always)]
pub fn extremes<O>(strip: &Strip<'_, O>) -> Option<[[i32; 2]; 2]> {
    // SAFETY: the strip has two columns in each of its rows, of which it has at least one.
    let words = (strip.cols >= 2)
        .then(|| unsafe { find_extremes(strip.from, strip.from_step, strip.rows) })?;
    let halves = |word: i32| [i32::from(word as i16), word >> 16];
    Some([halves(words as i32), halves((words >> 32) as i32)])
}

routines! {
    /// The window must have four channels from `first` on.
    pub fn sum_four_channels(window: &Window<'_>, first: usize) = ["dsp/passes/taps.s"];
    fn add_pairs(to: *mut i16, from: *const i16, len: usize, terms: &[i32; 3]) = ["dsp/passes/each.s", "dsp/passes/add.s"];
    fn scale_all(operands: &Normalising) = ["dsp/passes/each.s", "dsp/passes/normalise.s"];
    fn find_extremes(from: *const i16, step: usize, rows: usize) -> u64 = ["dsp/passes/extremes.s"];
}
