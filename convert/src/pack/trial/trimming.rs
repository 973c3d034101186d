//! How many of a model's answers change when its vocabulary is trimmed.

use std::fmt;

use attnscope_model::internal::{CONTINUES, any_model, respell};
use attnscope_model::{Checkpoint, Error, Image, Store, Tokenizer};

use super::answers::{Answers, ask, likeliest};
use super::texts::{Text, Texts, calibration_ids};
use crate::measure::shown;
use crate::pack::pieces::tables;
use crate::tokenizer::Vocabulary;

/// The answers of an image against those of the whole model. It displays as a sentence.
#[derive(Clone, Copy, Debug)]
pub struct Trimming {
    pub answers: usize,
    pub changed: usize,
}

impl Trimming {
    /// Tries both on the user's `text`, if any, and on others. `None` if nothing was trimmed, or the
    /// model predicts no words.
    pub fn measure(
        checkpoint: &Checkpoint,
        vocabulary: &Vocabulary,
        image: &Image<'_>,
        text: Option<&str>,
    ) -> Result<Option<Self>, Error> {
        let (model, config, pieces) = (checkpoint.model(), image.config(), vocabulary.pieces.len());
        let has_one_stack = config.encoder_layers == 0 || config.decoder_layers == 0;
        if config.vocab == pieces || !model.predicts() || !has_one_stack {
            return Ok(None);
        }
        let whole = tables(vocabulary, &Vec::from_iter(0..pieces as u32));
        let (whole, trimmed) = (whole.tokenizer(), image.tokenizer());
        let given = calibration_ids(&whole, config.positions, text.unwrap_or_default());
        let texts = Texts::new(model, whole, config.positions, given).for_judgement()?;
        let pairs = texts.into_iter().filter_map(|text| respelled(text, &whole, image));
        let (texts, respelled): (Vec<_>, Vec<_>) = pairs.unzip();

        let store = if image.has_integers() { Store::Int8 } else { Store::F16 };
        let mut found = Vec::new();
        for text in &respelled {
            let mut keep = |logits: &[f32]| found.push(likeliest(logits, 1)[0].0 as u32);
            match ask((&any_model(image), store), text, &mut (), &mut keep) {
                Ok(()) | Err(Error::StageOutOfRange { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        let wanted = Answers::new(&model, texts)?;
        let differs =
            |&(wanted, found): &(usize, &u32)| trimmed.source_id(*found) != Some(wanted as u32);
        let changed = wanted.words().zip(&found).filter(differs).count();
        Ok((!found.is_empty()).then_some(Self { answers: found.len(), changed }))
    }
}

impl fmt::Display for Trimming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { answers, changed } = *self;
        let share = shown(changed as f64 / answers as f64);
        write!(
            f,
            "With these pieces, {changed} of {answers} answers change from the whole model's ({share})."
        )
    }
}

/// As much of a text as fits the image, and the same in the image's pieces. An encoder's must fit whole.
fn respelled(mut text: Text, whole: &Tokenizer<'_>, image: &Image<'_>) -> Option<(Text, Text)> {
    let (config, mut ids, mut ends) = (image.config(), Vec::new(), Vec::new());
    for &id in &text.ids {
        let pieces = spell(whole.piece(id)?, &image.tokenizer());
        if pieces.is_empty() || ids.len() + pieces.len() > config.positions {
            break;
        }
        ids.extend(pieces);
        ends.push(ids.len() - 1);
    }
    if ends.is_empty() || (config.encoder_layers > 0 && ends.len() < text.ids.len()) {
        return None;
    }
    text.ids.truncate(ends.len());
    text.asked.retain(|&at| at < ends.len());
    let asked = text.asked.iter().map(|&at| ends[at]).collect();
    Some((text, Text { ids, asked }))
}

/// A piece itself if it was kept, or else the shorter pieces that spell it.
fn spell(piece: &str, tokenizer: &Tokenizer<'_>) -> Vec<u32> {
    let mut ids = Vec::from_iter(tokenizer.id(piece));
    if !ids.is_empty() || respell(tokenizer, piece, &mut |id| ids.push(id)).is_some() {
        return ids;
    }
    let (mut marker, mut rest) = match piece.strip_prefix(CONTINUES) {
        Some(rest) => (CONTINUES, rest),
        None => ("", piece),
    };
    while ids.is_empty() || !rest.is_empty() {
        let longest = (1..=rest.len()).rev().find_map(|len| {
            let (start, after) = rest.split_at_checked(len)?;
            Some((tokenizer.id(&format!("{marker}{start}"))?, after))
        });
        let Some((id, after)) = longest else { return vec![tokenizer.unknown()] };
        ids.push(id);
        (marker, rest) = (CONTINUES, after);
    }
    ids
}
