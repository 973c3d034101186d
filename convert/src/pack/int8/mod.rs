//! Rounds a text model to integers, and refuses a result that does not answer as the model does.
//!
//! | Part | Job |
//! | --- | --- |
//! | `calibration` | runs the model in floats, and notes how far each stage reaches |
//! | `scales` | chooses what each stage counts |
//! | `slots` | makes the tensors, with the graphs' [quantiser](crate::quantise) |
//! | `harm` | finds the operations to widen, or to blame |

mod calibration;
mod harm;
mod report;
mod scales;
mod slots;
mod source;

use attnscope_model::internal::Slot;
use attnscope_model::{Image, Model, Store, Tokenizer};

use self::calibration::Calibration;
pub use self::report::Rounding;
pub(crate) use self::scales::Seen;
pub(crate) use self::slots::round_all;
pub(crate) use self::source::{Source, input_of};
use super::error::PackError;
use super::options::PackOptions;
use super::trial::{Answers, Text, Texts, backend_for, calibration_ids};
use crate::image::writer::Tensors;
use crate::measure::shown;

/// The share of the largest error above which layers are widened. It leaves room for other texts.
const SHARE: f64 = 0.4;

/// How many tokens each layer is tried on by itself.
const TRIAL_TOKENS: usize = 96;

/// The image that `write` makes of a model's tensors in integers, and how it fared if it was judged.
pub(super) fn pack(
    model: Model<'_>,
    tokenizer: Tokenizer<'_>,
    options: &PackOptions,
    write: &dyn Fn(&Tensors) -> Result<Vec<u8>, PackError>,
) -> Result<(Vec<u8>, Option<Rounding>), PackError> {
    let (config, model) = (model.config(), model.with_backend(backend_for(model.config())));
    slots::check_design(config)?;
    let given = options
        .calibration
        .as_ref()
        .map(|text| calibration_ids(&tokenizer, config.positions, text));
    if given.as_ref().is_some_and(Vec::is_empty) {
        return Err(PackError::Uncalibrated);
    }
    let mut texts = Texts::new(model, tokenizer, config.positions, given.unwrap_or_default());
    let (source, typical) = (&Source::new(model), texts.for_calibration()?);
    let mut seen = Calibration::new(source);
    typical.iter().try_for_each(|text| seen.include(text, true))?;
    texts.odd().iter().try_for_each(|text| seen.include(text, false))?;
    let Some(max_error) = options.max_error else {
        return Ok((write(&round_all(source, &|slot| seen.of(slot), &[])?)?, None));
    };

    let mut unseen = Answers::new(&model, texts.for_judgement()?)?;
    let (trial, least) = (Answers::new(&model, first_few(typical))?, unseen.texts().len() / 2);
    let (mut widened, mut harms) = (Vec::new(), None);
    loop {
        let bytes = write(&round_all(source, &|slot| seen.of(slot), &widened)?)?;
        let image = Image::parse(&bytes)?;
        let integers = &image.integer_model();
        let difference = unseen.compare(integers, Store::Int8)?;
        if let Some(&(_, error)) = difference.out_of_range.first() {
            // A text that the others leave no room for is calibrated on too, while enough are left.
            for &(at, _) in difference.out_of_range.iter().rev() {
                seen.include(&unseen.remove(at), true)?;
            }
            if unseen.texts().len() <= least {
                return Err(error.into());
            }
            continue;
        }
        if difference.answers == 0 {
            return Err(PackError::Unjudged);
        }
        let (error, goal) = (difference.error(), SHARE * max_error);
        if error > if widened.is_empty() { goal } else { max_error } {
            if harms.is_none() {
                harms = Some(harm::of_each_layer(source, &|slot| seen.of(slot), &trial)?);
            }
            let noise = trial.compare(integers, Store::Int8)?.noise;
            let more = worst(harms.get_or_insert_default(), noise, noise * goal / error);
            if !more.is_empty() {
                widened.extend(more);
                continue;
            }
        }
        let widened = widened.into_iter().map(source::describe).collect();
        let rounding = Rounding { difference, is_decoder: config.decoder_layers > 0, widened };
        if error > max_error {
            let (finding, limit) = (rounding.finding(), shown(max_error));
            let culprits = harm::culprits(&model, integers, &trial)?;
            return Err(PackError::TooFar { finding, limit, culprits });
        }
        return Ok((bytes, Some(rounding)));
    }
}

/// The first texts that ask something, until they have [`TRIAL_TOKENS`].
fn first_few(texts: Vec<Text>) -> Vec<Text> {
    let mut tokens = 0;
    let is_wanted = |text: &Text| {
        tokens += text.ids.len();
        tokens - text.ids.len() < TRIAL_TOKENS
    };
    texts.into_iter().filter(|text| !text.asked.is_empty()).take_while(is_wanted).collect()
}

/// Takes from `harms` the layers whose widening brings `noise` down to `goal`, or as near as is worth it.
fn worst(harms: &mut Vec<(Slot, f64)>, mut noise: f64, goal: f64) -> Vec<Slot> {
    let mut taken = Vec::new();
    // Errors add as squares, so one that is a seventh of the whole is 2% of it.
    while let Some((slot, harm)) = harms.pop_if(|&mut (_, harm)| noise > goal && harm > noise / 7.0)
    {
        noise = (noise * noise - harm * harm).max(0.0).sqrt();
        taken.push(slot);
    }
    taken
}
