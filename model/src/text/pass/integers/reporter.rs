//! The one place where a stage leaves the pass in integers: to be checked, and to be shown to an
//! observer as the floats that it stands for.

use attnscope_kernel::int8::{Attention, WEIGHT_ONE};
use attnscope_kernel::internal::passes::may_be_saturated;

use crate::ops::int8::{Scale, compose, is_saturated};
use crate::ops::vector::{rows, take};
use crate::text::plan::integers::cast;
use crate::text::weights::integers::Fault;
use crate::{Activations, ActivationsMut, Error, Observer, Site, Stage};

pub(super) struct Reporter<'a> {
    pub observer: &'a mut dyn Observer,
    wants_stages: bool,
    row: &'a mut [f32],
    /// The position of the batch's first token.
    first: usize,
    /// The first stage that saturated, and its layer.
    saturated: Option<(Stage, usize)>,
}

impl<'a> Reporter<'a> {
    pub fn new(observer: &'a mut dyn Observer, row: &'a mut [f32], first: usize) -> Self {
        Self { wants_stages: observer.wants_stages(), observer, row, first, saturated: None }
    }

    /// Fails if any stage was out of range.
    pub fn outcome(&self) -> Result<(), Error> {
        self.saturated.map_or(Ok(()), |(stage, layer)| Err(Error::StageOutOfRange { stage, layer }))
    }

    /// `values` must be the very buffer that the pass goes on from, or a replacement would be lost.
    #[inline(never)]
    pub fn report(&mut self, at: (Site, Stage), width: usize, values: &mut [i16], scale: Scale) {
        use Stage::{AttentionResidual, FeedForward, FeedForwardResidual, Inner, Projected};
        if self.wants_stages {
            self.show(at, width, values, scale);
        }
        let (site, stage) = at;
        let is_unbounded = matches!(
            stage,
            Projected | AttentionResidual | Inner | FeedForward | FeedForwardResidual
        );
        // What an observer has replaced need not keep within the bound of its stage.
        if (is_unbounded || self.wants_stages)
            && may_be_saturated(values)
            && values.iter().copied().any(is_saturated)
        {
            self.saturated.get_or_insert((stage, site.layer));
        }
    }

    /// Shows one token at a time, and rounds what the observer replaces back into `values`.
    #[inline(never)]
    fn show(&mut self, at: (Site, Stage), width: usize, values: &mut [i16], scale: Scale) {
        let ((site, stage), row) = (at, take(&mut &mut *self.row, width));
        for (first, vector) in (self.first..).zip(rows(values, width)) {
            row.iter_mut().zip(&*vector).for_each(|(to, &x)| *to = scale.to_float(x));
            self.observer.replace(ActivationsMut { site, stage, first, width, values: row });
            for (shown, x) in row.iter_mut().zip(vector) {
                if shown.to_bits() != scale.to_float(*x).to_bits() {
                    *x = scale.to_integer(*shown);
                    *shown = scale.to_float(*x);
                }
            }
            self.observer.stage(Activations { site, stage, first, width, values: row });
        }
    }

    /// Shows every row of an attention's weights, if they are wanted. Its first query is at `first`.
    #[inline(never)]
    pub fn show_weights(
        &mut self,
        attention: &Attention<'_, i16>,
        (site, first): (Site, usize),
        scratch: &mut [i32],
    ) -> Result<(), Fault> {
        const EXPONENT: i32 = -(WEIGHT_ONE.ilog2() as i32);
        if !self.observer.wants_weights(site) {
            return Ok(());
        }
        let shape = attention.weights_shape();
        let row = take(&mut &mut *self.row, shape.cols);
        for query in 0..shape.rows {
            for head in 0..shape.heads {
                attention.weights(head, query, cast(row), scratch)?;
                cast(row).iter_mut().for_each(|x: &mut u32| *x = compose(*x, EXPONENT));
                self.observer.weights(site.head(head), first + query, row);
            }
        }
        Ok(())
    }
}
