//! The largest score of each row, which every softmax subtracts.

use crate::MatrixMut;

/// Where a running maximum starts. It is finite, so that `−∞ − max` is −∞ rather than NaN.
pub const NO_SCORE_YET: f32 = f32::MIN;

/// Follows a search for maxes. A score of +∞ becomes `f32::MAX`, because `∞ − ∞` is NaN.
#[inline(always)]
pub fn cap_infinities<const N: usize>(scores: &mut MatrixMut<'_>, maxes: &mut [f32; N]) {
    #[cold]
    #[inline(never)]
    fn cap(scores: &mut MatrixMut<'_>, maxes: &mut [f32]) {
        let cap_each = |all: &mut [f32]| {
            all.iter_mut().filter(|x| **x == f32::INFINITY).for_each(|x| *x = f32::MAX);
        };
        cap_each(maxes);
        (0..scores.rows()).for_each(|row| cap_each(scores.row(row)));
    }

    let is_infinite = |max: &f32| max.to_bits() == f32::INFINITY.to_bits();
    // A search that never stops early is one that the compiler can vectorise.
    let found = match cfg!(portable) {
        true => maxes.iter().fold(false, |found, max| found | is_infinite(max)),
        false => maxes.iter().any(is_infinite),
    };
    if found {
        cap(scores, maxes);
    }
}
