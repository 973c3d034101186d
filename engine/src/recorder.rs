//! Keeps as much of a forward pass as a trace needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use attnscope_model::{Activations, Config, HeadId, Observer, Site, Stage};

use crate::trace::{Outline, Recording, Rounded, Vectors};

/// The most memory spent on keeping every stage, to spare a second run for each layer looked into.
pub const BUDGET: usize = 48 << 20;

/// Which stages to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// Queries, keys and values.
    Attention,
    /// Those, and a rounded copy of the model's input and of what leaves each layer. The first and the
    /// last of these are exact, so that a score and what hiding does to it need no second run.
    Outline,
    /// Everything for a short text, and the outline for a long one.
    AllIfSmall,
    /// Everything in one layer, with the embeddings and that layer's input.
    Layer(usize),
    /// What a run can be resumed from: the input, and each layer's heads and output.
    Stream,
}

pub struct Recorder {
    keep: Keep,
    /// The tokens to make room for at once: buffers that grow leave holes in the heap.
    room: usize,
    last_layer: usize,
    pub recording: Recording,
    pub outline: Outline,
    /// Each head's rows of weights, if they are kept.
    rows: Option<BTreeMap<HeadId, Vec<Vec<f32>>>>,
}

impl Recorder {
    pub fn new(keep: Keep, config: &Config, tokens: usize) -> Self {
        let token_bytes = (12 * config.width + config.inner) * size_of::<f32>();
        let all = token_bytes.saturating_mul(config.sites().count() * tokens);
        let keep = if keep == Keep::AllIfSmall && all > BUDGET { Keep::Outline } else { keep };
        let last_layer = config.encoder_layers.max(config.decoder_layers) - 1;
        Recorder { last_layer, ..Self::with_room(keep, tokens.next_power_of_two()) }
    }

    pub fn with_room(keep: Keep, room: usize) -> Self {
        Recorder {
            keep,
            room,
            last_layer: 0,
            recording: Recording::new(),
            outline: Outline::new(),
            rows: None,
        }
    }

    /// Keeps a text model's weights too, if they `are_wanted`. In integers, the float kernel would not
    /// quite give them.
    pub fn with_weights(self, are_wanted: bool) -> Self {
        Recorder { rows: are_wanted.then(BTreeMap::new), ..self }
    }

    /// A self-attention's `[heads][queries][keys]`, if they are kept.
    pub fn weights_at(&self, site: Site) -> Option<Vec<f32>> {
        let mut all = Vec::new();
        for (_, rows) in self.rows.as_ref()?.range(site.head(0)..=site.head(usize::MAX)) {
            for row in rows {
                all.extend(row.iter().chain(std::iter::repeat(&0.0)).take(rows.len()));
            }
        }
        Some(all)
    }
}

impl Observer for Recorder {
    fn wants_weights(&self, _: Site) -> bool {
        self.rows.is_some()
    }

    fn weights(&mut self, head: HeadId, _: usize, weights: &[f32]) {
        if let Some(rows) = &mut self.rows {
            rows.entry(head).or_default().push(weights.into());
        }
    }

    fn stage(&mut self, Activations { site, stage, width, values, .. }: Activations<'_>) {
        let attention = matches!(stage, Stage::Query | Stage::Key | Stage::Value | Stage::Mask);
        let wanted = match self.keep {
            Keep::Attention => attention,
            Keep::Outline => {
                attention
                    || stage == Stage::Input
                    || (stage, site.layer) == (Stage::Hidden, self.last_layer)
            }
            Keep::AllIfSmall => true,
            Keep::Stream => matches!(stage, Stage::Input | Stage::Joined | Stage::Hidden),
            Keep::Layer(layer) => {
                site.layer == layer
                    || stage <= Stage::Input
                    || (stage == Stage::Hidden && site.layer + 1 == layer)
            }
        };
        if wanted {
            let kept = self.recording.entry((site, stage));
            let kept = kept.or_insert_with(|| Vectors {
                width,
                values: Vec::with_capacity(self.room * width).into(),
            });
            // Traces of earlier steps keep the vectors as they were.
            Arc::make_mut(&mut kept.values).extend_from_slice(values);
        } else if self.keep == Keep::Outline && stage == Stage::Hidden {
            let kept = self.outline.entry((site, stage));
            let kept = kept.or_insert_with(|| Rounded::with_capacity(width, self.room).into());
            Arc::make_mut(kept).extend(values);
        }
    }
}
