//! Keeps as much of a forward pass as a trace needs.

use std::sync::Arc;

use attnscope_model::{Activations, Config, Observer, Stage};

use crate::trace::{Recording, Vectors};

/// The most memory spent on keeping every stage, to spare a second run for each layer looked into.
const BUDGET: usize = 48 << 20;

/// Which stages to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// Queries, keys and values.
    Attention,
    /// Those, the embeddings, and what leaves each layer.
    Outline,
    /// Everything for a short text, and the outline for a long one.
    AllIfSmall,
    /// Everything in one layer, with the embeddings and that layer's input.
    Layer(usize),
}

pub struct Recorder {
    keep: Keep,
    pub recording: Recording,
}

impl Recorder {
    pub fn new(keep: Keep, config: &Config, tokens: usize) -> Self {
        let token_bytes = (12 * config.width + config.inner) * size_of::<f32>();
        let all = token_bytes.saturating_mul(config.sites().count() * tokens);
        let keep = if keep == Keep::AllIfSmall && all > BUDGET { Keep::Outline } else { keep };
        Recorder { keep, recording: Recording::new() }
    }
}

impl Observer for Recorder {
    fn stage(&mut self, Activations { site, stage, width, values, .. }: Activations<'_>) {
        let attention = matches!(stage, Stage::Query | Stage::Key | Stage::Value);
        let embedding = stage <= Stage::Input;
        let wanted = match self.keep {
            Keep::Attention => attention,
            Keep::Outline => attention || embedding || stage == Stage::Hidden,
            Keep::AllIfSmall => true,
            Keep::Layer(layer) => {
                site.layer == layer
                    || embedding
                    || (stage == Stage::Hidden && site.layer + 1 == layer)
            }
        };
        if wanted {
            let kept = self.recording.entry((site, stage));
            let kept = kept.or_insert_with(|| Vectors { width, ..Vectors::default() });
            // Traces of earlier steps keep the vectors as they were.
            Arc::make_mut(&mut kept.values).extend_from_slice(values);
        }
    }
}
