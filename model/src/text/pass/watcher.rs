//! Computes an attention's weights for an observer, a row at a time.

use attnscope_kernel::{Attention, Storage};

use crate::ops::vector::take;
use crate::{Error, Observer, Site};

/// An observer that asked for an attention's weights, and room for one row of them.
pub(crate) struct Watcher<'a> {
    pub observer: &'a mut dyn Observer,
    pub site: Site,
    /// The position of the first query.
    pub first: usize,
    /// Whether a row stops at its query.
    pub causal: bool,
    pub row: &'a mut [f32],
}

impl Watcher<'_> {
    /// Gives the observer every row, query by query.
    #[inline(never)]
    pub fn show<T: Storage>(self, attention: &Attention<'_, T>) -> Result<(), Error> {
        let Self { observer, site, first, causal, mut row } = self;
        let shape = attention.weights_shape();
        let row = take(&mut row, shape.cols);
        for query in 0..shape.rows {
            for head in 0..shape.heads {
                attention.weights(head, query, row)?;
                let seen = if causal { row.get(..=first + query).unwrap_or(row) } else { &*row };
                observer.weights(site.head(head), first + query, seen);
            }
        }
        Ok(())
    }
}
