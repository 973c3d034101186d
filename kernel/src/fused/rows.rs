//! Scores with a row for each query, and a strip that reads keys and values where they lie.

use core::ops::Range;

use super::plan::{Plan, Tile};
use super::step::{Layout, Strip, step};
use crate::backend::tile::{KEYS, PADDING, STRIP};
use crate::backend::{Write, float};
use crate::element::Element;
use crate::mask::hide_outside;
use crate::maxes::NO_SCORE_YET;
use crate::tensor::RowSet;
use crate::{Backend, Matrix, MatrixMut, TensorMut};

/// Computes the output of at most a strip of queries.
#[inline(never)]
pub fn attend<T: Element>(
    plan: &Plan<'_, T>,
    &set: &RowSet,
    output: &mut TensorMut<'_>,
    scores: &mut [f32],
) {
    let (Some(queries), Some(output)) = (plan.call.queries.matrix(set), output.matrix(set)) else {
        return;
    };
    let (maxes, sums) = (&mut [NO_SCORE_YET; STRIP], &mut [0.0; STRIP]);
    let mut strip = Strip { set, queries, output, maxes, sums };
    // Fewer rows than a strip leave room for longer tiles.
    let tile_len = KEYS * STRIP.checked_div(set.len).unwrap_or(1);
    let mut rest = plan.visible(set);
    while let Some(Tile { span, keys, values }) = plan.next_tile(set, &mut rest, tile_len) {
        step(plan, &mut strip, &ByRows { span, keys: Keys::InPlace(keys), values }, scores);
    }
    normalise(plan.backend, &mut strip.output, strip.sums);
}

/// Divides each row by its sum. A row that saw no key becomes zeros.
#[cfg_attr(helium, inline(always))]
#[cfg_attr(not(helium), inline(never))]
pub fn normalise(backend: Backend, output: &mut MatrixMut<'_>, sums: &mut [f32]) {
    let len = sums.len().min(output.rows());
    for (row, sum) in sums.get_mut(..len).unwrap_or_default().iter_mut().enumerate() {
        if sum.to_bits() == 0 {
            core::hint::cold_path();
            output.row(row).fill(0.0);
        } else {
            *sum = float::divide(1.0, *sum);
        }
    }
    backend.scale_rows(output.reborrow(), sums);
}

pub struct ByRows<'a, T> {
    /// Which keys it holds.
    pub span: Range<usize>,
    pub keys: Keys<'a, T>,
    pub values: Matrix<'a, T>,
}

/// How a tile's keys are read.
pub enum Keys<'a, T> {
    InPlace(Matrix<'a, T>),
    /// Widened, transposed and padded.
    #[cfg(helium)]
    Transposed(Matrix<'a>),
}

/// The padding of a row of scores is masked like any hidden key.
#[inline(always)]
pub const fn padded(keys: usize) -> usize {
    keys.wrapping_add(PADDING - 1) / PADDING * PADDING
}

impl<T: Element> Layout<T> for ByRows<'_, T> {
    #[inline(always)]
    fn span(&self) -> &Range<usize> {
        &self.span
    }

    #[inline(always)]
    fn scores<'s>(
        &self,
        plan: &Plan<'_, T>,
        (set, queries): (&RowSet, &Matrix<'_>),
        room: &'s mut [f32],
    ) -> Option<MatrixMut<'s>> {
        let keys = &self.span;
        let len = keys.end.wrapping_sub(keys.start);
        let width = padded(len);
        let mut scores = MatrixMut::strided(room, set.len, width, width).ok()?;
        match self.keys {
            Keys::InPlace(keys) => plan.backend.dots(*queries, keys, scores.reborrow(), Write::Set),
            #[cfg(helium)]
            Keys::Transposed(keys) => {
                plan.backend.product(*queries, keys, scores.reborrow(), Write::Set)
            }
        }
        if plan.call.mask.is_some() || plan.scaling.is_some() {
            scale_and_mask(plan, set, keys, &mut scores);
        }
        if len != width || !plan.window.allows_all(set.row, set.last_row(), keys) {
            hide_outside_window(plan, set, keys, &mut scores);
        }
        Some(scores)
    }

    #[inline(always)]
    fn max(backend: Backend, scores: Matrix<'_>, maxes: &mut [f32]) {
        backend.max_rows(scores, maxes);
    }

    #[inline(always)]
    fn exp(&self, plan: &Plan<'_, T>, scores: MatrixMut<'_>, maxes: &[f32], sums: &mut [f32]) {
        plan.backend.exp_rows(scores, maxes, plan.exp_scale, sums);
    }

    #[inline(always)]
    fn scale(&self, backend: Backend, output: MatrixMut<'_>, factors: &[f32]) {
        backend.scale_rows(output, factors);
    }

    #[inline(always)]
    fn mix(&self, backend: Backend, weights: Matrix<'_>, output: MatrixMut<'_>, write: Write) {
        #[cfg(portable)]
        if weights.rows() == 1 {
            backend.row_product(weights.row(0), self.values, { output }.row(0), write);
        } else {
            backend.tile_product(weights, self.values, output, write);
        }
        #[cfg(not(portable))]
        backend.product(weights, self.values, output, write);
    }
}

#[inline(never)]
fn scale_and_mask<T: Element>(
    plan: &Plan<'_, T>,
    set: &RowSet,
    keys: &Range<usize>,
    scores: &mut MatrixMut<'_>,
) {
    let mask = plan.call.mask.as_ref();
    for row in 0..set.len {
        let scores = scores.row(row).get_mut(..keys.len()).unwrap_or_default();
        plan.scaling.inspect(|&scaling| plan.backend.rescale(scores, scaling));
        mask.inspect(|mask| mask.apply(plan.backend, set.at(row), keys.clone(), scores));
    }
}

#[inline(never)]
fn hide_outside_window<T: Element>(
    plan: &Plan<'_, T>,
    set: &RowSet,
    keys: &Range<usize>,
    scores: &mut MatrixMut<'_>,
) {
    let window = plan.window.over(keys);
    for row in 0..set.len {
        hide_outside(scores.row(row), window.allowed(set.at(row).1));
    }
}
