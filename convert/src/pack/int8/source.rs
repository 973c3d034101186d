//! The model in floats that is being rounded, and what each of its parameters reads.

use attnscope_kernel::Weights;
use attnscope_model::internal::{self, Part, Shape, Slot};
use attnscope_model::{Config, Error, Kind, Model, Site};

/// A text model. Its weights are `[outputs, inputs]`, as in an image.
pub(crate) struct Source<'a> {
    pub model: Model<'a>,
    /// Each slot that it has.
    pub slots: Vec<(Slot, Shape)>,
}

/// A slot's weight, and any bias.
pub(super) type Module = (Vec<f32>, Option<Vec<f32>>);

impl<'a> Source<'a> {
    pub fn new(model: Model<'a>) -> Self {
        let config = model.config();
        let slots = Slot::all(config).filter(|&slot| internal::parameter(&model, slot).is_ok());
        Self { model, slots: slots.filter_map(|slot| Some((slot, slot.shape(config)?))).collect() }
    }

    pub fn config(&self) -> &'a Config {
        self.model.config()
    }

    pub fn has(&self, slot: Slot) -> bool {
        self.slots.iter().any(|&(own, _)| own == slot)
    }

    pub(super) fn read(&self, slot: Slot) -> Result<Module, Error> {
        let read = |weights: Weights<'_>| {
            let mut values = vec![0.0; weights.len()];
            weights.read(&mut values).map(|()| values)
        };
        let parameter = internal::parameter(&self.model, slot)?;
        Ok((read(parameter.weight)?, parameter.bias.map(read).transpose()?))
    }
}

/// The last layer of a model that has one stack.
pub(super) fn last_layer(config: &Config) -> Site {
    let kind = if config.decoder_layers > 0 { Kind::Decoder } else { Kind::Encoder };
    kind.layer(config.layers(kind) - 1)
}

/// The slot whose result, or a sum at its scale, `slot` reads. A table reads none.
pub(crate) fn input_of(config: &Config, slot: Slot) -> Option<Slot> {
    let (last, norm_first) = (last_layer(config), config.norm_first);
    let or_else = |wanted: Slot, other| if wanted.shape(config).is_some() { wanted } else { other };
    let leaving =
        |site| Slot::Block(site, if norm_first { Part::Down } else { Part::FeedForwardNorm });
    let entering = |site: Site| match site.layer.checked_sub(1) {
        Some(before) => leaving(site.kind.layer(before)),
        None => or_else(Slot::EmbeddingNorm, Slot::Tokens),
    };
    let output = or_else(Slot::FinalNorm(last.kind), leaving(last));
    let Slot::Block(site, part) = slot else {
        return match slot {
            Slot::EmbeddingNorm => Some(Slot::Tokens),
            Slot::FinalNorm(_) => Some(leaving(last)),
            Slot::HeadDense => Some(output),
            Slot::HeadNorm => Some(Slot::HeadDense),
            Slot::Unembedding => Some(or_else(Slot::HeadNorm, output)),
            _ => None,
        };
    };
    let own = |part| Slot::Block(site, part);
    Some(match (part, norm_first) {
        (Part::Output, _) => own(Part::Value),
        (Part::Down, _) => own(Part::Up),
        (Part::AttentionNorm, false) | (Part::FeedForwardNorm, true) => own(Part::Output),
        (Part::FeedForwardNorm, false) => own(Part::Down),
        (Part::Up | Part::Gate, true) => own(Part::FeedForwardNorm),
        (Part::Up | Part::Gate, false) => own(Part::AttentionNorm),
        (Part::Query | Part::Key | Part::Value, true) => {
            or_else(own(Part::AttentionNorm), entering(site))
        }
        _ => entering(site),
    })
}

/// What a message calls the operation that a slot belongs to.
pub(super) fn describe(slot: Slot) -> String {
    let Slot::Block(site, part) = slot else {
        return String::from(match slot {
            Slot::EmbeddingNorm => "the embedding's norm",
            Slot::FinalNorm(_) => "the final norm",
            Slot::HeadDense => "the head's dense layer",
            Slot::HeadNorm => "the head's norm",
            Slot::Unembedding => "the output matrix",
            _ => "the embedding",
        });
    };
    let name = match part {
        Part::Query => "query projection",
        Part::Key => "key projection",
        Part::Value => "value projection",
        Part::Output => "output projection",
        Part::Gate => "gate",
        Part::Up => "up projection",
        Part::Down => "down projection",
        Part::FeedForwardNorm => "feed-forward norm",
        _ => "attention norm",
    };
    format!("the {name} of layer {}", site.layer)
}
