//! The inspectable path: one query's row at a time, stage by stage.

use super::attention::Attention;
use super::call::Call;
use super::exp::{FLOOR, HIDDEN, Rate};
use super::input::Input;
use super::multiplier::Multiplier;
use crate::tensor::RowSet;
use crate::{Error, Matrix, Stage};

/// The weight of a key that has all of a query's attention.
pub const WEIGHT_ONE: i32 = 1 << WEIGHT_BITS;
/// As many as an `f32` holds exactly.
const WEIGHT_BITS: i32 = 24;

impl<Q: Input> Attention<'_, Q> {
    /// Fills `row`, one element a key, with a query's weights, where [`WEIGHT_ONE`] stands for 1.
    ///
    /// They are the softmax of the very scores that [`run`](Self::run) has, before it rounds them to
    /// 15 bits. `scratch` needs `key_dim` elements.
    pub fn weights(
        &self,
        head: usize,
        query: usize,
        row: &mut [i32],
        scratch: &mut [i32],
    ) -> Result<(), Error> {
        self.inspect(head, query, row, scratch, |_, _| ())
    }

    /// Like [`weights`](Self::weights), but shows `observe` the row after each [`Stage`]. There is
    /// no [`Stage::Scaled`], since the scale is part of `exp`. [`Stage::Masked`] includes any bias,
    /// and has the scale that [`score_scale`](Self::score_scale) gives.
    ///
    /// ```
    /// use attnscope_kernel::int8::{Attention, Multiplier, Options, WEIGHT_ONE};
    /// use attnscope_kernel::{Stage, Tensor};
    ///
    /// let query = Tensor::from_heads(&[[[1, 0, 0, 0]]]);
    /// let keys = Tensor::from_heads(&[[[3; 4], [1; 4], [2; 4]]]);
    /// let options = Options::new(Multiplier::for_scores(1.0, 1.0, 4).unwrap());
    /// let mut row = [0; 3];
    /// Attention::new(query, keys, keys, options)?.inspect(0, 0, &mut row, &mut [0; 4], |stage, row| {
    ///     if stage == Stage::Dots {
    ///         assert_eq!(row, [3, 1, 2]);
    ///     }
    /// })?;
    /// assert_eq!(row.map(|weight| weight * 100 / WEIGHT_ONE), [50, 18, 30]);
    /// # Ok::<(), attnscope_kernel::Error>(())
    /// ```
    pub fn inspect(
        &self,
        head: usize,
        query: usize,
        row: &mut [i32],
        scratch: &mut [i32],
        mut observe: impl FnMut(Stage, &[i32]),
    ) -> Result<(), Error> {
        let (call, shape) = (&self.0, self.weights_shape());
        shape.check_row(head, query, row.len())?;
        Error::unless_holds("the scratch", call.keys.shape().cols, scratch.len())?;

        let vector = Matrix::from_row(call.queries.row(head, query));
        let keys = call.keys.head(head.checked_div(call.group).unwrap_or_default());
        let (older, newer) = row.split_at_mut_checked(call.before_seam()).unwrap_or_default();
        call.options.backend.pack(&vector, scratch);
        for (scores, first) in [(older, call.oldest), (newer, 0)] {
            let keys = keys.part(first..first + scores.len(), 0..keys.cols());
            call.options.backend.dots(&vector, scratch, &keys, scores);
        }
        observe(Stage::Dots, row);

        // The row is in the order of the keys, as if no ring had wrapped.
        let unwrapped = Call { oldest: 0, ..*call };
        let set = RowSet::down(head, query..query + 1);
        unwrapped.adjust(&set, 0, row);
        if call.mask.is_some() || !call.window().allows_all(query, query, &(0..row.len())) {
            unwrapped.hide(&call.window(), &set, 0, row);
        }
        observe(Stage::Masked, row);

        softmax::<Q>(row, Rate::new::<Q>(call.score_scale()));
        observe(Stage::Weights, row);
        Ok(())
    }
}

fn softmax<Q: Input>(row: &mut [i32], rate: Rate) {
    // Four more bits than the result has, which is all that a multiplier takes.
    const LARGEST: i32 = 1 << 28;
    let max = row.iter().fold(FLOOR, |max, &score| max.max(score));
    let mut total = 0_u64;
    for score in &mut *row {
        *score = if *score == HIDDEN {
            0
        } else {
            let (mantissa, exponent) = rate.power::<Q>(*score - max);
            Multiplier::from_parts(mantissa, exponent).apply(LARGEST)
        };
        total += u64::from(score.unsigned_abs());
    }
    let excess = (u64::BITS - total.leading_zeros()).saturating_sub(23);
    let share = Multiplier::ONE.over((total >> excess) as u32, WEIGHT_BITS - excess as i32);
    row.iter_mut().for_each(|weight| *weight = share.apply(*weight).min(WEIGHT_ONE));
}
