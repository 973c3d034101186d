//! The model in floats that is being rounded, and which stage each of its parameters reads.

use attnscope_kernel::Weights;
use attnscope_model::internal::{self, Part, Shape, Slot};
use attnscope_model::{Config, Error, Kind, Model, Site, Stage};

/// A stage at one place in the model.
pub(super) type Point = (Site, Stage);

/// A text model. Its weights are `[outputs, inputs]`, as in an image.
pub(super) struct Source<'a> {
    pub model: Model<'a>,
    /// Each slot that it has.
    pub slots: Vec<(Slot, Shape)>,
}

impl<'a> Source<'a> {
    pub fn config(&self) -> &'a Config {
        self.model.config()
    }

    pub fn kind(&self) -> Kind {
        if self.config().decoder_layers > 0 { Kind::Decoder } else { Kind::Encoder }
    }

    pub fn last(&self) -> Site {
        self.kind().layer(self.config().layers(self.kind()) - 1)
    }

    pub fn has(&self, slot: Slot) -> bool {
        self.slots.iter().any(|&(own, _)| own == slot)
    }

    /// A slot's weight, and any bias.
    pub fn read(&self, slot: Slot) -> Result<(Vec<f32>, Option<Vec<f32>>), Error> {
        let read = |weights: Weights<'_>| {
            let mut values = vec![0.0; weights.len()];
            weights.read(&mut values).map(|()| values)
        };
        let parameter = internal::parameter(&self.model, slot)?;
        Ok((read(parameter.weight)?, parameter.bias.map(read).transpose()?))
    }

    /// The word head's inner vector. The pass reports no stage of its head, so this and the next are
    /// named as if the head were one more layer.
    pub fn head_inner(&self) -> Point {
        (self.kind().layer(self.last().layer + 1), Stage::Inner)
    }

    /// That vector after the head's norm.
    pub fn head_norm(&self) -> Point {
        (self.head_inner().0, Stage::FeedForwardOutputNorm)
    }

    /// The stage that a linear layer reads.
    pub fn input_of(&self, slot: Slot) -> Option<Point> {
        let norm_first = self.config().norm_first;
        let Slot::Block(site, part) = slot else {
            return match slot {
                Slot::Unembedding if self.has(Slot::HeadNorm) => Some(self.head_norm()),
                Slot::HeadDense | Slot::Unembedding => Some((self.last(), Stage::Output)),
                _ => None,
            };
        };
        Some(match (part, site.layer) {
            (Part::Output, _) => (site, Stage::Joined),
            (Part::Down, _) => (site, Stage::Inner),
            (Part::Up | Part::Gate, _) if norm_first => (site, Stage::FeedForwardNorm),
            (Part::Up | Part::Gate, _) => (site, Stage::AttentionNorm),
            _ if norm_first && self.has(Slot::Block(site, Part::AttentionNorm)) => {
                (site, Stage::AttentionNorm)
            }
            (_, 0) => (site, Stage::Input),
            (_, layer) => (site.kind.layer(layer - 1), Stage::Hidden),
        })
    }
}
