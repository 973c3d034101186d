//! The vectors that a model's layers pass along.

use std::collections::BTreeMap;
use std::sync::Arc;

use attnscope_model::{Kind, Site, Stage};

/// One vector a token, end to end.
#[derive(Clone, Debug, Default)]
pub struct Vectors {
    /// The length of one vector.
    pub width: usize,
    /// Their elements.
    pub values: Arc<Vec<f32>>,
}

impl Vectors {
    /// One token's vector.
    pub fn row(&self, token: usize) -> Option<&[f32]> {
        self.values.get(token * self.width..(token + 1) * self.width)
    }
}

/// Vectors at half their size, each in 16 bits at a scale that fits its largest value. Unlike f16, that
/// holds the huge values in some models' last layers.
#[derive(Clone, Debug)]
pub(crate) struct Rounded {
    width: usize,
    scales: Vec<f32>,
    counts: Vec<i16>,
}

impl Rounded {
    pub fn with_capacity(width: usize, tokens: usize) -> Self {
        Rounded { width, scales: Vec::new(), counts: Vec::with_capacity(tokens * width) }
    }

    pub fn extend(&mut self, values: &[f32]) {
        for vector in values.chunks(self.width) {
            let largest = vector.iter().fold(f32::MIN_POSITIVE, |most, x| most.max(x.abs()));
            let scale = largest / f32::from(i16::MAX);
            self.scales.push(scale);
            self.counts.extend(vector.iter().map(|x| (x / scale).round() as i16));
        }
    }

    pub fn row(&self, token: usize) -> Option<Vec<f32>> {
        let (scale, counts) = (self.scales.get(token)?, self.counts.chunks(self.width).nth(token)?);
        Some(counts.iter().map(|&count| f32::from(count) * scale).collect())
    }
}

/// What enters a model and what leaves each layer, where a text is too long to keep them exactly.
pub(crate) type Outline = BTreeMap<(Site, Stage), Arc<Rounded>>;

/// What a run kept of its stages.
pub type Recording = BTreeMap<(Site, Stage), Vectors>;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rounded_vector_is_close_at_its_own_scale() {
        let vectors = [[3e6, -1e6, 7.0], [1e-4, -3e-4, 2e-5], [0.0; 3]];
        let mut rounded = Rounded::with_capacity(3, 0);
        rounded.extend(vectors.as_flattened());
        for (token, largest) in [3e6, 3e-4, 0.0].into_iter().enumerate() {
            for (found, exact) in rounded.row(token).unwrap().iter().zip(vectors[token]) {
                assert!((found - exact).abs() <= largest * 2e-5, "{found} for {exact}");
            }
        }
        assert_eq!(rounded.row(3), None);
    }
}
