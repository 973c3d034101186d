//! Rounds a model to integers. It first runs in floats on some samples, which calibrates the scale
//! of each stage.

mod calibration;
mod extent;
mod round;
mod scales;
mod slots;
mod source;
mod texts;

use attnscope_kernel::internal::MAX_KEY_DIM;
use attnscope_model::int8::Normaliser;
use attnscope_model::internal::{self, Slot};
use attnscope_model::{Error, Kind, Model, Plan, Session, Store};

use self::calibration::{BACKEND, Calibration};
use self::extent::Extent;
use self::source::Source;
pub use self::texts::{CALIBRATION_TEXT, calibration_ids};
use super::error::PackError;
use crate::image::writer::Tensors;

/// A text model's tensors, calibrated on the ids of some texts.
pub(super) fn of_text(model: Model<'_>, texts: &[Vec<u32>]) -> Result<Tensors, PackError> {
    let (config, model) = (model.config(), model.with_backend(BACKEND));
    if let Some(lack) = internal::beyond_integers(config) {
        return Err(PackError::NotInIntegers(lack));
    }
    let slots = Slot::all(config).filter(|&slot| internal::parameter(&model, slot).is_ok());
    let slots = slots.filter_map(|slot| Some((slot, slot.shape(config)?))).collect();
    let source = Source { model, slots };
    let mut seen = Calibration::new(&source, texts.len())?;
    let plan = Plan::new(config, config.positions, Store::F32)?.with_batch(1);
    let mut session = Session::new(plan, vec![0.0; plan.words()])?;
    for ids in texts {
        session.reset();
        match source.kind() {
            Kind::Encoder => session.encode(&model, ids, &[], &mut seen)?,
            _ => session.decode(&model, ids, &mut seen)?,
        }
    }
    seen.outcome?;
    if source.config().head_dim > MAX_KEY_DIM {
        return Err(PackError::NotInIntegers("heads of over 1,024 dimensions"));
    }
    if source.slots.iter().any(|(_, shape)| shape.cols > Normaliser::MAX_WIDTH) {
        return Err(PackError::NotInIntegers("vectors of over 32,768 values"));
    }
    if seen.stages.is_empty() {
        return Err(PackError::Uncalibrated);
    }
    if !seen.stages.values().all(Extent::is_finite) {
        return Err(Error::NotFinite.into());
    }
    Ok(slots::round_all(&source, &seen)?)
}
