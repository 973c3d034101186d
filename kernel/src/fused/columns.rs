//! Scores with a column for each query, from queries that are transposed.

use core::ops::Range;

use super::plan::Plan;
use super::step::Layout;
use crate::backend::Write;
use crate::element::Element;
use crate::matrix::ALL;
use crate::tensor::RowSet;
use crate::{Backend, Matrix, MatrixMut};

pub struct ByColumns<'a, T> {
    /// Which keys it holds.
    pub span: Range<usize>,
    pub keys: Matrix<'a>,
    pub values: Values<'a, T>,
    /// Whether to divide the weights by their sums, as only a tile that has no other after or before
    /// it can.
    pub normalises: bool,
}

/// How a tile's values are read.
pub enum Values<'a, T> {
    /// As vectors, for an output with a row for each query.
    InPlace(Matrix<'a, T>),
    /// Likewise, from a copy.
    Copied(Matrix<'a>),
    /// One by one, for an output with a column for each query.
    Broadcast(Matrix<'a>),
}

impl<T> ByColumns<'_, T> {
    /// Some of the keys, counted from the first.
    #[inline(always)]
    pub fn part(&self, keys: Range<usize>) -> Self {
        Self {
            span: self.span.start + keys.start..self.span.start + keys.end,
            normalises: self.normalises,
            keys: self.keys.part(keys.clone(), ALL),
            values: match &self.values {
                Values::InPlace(values) => Values::InPlace(values.part(keys, ALL)),
                Values::Copied(values) => Values::Copied(values.part(keys, ALL)),
                Values::Broadcast(values) => Values::Broadcast(values.part(keys, ALL)),
            },
        }
    }
}

impl<T: Element> Layout<T> for ByColumns<'_, T> {
    #[inline(always)]
    fn span(&self) -> &Range<usize> {
        &self.span
    }

    #[inline(always)]
    fn scores<'s>(
        &self,
        plan: &Plan<'_, T>,
        (set, &queries): (&RowSet, &Matrix<'_>),
        room: &'s mut [f32],
    ) -> Option<MatrixMut<'s>> {
        let (backend, rows, cols) = (plan.backend, self.keys.rows(), queries.cols());
        let room = room.get_mut(..rows.checked_mul(cols)?)?;
        let dots = MatrixMut::new(room, rows, cols).ok()?;
        backend.tile_product(self.keys, queries, dots, Write::Set);
        plan.scaling.inspect(|&scaling| backend.rescale(room, scaling));

        let mut scores = MatrixMut::new(room, rows, cols).ok()?;
        if let Some(mask) = &plan.call.mask {
            mask.apply_to_columns(backend, *set, self.span.clone(), scores.reborrow());
        }
        // The heads of one query share its window, so a tile that they see is never cut by it.
        if !plan.window.allows_all(set.row, set.last_row(), &self.span) {
            let kept = plan.window.over(&self.span).diagonals(set.row);
            backend.keep_diagonals(scores.reborrow(), kept);
        }
        Some(scores)
    }

    #[inline(always)]
    fn max(backend: Backend, scores: Matrix<'_>, maxes: &mut [f32]) {
        backend.max_columns(scores, maxes);
    }

    #[inline(always)]
    fn exp(&self, plan: &Plan<'_, T>, mut scores: MatrixMut<'_>, maxes: &[f32], sums: &mut [f32]) {
        plan.backend.exp_columns(scores.reborrow(), maxes, plan.exp_scale, sums);
        if self.normalises {
            plan.backend.divide_columns(scores, sums);
        }
    }

    #[inline(always)]
    fn scale(&self, backend: Backend, output: MatrixMut<'_>, factors: &[f32]) {
        match self.values {
            Values::InPlace(_) | Values::Copied(_) => backend.scale_rows(output, factors),
            Values::Broadcast(_) => backend.scale_columns(output, factors),
        }
    }

    #[inline(always)]
    fn mix(&self, backend: Backend, weights: Matrix<'_>, output: MatrixMut<'_>, write: Write) {
        match self.values {
            Values::InPlace(values) => backend.mix(weights, values, output, write),
            Values::Copied(values) => backend.mix(weights, values, output, write),
            Values::Broadcast(values) => backend.mix(values, weights, output, write),
        }
    }
}
