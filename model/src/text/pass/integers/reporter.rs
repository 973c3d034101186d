//! Shows the pass's integers to an observer, as the floats that they stand for.

use attnscope_kernel::int8::{Attention, WEIGHT_ONE};

use crate::ops::int8::{Scale, compose, to_byte};
use crate::ops::vector::{rows, take};
use crate::text::plan::integers::cast;
use crate::text::weights::integers::Fault;
use crate::{Activations, ActivationsMut, Config, Kind, Observer, Site, Stage};

/// An observer, and the code that serves it if it wants anything.
pub(crate) struct Audience<'a> {
    observer: &'a mut dyn Observer,
    show: Option<&'static Show>,
}

impl<'a> Audience<'a> {
    /// Inlined where the observer is known to want nothing, this links none of the conversions.
    #[inline(always)]
    pub fn new(observer: &'a mut dyn Observer, kind: Kind, layers: usize) -> Self {
        let mut wants_any = observer.wants_stages();
        // A trusted image's number of layers is not checked yet.
        for layer in 0..layers.min(Config::MAX_LAYERS) {
            wants_any |= observer.wants_weights(kind.layer(layer));
        }
        Self { observer, show: wants_any.then_some(&AS_FLOATS) }
    }
}

pub(crate) struct Reporter<'a> {
    audience: Audience<'a>,
    row: &'a mut [f32],
    /// The position of the batch's first token.
    pub first: usize,
}

/// The vectors of one stage.
pub(crate) enum Values<'a> {
    Narrow(&'a mut [i8]),
    Wide(&'a mut [i16]),
}

impl<'a> Reporter<'a> {
    pub fn new(audience: Audience<'a>, row: &'a mut [f32], first: usize) -> Self {
        Self { audience, row, first }
    }

    pub fn should_stop(&mut self) -> bool {
        self.audience.observer.should_stop()
    }

    /// Shows one token at a time, and rounds what the observer replaces back into `values`.
    #[inline(never)]
    pub fn report(&mut self, at: (Site, Stage), width: usize, values: Values<'_>, scale: Scale) {
        if let Some(show) = self.audience.show {
            (show.stage)(self, at, width, values, scale);
        }
    }

    /// Shows every row of an attention's weights, if they are wanted.
    #[inline]
    pub fn show_weights(
        &mut self,
        attention: &Attention<'_>,
        site: Site,
        scratch: &mut [i32],
    ) -> Result<(), Fault> {
        self.audience.show.map_or(Ok(()), |show| (show.weights)(self, attention, site, scratch))
    }

    fn show_each<T: Copy + Into<i16>>(
        &mut self,
        (site, stage): (Site, Stage),
        width: usize,
        (values, scale): (&mut [T], Scale),
        saturate: fn(i16) -> T,
    ) {
        let (observer, row) = (&mut self.audience.observer, take(&mut &mut *self.row, width));
        for (first, vector) in (self.first..).zip(rows(values, width)) {
            row.iter_mut().zip(&*vector).for_each(|(to, &x)| *to = scale.to_float(x.into()));
            observer.replace(ActivationsMut { site, stage, first, width, values: row });
            for (shown, x) in row.iter_mut().zip(vector) {
                if shown.to_bits() != scale.to_float((*x).into()).to_bits() {
                    *x = saturate(scale.to_integer(*shown));
                    *shown = scale.to_float((*x).into());
                }
            }
            observer.stage(Activations { site, stage, first, width, values: row });
        }
    }
}

struct Show {
    stage: fn(&mut Reporter<'_>, (Site, Stage), usize, Values<'_>, Scale),
    weights: fn(&mut Reporter<'_>, &Attention<'_>, Site, &mut [i32]) -> Result<(), Fault>,
}

const AS_FLOATS: Show = Show { stage: show_stage, weights: show_weights };

fn show_stage(
    to: &mut Reporter<'_>,
    at: (Site, Stage),
    width: usize,
    values: Values<'_>,
    scale: Scale,
) {
    match values {
        _ if !to.audience.observer.wants_stages() => {}
        Values::Narrow(values) => to.show_each(at, width, (values, scale), |x| to_byte(x.into())),
        Values::Wide(values) => to.show_each(at, width, (values, scale), |x| x),
    }
}

fn show_weights(
    to: &mut Reporter<'_>,
    attention: &Attention<'_>,
    site: Site,
    scratch: &mut [i32],
) -> Result<(), Fault> {
    const EXPONENT: i32 = -(WEIGHT_ONE.ilog2() as i32);
    let (observer, shape) = (&mut to.audience.observer, attention.weights_shape());
    if !observer.wants_weights(site) {
        return Ok(());
    }
    let row = take(&mut &mut *to.row, shape.cols);
    for query in 0..shape.rows {
        // A decoder's row stops at its query.
        let seen = if site.kind == Kind::Decoder { to.first + query + 1 } else { shape.cols };
        for head in 0..shape.heads {
            attention.weights(head, query, cast(row), scratch)?;
            cast(row).iter_mut().for_each(|weight: &mut u32| *weight = compose(*weight, EXPONENT));
            observer.weights(site.head(head), to.first + query, row.get(..seen).unwrap_or(row));
        }
    }
    Ok(())
}
