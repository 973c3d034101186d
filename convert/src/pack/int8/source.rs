//! The model in floats that is being rounded, and which stage each of its parameters reads.

use attnscope_kernel::{Linear, Weights};
use attnscope_model::internal::{self, Part, Shape, Slot};
use attnscope_model::network::Design;
use attnscope_model::{Config, Error, Kind, Model, Site, Stage};

/// A stage at one place in the model.
pub(super) type Point = (Site, Stage);

/// A text model or a network. Its weights are `[outputs, inputs]`, as in an image.
pub(super) struct Source<'a> {
    pub model: Model<'a>,
    /// A network's.
    pub design: Option<&'a Design>,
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

    pub fn linear(&self, slot: Slot) -> Result<Linear<'a>, Error> {
        match self.design {
            Some(design) if !matches!(slot, Slot::Block(..)) => {
                self.model.network_linear(design, slot)
            }
            _ => internal::linear(&self.model, slot),
        }
    }

    /// The stage that a linear layer reads. A stem reads none.
    pub fn input_of(&self, slot: Slot) -> Option<Point> {
        let (norm_first, is_network) = (self.config().norm_first, self.design.is_some());
        let Slot::Block(site, part) = slot else {
            let stage = match slot {
                Slot::Unembedding if is_network && self.has(Slot::HeadDense) => Stage::HeadInner,
                Slot::HeadDense if !is_network => Stage::Output,
                Slot::HeadDense | Slot::Unembedding if self.has(Slot::HeadNorm) => Stage::HeadNorm,
                Slot::HeadDense | Slot::Unembedding if is_network => Stage::Pooled,
                Slot::Unembedding => Stage::Output,
                _ => return None,
            };
            return Some((self.last(), stage));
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
