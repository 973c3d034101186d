//! The straight path from an attention's output to a decoder's logits.

use std::vec;
use std::vec::Vec;

use super::parallel::spread::Dense;
use super::weights::slot::{Part, Slot};
use crate::ops::vector::{multiply, scale};
use crate::{Error, Kind, Model, Norm, Site};

/// The vector whose dot product with what a head of `site` writes, through its
/// share of the output projection, is that head's direct effect on the logit of
/// `answer` minus that of `foil`.
///
/// The norms on the way keep the divisors that they had in a run, which makes them linear. For
/// that, `joined` is a token's [`Joined`](crate::Stage::Joined) stage at `site`, and `last` its
/// [`Hidden`](crate::Stage::Hidden) stage in the last layer. No bias counts.
///
/// # Errors
///
/// If `site` is not in a decoder that normalises first, or a token or a vector is not the model's.
pub fn direct_direction(
    model: &Model<'_>,
    site: Site,
    answer_and_foil: [u32; 2],
    joined: &[f32],
    last: &[f32],
) -> Result<Vec<f32>, Error> {
    let config = model.config();
    model.check_head(site.head(0))?;
    if site.kind == Kind::Encoder || !config.norm_first {
        return Err(Error::Config("only a decoder that normalises first has direct effects"));
    }
    let mut direction = stream_direction(model, answer_and_foil, last)?;
    if config.norm_outputs {
        let linear = model.linear(Slot::Block(site, Part::Output))?;
        let mut projected = vec![0.0; config.width];
        Dense { linear, activation: None, backend: model.backend() }
            .apply(joined, &mut projected)?;
        let norm = Slot::Block(site, Part::AttentionOutputNorm);
        back_through_norm(model, norm, &projected, &mut direction)?;
    }
    Ok(direction)
}

/// The same for whatever is added to the stream as it is, such as an embedding.
///
/// # Errors
///
/// If a token or the vector is not the model's.
pub fn stream_direction(
    model: &Model<'_>,
    [answer, foil]: [u32; 2],
    last: &[f32],
) -> Result<Vec<f32>, Error> {
    let config = model.config();
    if last.len() != config.width {
        return Err(Error::Input { found: last.len(), needed: config.width });
    }
    let mut direction = unembedding_row(model, answer)?;
    direction.iter_mut().zip(unembedding_row(model, foil)?).for_each(|(to, foil)| *to -= foil);
    if config.scale_logits {
        scale(&mut direction, 1.0 / libm::sqrtf(config.width as f32));
    }
    back_through_norm(model, Slot::FinalNorm(Kind::Decoder), last, &mut direction)?;
    Ok(direction)
}

fn unembedding_row(model: &Model<'_>, id: u32) -> Result<Vec<f32>, Error> {
    let (width, vocab) = (model.config().width, model.config().vocab);
    let start =
        Some(id as usize).filter(|&id| id < vocab).ok_or(Error::Token { id, vocab })? * width;
    let mut row = vec![0.0; width];
    model.parameter(Slot::Unembedding)?.weight.slice(start..start + width)?.read(&mut row)?;
    Ok(row)
}

/// Turns a direction after a norm into the one before it, with the divisor that `seen` gives.
fn back_through_norm(
    model: &Model<'_>,
    slot: Slot,
    seen: &[f32],
    direction: &mut [f32],
) -> Result<(), Error> {
    let (config, count) = (model.config(), seen.len() as f32);
    let centre = |vector: &[f32]| match config.norm {
        Norm::Layer => vector.iter().sum::<f32>() / count,
        Norm::Rms => 0.0,
    };
    let mut gain = vec![0.0; direction.len()];
    model.parameter(slot)?.weight.read(&mut gain)?;
    multiply(direction, &gain);
    let (own_centre, seen_centre) = (centre(direction), centre(seen));
    let variance = seen.iter().map(|x| (x - seen_centre) * (x - seen_centre)).sum::<f32>() / count;
    let divisor = libm::sqrtf(variance + config.epsilon);
    direction.iter_mut().for_each(|x| *x = (*x - own_centre) / divisor);
    Ok(())
}
