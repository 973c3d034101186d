//! The vectors that a model's layers pass along.

use std::collections::BTreeMap;
use std::sync::Arc;

use attnscope_model::{Kind, Site, Stage};

/// One vector a token, end to end.
#[derive(Clone, Debug, Default)]
pub(crate) struct Vectors {
    pub width: usize,
    pub values: Arc<Vec<f32>>,
}

impl Vectors {
    pub fn row(&self, token: usize) -> Option<&[f32]> {
        self.values.get(token * self.width..(token + 1) * self.width)
    }
}

/// What a run kept of its stages.
pub(crate) type Recording = BTreeMap<(Site, Stage), Vectors>;

/// Every stage of one layer for every token, and the embeddings that its stack began with.
#[derive(Clone, Debug)]
pub struct Block {
    stages: BTreeMap<Stage, Vectors>,
    entering: Option<Vectors>,
}

impl Block {
    pub(crate) fn new(recording: &Recording, site: Site) -> Self {
        // A decoder's layer holds its cross-attention, and reports its other stages as its own.
        let stack = if site.kind == Kind::Cross { Kind::Decoder } else { site.kind };
        let shared = |at: Site, stage: Stage| {
            (at == stack.layer(0) && stage <= Stage::Input)
                || (at == stack.layer(site.layer) && stage >= Stage::FeedForwardNorm)
        };
        let stages = recording.iter().filter(|&(&(at, stage), _)| at == site || shared(at, stage));
        let entering = match site.layer.checked_sub(1) {
            Some(before) => (stack.layer(before), Stage::Hidden),
            None => (stack.layer(0), Stage::Input),
        };
        Block {
            stages: stages.map(|(&(_, stage), vectors)| (stage, vectors.clone())).collect(),
            entering: recording.get(&entering).cloned(),
        }
    }

    /// One token's vector at `stage`, if the model has that stage.
    pub fn vector(&self, stage: Stage, token: usize) -> Option<&[f32]> {
        self.stages.get(&stage)?.row(token)
    }

    /// One token's vector as it enters the layer.
    pub fn entering(&self, token: usize) -> Option<&[f32]> {
        self.entering.as_ref()?.row(token)
    }
}
