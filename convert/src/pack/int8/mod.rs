//! Rounds a model to integers. It first runs in floats on some samples, which calibrates the scale
//! of each stage.

mod calibration;
mod extent;
mod round;
mod scales;
mod slots;
mod source;
mod texts;

use attnscope_kernel::Matrix;
use attnscope_kernel::internal::MAX_KEY_DIM;
use attnscope_model::int8::Normaliser;
use attnscope_model::internal::{self, Slot, run_window};
use attnscope_model::network::Design;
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
    let source = Source { model, design: None, slots };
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
    finish(&source, &seen, None)
}

/// A network's tensors, calibrated on `windows`, which lie one after another.
pub(super) fn of_network(
    model: Model<'_>,
    design: &Design,
    windows: &[f32],
) -> Result<Tensors, PackError> {
    let (Design { channels, padding, .. }, len) = (*design, design.input_len());
    if !windows.len().is_multiple_of(len) {
        return Err(Error::Input { found: windows.len() % len, needed: len }.into());
    }
    let model = model.with_backend(BACKEND);
    let source = Source { model, design: Some(design), slots: design.slots().collect() };
    let (mut seen, mut frames) =
        (Calibration::new(&source, windows.len() / len)?, Extent::new(channels));
    let (mut output, mut buffer) = (vec![0.0; design.output_len()], vec![0.0; design.words()]);
    let mut padded = vec![0.0; design.padded_frames() * channels];
    for window in windows.chunks(len) {
        run_window(&model, design, window, &mut output, &mut buffer, &mut seen)?;
        padded[padding[0] * channels..][..len].copy_from_slice(window);
        frames.include(&padded);
        let [inputs, stride] = [design.kernel, design.stride].map(|frames| frames * channels);
        let input = Matrix::strided(&padded, design.stem_tokens(), inputs, stride);
        seen.apply(Slot::Stem, input.map_err(Error::from)?)?;
    }
    finish(&source, &seen, Some(&frames))
}

fn finish<'a>(
    source: &'a Source<'a>,
    seen: &'a Calibration<'a>,
    frames: Option<&'a Extent>,
) -> Result<Tensors, PackError> {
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
    Ok(slots::round_all(source, seen, frames)?)
}
