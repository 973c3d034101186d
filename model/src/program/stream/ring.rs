//! Where a frame lies in a ring.

use attnscope_kernel::{Shape, Strides, Tensor};
use bytemuck::Pod;

use crate::program::call::{Call, Done, Fault};
use crate::program::format::View;

/// The state of a ring, once the present frame is in it.
#[derive(Clone, Copy)]
pub(super) struct Ring {
    /// How many frames it can hold.
    pub len: usize,
    /// Where the present frame lies.
    pub newest: usize,
    /// How many it holds, which lie at its start.
    pub filled: usize,
}

impl Ring {
    #[inline]
    pub fn new(frame: u32, len: usize) -> Done<Self> {
        let newest = (frame as usize).checked_rem(len).ok_or(Fault::Damaged)?;
        Ok(Self { len, newest, filled: len.min((frame as usize).saturating_add(1)) })
    }

    /// What is added to the scores, if anything is. Each head's terms are stored twice over, from the
    /// oldest key's on, so that some stretch of them lies as the ring does.
    #[inline]
    pub fn bias<'a, T: Pod>(
        self,
        call: &Call<'a>,
        view: &View,
        batch: usize,
    ) -> Done<Option<Tensor<'a, T>>> {
        if view.place == View::ABSENT {
            return Ok(None);
        }
        let terms = call.memory.from(view, [batch, 0, 0]).get(self.len - 1 - self.newest..);
        let shape = Shape::new(call.head().sizes()[1], 1, self.filled);
        let strides = Strides { head: view.strides[1] as usize, row: 0 };
        Ok(Some(Tensor::strided(terms.unwrap_or_default(), shape, strides)?))
    }

    /// Shows an observer the newest query's weights, from the oldest key's on.
    #[inline(never)]
    pub fn show(self, call: &mut Call<'_>, layer: u32, head: usize, row: &mut [f32]) {
        if let Some((newer, older)) = row.split_at_mut_checked(self.newest + 1) {
            // Three reversals swap the two parts, and unlike a rotation they have no panic path.
            newer.reverse();
            older.reverse();
            row.reverse();
        }
        call.observer.weights(call.site(layer).head(head), self.filled.saturating_sub(1), row);
    }
}
