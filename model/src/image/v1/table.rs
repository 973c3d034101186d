//! The table of a version 1 image, in which a tensor is known by its place alone.

use attnscope_kernel::{Dtype, Weights};

use crate::text::tokenizer::pieces::Word;
use crate::text::weights::parameter::Parameter;
use crate::text::weights::slot::{Part, Shape, Slot};
use crate::{Config, Kind};

// These three lists are the order of the table in stored images, so they never change.
const SHARED: [Slot; 11] = [
    Slot::Tokens,
    Slot::Positions,
    Slot::Types,
    Slot::EmbeddingNorm,
    Slot::RelativeBias(Kind::Encoder),
    Slot::RelativeBias(Kind::Decoder),
    Slot::FinalNorm(Kind::Encoder),
    Slot::FinalNorm(Kind::Decoder),
    Slot::HeadDense,
    Slot::HeadNorm,
    Slot::Unembedding,
];
const KINDS: [Kind; 3] = [Kind::Encoder, Kind::Decoder, Kind::Cross];
const PARTS: [Part; 9] = [
    Part::Query,
    Part::Key,
    Part::Value,
    Part::Output,
    Part::AttentionNorm,
    Part::Gate,
    Part::Up,
    Part::Down,
    Part::FeedForwardNorm,
];

/// The number of slots in the table, used or not.
pub(super) fn len(config: &Config) -> usize {
    SHARED.len() + layers(config, &KINDS) * PARTS.len()
}

/// A slot's place in the table, if it has one.
fn index(slot: Slot, config: &Config) -> Option<usize> {
    let Slot::Block(site, part) = slot else {
        return SHARED.iter().position(|&shared| shared == slot);
    };
    let before = layers(config, KINDS.split(|&kind| kind == site.kind).next()?);
    let part = PARTS.iter().position(|&known| known == part)?;
    (site.layer < config.layers(site.kind))
        .then(|| SHARED.len() + (before + site.layer) * PARTS.len() + part)
}

fn layers(config: &Config, kinds: &[Kind]) -> usize {
    kinds.iter().map(|&kind| config.layers(kind)).sum()
}

#[derive(Clone, Copy)]
pub(in crate::image) struct Table<'a> {
    pub(super) image: &'a [u8],
    /// By slot, the offsets of its weight and bias in the image. 0 is none.
    pub(super) offsets: &'a [[Word; 2]],
}

impl<'a> Table<'a> {
    pub fn get(&self, slot: Slot, config: &Config) -> Option<Parameter<'a>> {
        let [weight, bias] = self.entry(slot, config)?;
        let Shape { rows, cols } = slot.shape(config)?;
        let bias = if bias == 0 { None } else { Some(self.tensor(bias, rows)?) };
        let weight = self.tensor(weight, rows.checked_mul(cols)?)?;
        Some(Parameter { weight, bias, transposed: None })
    }

    /// Whether every tensor that the config calls for lies inside the image, and there is no other.
    pub(super) fn is_complete(&self, config: &Config) -> bool {
        let has_head = self.get(Slot::Unembedding, config).is_some();
        Slot::all(config).all(|slot| {
            if slot.shape(config).is_some() && (has_head || !slot.is_head()) {
                self.get(slot, config).is_some()
            } else {
                self.entry(slot, config).is_none_or(|offsets| offsets == [0; 2])
            }
        })
    }

    fn entry(&self, slot: Slot, config: &Config) -> Option<[u32; 2]> {
        Some(self.offsets.get(index(slot, config)?)?.map(u32::from_le_bytes))
    }

    fn tensor(&self, offset: u32, len: usize) -> Option<Weights<'a>> {
        let bytes = self.image.get(offset as usize..)?.get(..len.checked_mul(2)?)?;
        Weights::from_le_bytes(Dtype::F16, bytes).ok().filter(|_| offset != 0)
    }
}
