//! The two kinds of parameter that every part of the forward pass applies.

use crate::ops::norm::normalise_each;
use crate::ops::vector::{add, rows};
use crate::text::parallel::spread::{Crew, Dense};
use crate::text::weights::parameter::Parameter;
use crate::text::weights::slot::Slot;
use crate::{Activation, Error, Model};

/// Applies a linear layer, and then any activation, to each vector of `from`.
pub(crate) fn project(
    model: &Model<'_>,
    crew: &mut Crew<'_>,
    (slot, activation): (Slot, Option<Activation>),
    from: &[f32],
    to: &mut [f32],
) -> Result<(), Error> {
    let dense = Dense { linear: model.linear(slot)?, activation, backend: model.backend() };
    match model.spread(crew.threads) {
        Some(spread) => spread.project(crew, &dense, from, to),
        None => dense.apply(from, to),
    }
}

/// Normalises each of `vectors`, which are as long as the slot's gain.
pub(crate) fn norm(
    model: &Model<'_>,
    slot: Slot,
    vectors: &mut [f32],
    widened: &mut [f32],
) -> Result<(), Error> {
    norm_with(model, model.parameter(slot)?, vectors, widened)
}

/// The same, for a norm that has no slot.
#[inline]
pub(crate) fn norm_with(
    model: &Model<'_>,
    parameter: Parameter<'_>,
    vectors: &mut [f32],
    widened: &mut [f32],
) -> Result<(), Error> {
    let config = model.config();
    let widened = widened.get_mut(..parameter.weight.len()).ok_or(Error::OtherModel)?;
    parameter.weight.read(widened)?;
    normalise_each(model.backend(), vectors, widened, config.norm, config.epsilon);
    if let Some(bias) = parameter.bias {
        bias.read(widened)?;
        rows(vectors, widened.len()).for_each(|vector| add(vector, widened));
    }
    Ok(())
}
