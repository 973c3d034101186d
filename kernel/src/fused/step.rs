//! One step of the online softmax: what a strip of queries takes from a tile of keys.

use core::ops::Range;

use super::plan::Plan;
use crate::backend::{Write, float};
use crate::element::Element;
use crate::maxes::cap_infinities;
use crate::tensor::RowSet;
use crate::{Backend, Matrix, MatrixMut};

/// Up to `N` queries, and what they have gathered from the tiles so far.
pub struct Strip<'a, 'o, const N: usize> {
    pub set: RowSet,
    /// The queries and their output lie as the [`Layout`] wants them.
    pub queries: Matrix<'a>,
    pub output: MatrixMut<'o>,
    /// For each query, the largest score so far.
    pub maxes: &'a mut [f32; N],
    /// For each query, the sum so far of `exp(score − max)`.
    pub sums: &'a mut [f32; N],
}

/// A tile, laid out for the micro-kernels that work on its scores.
pub trait Layout<T: Element> {
    /// Which keys it holds.
    fn span(&self) -> &Range<usize>;

    /// Puts the queries' scores in `room`: scaled as the plan says, and masked.
    fn scores<'s>(
        &self,
        plan: &Plan<'_, T>,
        queries: (&RowSet, &Matrix<'_>),
        room: &'s mut [f32],
    ) -> Option<MatrixMut<'s>>;

    /// Raises each query's max.
    fn max(backend: Backend, scores: Matrix<'_>, maxes: &mut [f32]);

    /// Turns scores into unnormalised weights, and adds them to each query's sum.
    fn exp(&self, plan: &Plan<'_, T>, scores: MatrixMut<'_>, maxes: &[f32], sums: &mut [f32]);

    /// Multiplies each query's output by its factor.
    fn scale(&self, backend: Backend, output: MatrixMut<'_>, factors: &[f32]);

    /// Mixes the values into each query's output.
    fn mix(&self, backend: Backend, weights: Matrix<'_>, output: MatrixMut<'_>, write: Write);
}

/// Adds a tile's share to a strip's output.
#[inline(never)]
pub fn step<T: Element, L: Layout<T>, const N: usize>(
    plan: &Plan<'_, T>,
    strip: &mut Strip<'_, '_, N>,
    tile: &L,
    room: &mut [f32],
) {
    if plan.call.mask.is_some() && plan.mask_hides(&strip.set, tile.span()) {
        return;
    }
    let Some(mut scores) = tile.scores(plan, (&strip.set, &strip.queries), room) else { return };

    let has_begun = has_begun(strip.sums);
    let mut old_maxes = if has_begun { Some(*strip.maxes) } else { None };
    L::max(plan.backend, scores.view(), strip.maxes);
    cap_infinities(&mut scores, strip.maxes);
    if let Some(old_maxes) = &mut old_maxes {
        fade(plan, strip, tile, old_maxes);
    }
    tile.exp(plan, scores.reborrow(), strip.maxes, strip.sums);

    let write = if has_begun { Write::Add } else { Write::Set };
    tile.mix(plan.backend, scores.view(), strip.output.reborrow(), write);
}

/// Whether the queries have an output to add to. The largest score adds 1 to a sum, so sums of 0
/// mean that no key was seen yet.
#[inline(always)]
pub fn has_begun(sums: &[f32]) -> bool {
    sums.iter().fold(0, |bits, sum| bits | sum.to_bits()) != 0
}

/// Scales down what each query has gathered, by as much as its max has risen.
#[inline(never)]
fn fade<T: Element, L: Layout<T>, const N: usize>(
    plan: &Plan<'_, T>,
    strip: &mut Strip<'_, '_, N>,
    tile: &L,
    old_maxes: &mut [f32; N],
) {
    if float::differ(old_maxes, strip.maxes) {
        let fades = old_maxes;
        fades
            .iter_mut()
            .zip(&*strip.maxes)
            .for_each(|(fade, &new)| *fade = float::subtract(*fade, new));
        let exponents = MatrixMut::from_row(fades);
        plan.backend.exp_rows(exponents, &[0.0], plan.exp_scale, &mut [0.0]);
        tile.scale(plan.backend, strip.output.reborrow(), fades);
        strip
            .sums
            .iter_mut()
            .zip(fades)
            .for_each(|(sum, fade)| *sum = float::multiply(*sum, *fade));
    }
}
