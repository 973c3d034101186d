//! The inspectable path: one query's row at a time, stage by stage.

use crate::mask::hide_outside;
use crate::{Attention, Error, Matrix, MatrixMut, Storage};

/// A step on the way from a query to its weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// `q · k`, for every key, masked or not.
    Dots,
    /// After the scale, and the softcap if there is one.
    Scaled,
    /// After the window and the mask: a hidden key has −∞.
    Masked,
    /// After the softmax.
    Weights,
}

impl<T: Storage> Attention<'_, T> {
    /// Fills `row`, one element a key, with a query's attention weights.
    pub fn weights(&self, head: usize, query: usize, row: &mut [f32]) -> Result<(), Error> {
        self.inspect(head, query, row, |_, _| ())
    }

    /// Like [`weights`](Self::weights), but shows `observe` the row after each [`Stage`].
    ///
    /// ```
    /// use attnscope_kernel::{Attention, Stage, Tensor};
    ///
    /// let query = Tensor::from_heads(&[[[1.0, 0.0, 0.0, 0.0]]]);
    /// let keys = Tensor::from_heads(&[[[3.0; 4], [1.0; 4], [2.0; 4]]]);
    /// let mut row = [0.0; 3];
    /// Attention::new(query, keys, keys)?.inspect(0, 0, &mut row, |stage, row| {
    ///     if stage == Stage::Scaled {
    ///         assert_eq!(row, [1.5, 0.5, 1.0]);
    ///     }
    /// })?;
    /// assert_eq!(row.map(|weight| (weight * 100.0).round()), [51.0, 19.0, 31.0]);
    /// # Ok::<(), attnscope_kernel::Error>(())
    /// ```
    pub fn inspect(
        &self,
        head: usize,
        query: usize,
        row: &mut [f32],
        mut observe: impl FnMut(Stage, &[f32]),
    ) -> Result<(), Error> {
        let shape = self.weights_shape();
        shape.check_row(head, query, row.len())?;
        let backend = self.0.options.chosen_backend();

        let vector = Matrix::from_row(self.0.queries.head(head).row(query));
        let kv_head = head.checked_div(self.0.group).unwrap_or_default();
        let mut done = 0;
        while let Some(rest @ [_, ..]) = row.get_mut(done..)
            && let Some((keys, _)) = self.0.contiguous(kv_head, done..shape.cols)
        {
            T::dots(backend, vector, keys, MatrixMut::from_row(rest));
            done += keys.rows().max(1);
        }
        observe(Stage::Dots, row);

        backend.rescale(row, self.0.options.scaling(vector.cols()));
        observe(Stage::Scaled, row);

        if let Some(mask) = &self.0.mask {
            mask.apply(backend, (head, query), 0..shape.cols, row);
        }
        hide_outside(row, self.allowed_keys(query));
        observe(Stage::Masked, row);

        backend.softmax(row);
        observe(Stage::Weights, row);
        Ok(())
    }
}
