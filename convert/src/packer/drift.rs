//! How far int8 moves a text model's results from those in floats.

use std::fmt;

use anyhow::Result;
use attnscope_model::internal::any_model;
use attnscope_model::{HeadId, Image, Observer, Prediction, Session, Site};

use crate::pack::calibration_ids;

/// The most tokens that the two are compared on.
const TOKENS: usize = 512;

/// The difference between two images of one model, on some text. It displays as a sentence.
#[derive(Clone, Copy, Debug, Default)]
pub struct Drift {
    tokens: usize,
    /// The mean share of a query's attention that goes to other keys.
    moved: f64,
    /// At how many tokens the likeliest word differs, if the model predicts words.
    changed: Option<usize>,
}

impl Drift {
    /// Runs both images on the first sequences of `text`, as calibration cuts it.
    pub fn measure(floats: &Image<'_>, integers: &Image<'_>, text: &str) -> Result<Self> {
        let (mut drift, mut rows) = (Drift::default(), 0);
        for ids in calibration_ids(&floats.tokenizer(), floats.config().positions, text) {
            let (exact, rounded) = (Results::of(floats, &ids)?, Results::of(integers, &ids)?);
            let changes = exact.weights.iter().zip(&rounded.weights).map(|(a, b)| (a - b).abs());
            drift.moved += changes.map(f64::from).sum::<f64>() / 2.0;
            let changed = exact.words.iter().zip(&rounded.words).filter(|(a, b)| a != b).count();
            drift.changed = floats.model().predicts().then(|| drift.changed.unwrap_or(0) + changed);
            (drift.tokens, rows) = (drift.tokens + ids.len(), rows + exact.rows);
            if drift.tokens >= TOKENS {
                break;
            }
        }
        Ok(Drift { moved: drift.moved / rows.max(1) as f64, ..drift })
    }
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tokens, percent) = (self.tokens, 100.0 * self.moved);
        write!(
            f,
            "In int8, on {tokens} tokens of the calibration text, {percent:.1}% of the attention moves"
        )?;
        match self.changed {
            Some(changed) => write!(f, ",\nand the likeliest word changes at {changed} of them."),
            None => write!(f, "."),
        }
    }
}

/// All the attention weights of one sequence, and the likeliest word at each token.
#[derive(Default)]
struct Results {
    weights: Vec<f32>,
    rows: usize,
    words: Vec<u32>,
}

impl Results {
    fn of(image: &Image<'_>, ids: &[u32]) -> Result<Self> {
        let (model, plan) = (any_model(image), image.plan()?.with_batch(ids.len()));
        let (mut session, mut results) =
            (Session::new(plan, vec![0.0; plan.words()])?, Self::default());
        match image.config().decoder_layers {
            0 => session.encode(&model, ids, &[], &mut results)?,
            _ => session.decode(&model, ids, &mut results)?,
        }
        for position in (0..ids.len()).filter(|_| model.predicts()) {
            results
                .words
                .push(session.predict(&model, position, &mut [Prediction::default()])?[0].id);
        }
        Ok(results)
    }
}

impl Observer for Results {
    fn wants_stages(&self) -> bool {
        false
    }

    fn wants_weights(&self, _: Site) -> bool {
        true
    }

    fn weights(&mut self, _: HeadId, _: usize, weights: &[f32]) {
        self.weights.extend(weights);
        self.rows += 1;
    }
}
