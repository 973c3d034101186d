//! The operands of an attention call, and which of its keys each query may see.

use core::ops::Range;

use super::bias::Bias;
use super::exp::HIDDEN;
use super::input::{IfWide, Input};
use super::lanes::Lanes;
use super::limits::MAX_WIDE_KEY_DIM;
use super::multiplier::Multiplier;
use super::options::Options;
use crate::Tensor;
use crate::mask::entries;
use crate::tensor::RowSet;
use crate::window::Window;

/// Operands whose shapes agree, and are within the limits.
///
/// Keys count from the oldest, and *rows* from the start of their tensor. The two differ once a
/// ring has wrapped. Integer sums are the same in any order, so tiles simply follow the rows.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a, Q: Input = i8, B = IfWide<Q, Bias<'a>>> {
    pub queries: Tensor<'a, Q>,
    pub keys: Tensor<'a, i8>,
    pub values: Tensor<'a, i8>,
    pub mask: Option<Tensor<'a, bool>>,
    /// Its type is a parameter only so that a call stays covariant in its lifetime.
    pub bias: B,
    pub options: Options,
    /// The number of query heads that share a key-value head.
    pub group: usize,
    /// The row that holds key 0.
    pub oldest: usize,
}

impl<Q: Input> Call<'_, Q> {
    #[inline]
    pub fn window(&self) -> Window {
        self.options.reach.window(self.queries.shape().rows, self.keys.shape().rows)
    }

    /// The number of keys from the oldest to the last row.
    #[inline(always)]
    pub const fn before_seam(&self) -> usize {
        self.keys.shape().rows - self.oldest
    }

    /// The shortest run of rows that holds all of `keys`.
    #[inline(always)]
    pub const fn rows_of(&self, keys: &Range<usize>) -> Range<usize> {
        let seam = self.before_seam();
        if keys.end <= seam {
            keys.start + self.oldest..keys.end + self.oldest
        } else if keys.start >= seam {
            keys.start - seam..keys.end - seam
        } else {
            0..self.keys.shape().rows
        }
    }

    /// What one unit of a score is worth, after [`adjust`](Self::adjust).
    #[inline(always)]
    pub fn score_scale(&self) -> Multiplier {
        let dots = self.options.scores;
        match Q::get::<Bias<'_>>(&self.bias) {
            Some(bias) => bias.scale,
            _ if self.halves() => Multiplier::from_parts(dots.mantissa(), dots.exponent() + 1),
            _ => dots,
        }
    }

    /// What turns a query's weighted sums into its outputs, if its weights have this `total`.
    #[inline(always)]
    pub fn share<O>(&self, total: u32) -> Multiplier {
        self.options.output.over(total, 8 * (size_of::<O>() as i32 - 1))
    }

    /// Whether two dot products can be 2³⁰ apart, and both have weight. `exp` takes such a gap for
    /// a hidden key, so they are halved. On so fine a scale, their last bit moves no weight.
    #[inline(always)]
    pub fn halves(&self) -> bool {
        let dots = self.options.scores;
        Q::WIDE
            && self.keys.shape().cols > MAX_WIDE_KEY_DIM / 2
            && (dots.exponent() < -25 || dots.mantissa() == 0)
    }

    /// Turns the dot products of `queries` with the rows from `first_row` on into scores.
    #[inline(always)]
    pub fn adjust(&self, queries: &RowSet, first_row: usize, scores: &mut [i32]) {
        match Q::get::<Bias<'_>>(&self.bias) {
            Some(bias) => bias.add(queries, self.key_in(first_row), scores),
            _ if self.halves() => scores.iter_mut().for_each(|score| *score >>= 1),
            _ => {}
        }
    }

    /// The key that a row holds.
    #[inline(always)]
    pub fn key_in(&self, row: usize) -> usize {
        row.checked_sub(self.oldest).unwrap_or(row + self.before_seam())
    }

    /// Hides what `queries` may not see, among `scores` for the rows from `first_row` on.
    #[inline(never)]
    pub fn hide(&self, window: &Window, queries: &RowSet, first_row: usize, scores: &mut [i32]) {
        let lanes = Lanes::Four.filled_by(queries.len);
        for lane in 0..lanes.count() {
            let (head, query) = queries.at(lane);
            let allowed = window.allowed(query);
            let keys = 0..self.keys.shape().rows;
            let flags =
                self.mask.as_ref().map_or(&[true][..], |mask| entries(mask, (head, query), keys));
            let (mut row, mut at) = (first_row, lane);
            while let Some(score) = scores.get_mut(at) {
                let key = self.key_in(row);
                // A single flag stands for every key.
                if !allowed.contains(&key) || flags.get(key).or(flags.first()) != Some(&true) {
                    *score = HIDDEN;
                }
                (row, at) = (row + 1, at + lanes.count());
            }
        }
    }
}

/// Does what [`Call::hide`] does for four queries in a row, with no mask and no ring.
///
/// The scores hold only keys that one of them sees. Each window lies one key further on than the
/// last, so all that is left to hide is a corner at each end.
#[inline(never)]
pub fn hide_corners(window: &Window, first_query: usize, first_row: usize, scores: &mut [i32]) {
    let edges = window.edges(first_query).map(|edge| edge.cast_unsigned().wrapping_sub(first_row));
    let ([start, end], keys) = (edges, scores.as_chunks_mut::<4>().0);
    let mut hide = |key: usize, step: usize, lanes: Range<usize>| {
        if let Some(scores) = keys.get_mut(key.wrapping_add(step)) {
            scores.get_mut(lanes).unwrap_or_default().fill(HIDDEN);
        }
    };
    for step in 0..3 {
        hide(start, step, step + 1..4);
        hide(end, step, 0..step + 1);
    }
}
