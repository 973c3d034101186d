//! What stays the same throughout a call, and the tiles that it cuts the keys into.

use core::ops::Range;

use crate::call::Call;
use crate::element::Element;
use crate::scaling::Scaling;
use crate::tensor::RowSet;
use crate::window::Window;
use crate::{Backend, Mask, Matrix};

pub struct Plan<'a, T: Element> {
    pub call: &'a Call<'a, T>,
    pub backend: Backend,
    pub window: Window,
    /// The scaling, if it needs a pass of its own. A plain positive scale does not: it keeps the
    /// order of the scores, so it can wait for the `exp` pass.
    pub scaling: Option<Scaling>,
    /// The scale left for the `exp` pass.
    pub exp_scale: f32,
}

/// Some keys and their values.
pub struct Tile<'a, T> {
    /// Which keys they are.
    pub span: Range<usize>,
    pub keys: Matrix<'a, T>,
    pub values: Matrix<'a, T>,
}

impl<'a, T: Element> Plan<'a, T> {
    #[inline(always)]
    pub fn new(call: &'a Call<'a, T>) -> Self {
        let scaling = call.options.scaling(call.keys.shape().cols);
        // Helium takes a subnormal scale for 0, and 0 times a hidden score is NaN.
        let can_wait = scaling.scale >= f32::MIN_POSITIVE
            && scaling.softcap.is_none()
            && !matches!(call.mask, Some(Mask::Additive(_)));
        let (scaling, exp_scale) =
            if can_wait { (None, scaling.scale) } else { (Some(scaling), 1.0) };
        let backend = call.options.chosen_backend();
        Self { call, backend, window: call.window(), scaling, exp_scale }
    }

    /// The keys that any of the queries may see.
    #[inline(always)]
    pub fn visible(&self, queries: RowSet) -> Range<usize> {
        self.window.seen_by_any(queries.row, queries.last_row())
    }

    /// Takes up to `len` keys off the front of `keys`, stopping at a ring's seam.
    #[inline(always)]
    pub fn next_tile(
        &self,
        queries: RowSet,
        keys: &mut Range<usize>,
        len: usize,
    ) -> Option<Tile<'a, T>> {
        let first = keys.start;
        if first >= keys.end {
            return None;
        }
        let kv_head = queries.head.checked_div(self.call.group)?;
        let wanted = first..first + len.min(keys.end - first);
        let (tile_keys, values) = self.call.contiguous(kv_head, wanted)?;
        keys.start += tile_keys.rows().max(1);
        Some(Tile { span: first..keys.start, keys: tile_keys, values })
    }

    /// Whether the mask hides all of `keys` from all of the queries.
    #[inline(never)]
    pub fn mask_hides(&self, queries: &RowSet, keys: &Range<usize>) -> bool {
        self.call.mask.as_ref().is_some_and(|mask| {
            (0..queries.len).all(|index| mask.hides(queries.at(index), keys.clone()))
        })
    }
}
