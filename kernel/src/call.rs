//! The operands of an attention call, as the fused loop reads them.

use core::ops::Range;

use crate::tensor::RowSet;
use crate::window::Window;
use crate::{Mask, Matrix, Options, Tensor};

/// Operands whose shapes agree.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a, T> {
    pub(crate) queries: Tensor<'a>,
    pub(crate) keys: Tensor<'a, T>,
    pub(crate) values: Tensor<'a, T>,
    pub(crate) mask: Option<Mask<'a>>,
    pub(crate) options: Options,
    /// The number of query heads that share a key-value head.
    pub(crate) group: usize,
    /// The row that holds key 0, which is not the first once a ring has wrapped.
    pub(crate) oldest: usize,
}

impl<'a, T> Call<'a, T> {
    pub(crate) fn window(&self) -> Window {
        self.options.reach.window(self.queries.shape().rows, self.keys.shape().rows)
    }

    /// The keys and values of as many of `wanted` as lie in one piece: all, up to a ring's seam.
    #[inline(always)]
    pub(crate) fn contiguous(
        &self,
        kv_head: usize,
        wanted: Range<usize>,
    ) -> Option<(Matrix<'a, T>, Matrix<'a, T>)> {
        let before_seam = self.keys.shape().rows - self.oldest;
        let start = wanted.start.checked_sub(before_seam).unwrap_or(wanted.start + self.oldest);
        let set = RowSet::down(kv_head, start..self.keys.shape().rows.min(start + wanted.len()));
        Some((self.keys.matrix(set)?, self.values.matrix(set)?))
    }
}
