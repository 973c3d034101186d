//! Migrates a text model in int8 from version 2, by way of the floats that its integers stand for.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use attnscope_model::internal::tags::Tag;
use attnscope_model::internal::{
    Element, Entry, Envelope, Part, Role, Shape, Slot, contents_of_version_2, model_of, sections,
    tensor_id,
};
use attnscope_model::{Config, ImageError};
use bytemuck::cast_slice;

use super::stored::{self, Module, Stored};
use crate::image::fields;
use crate::image::pieces::Tables;
use crate::image::writer::{Placed, Tensors};
use crate::pack::int8::{Seen, Source, input_of, round_all};
use crate::quantise::{MOST, Range};

/// What RoPE turned had this many units for each of the 8-bit queries' and keys'.
const ROTATED: f64 = 128.0;

/// The heads' outputs had this many units for each of the values'.
const JOINED: f64 = 256.0;

/// The same model in today's integers. Each stage keeps at least the room that it had.
pub fn text(bytes: &[u8]) -> Result<Vec<u8>> {
    let bytes = Envelope::open(bytes, 2)?.bytes;
    let (name, config, tokenizer) = contents_of_version_2(bytes)?;
    let (mut fields, data) = sections(bytes).ok_or(ImageError::Malformed("list of fields"))?;
    let entries = fields.records(Tag::Tensors).iter().map(Entry::decode).collect();
    let old = Old { config: &config, stored: Stored { entries, data } };

    let (mut floats, mut seen) = (Tensors::new(Element::F32), BTreeMap::new());
    for slot in Slot::all(&config).filter(|&slot| old.stored.has(id(slot))) {
        let shape = slot.shape(&config).context("it has a tensor that its model would not use")?;
        let ((weights, biases), known) = old.read(slot, shape)?;
        let is_finite = weights.iter().chain(biases.iter().flatten()).all(|x| x.is_finite());
        ensure!(is_finite, "its tensor {:#x} is damaged", id(slot));
        let weight = floats.append(cast_slice(&weights));
        let bias = biases.map(|biases| floats.append(cast_slice(&biases)));
        floats.placed.push(Placed { slot, shape, weight, bias });
        seen.insert(id(slot), known);
    }
    let source = Source::new(model_of(&config, &floats));
    let tensors = round_all(&source, &|slot| seen[&id(slot)].clone(), &[])?;
    let image = fields::write(name, &config, Tables::of(&tokenizer).as_ref(), &tensors);
    image.finish(&tensors).context("it would be over 4 GiB")
}

fn id(slot: Slot) -> stored::Slot {
    tensor_id(slot, Role::Weight)
}

struct Old<'a> {
    config: &'a Config,
    stored: Stored<'a>,
}

impl Old<'_> {
    fn scale(&self, slot: Slot) -> f64 {
        self.stored.scale(id(slot))
    }

    /// A slot in floats, and what its stored ranges tell of its input and its result.
    fn read(&self, slot: Slot, Shape { rows, cols }: Shape) -> Result<(Module, Seen)> {
        let module = match slot {
            Slot::Tokens => self.stored.scaled_rows(id(slot), [rows, cols])?,
            _ if slot.is_table() => (self.stored.table(id(slot), rows * cols)?, None),
            _ if slot.is_norm() => self.stored.norm(id(slot), rows)?,
            _ => return self.layer(slot, [rows, cols]),
        };
        Ok((module, Seen::default()))
    }

    fn layer(&self, slot: Slot, shape @ [outputs, inputs]: [usize; 2]) -> Result<(Module, Seen)> {
        let input = self.scale(input_of(self.config, slot).context("it has an unknown layer")?);
        // Layers that read one input shared its narrowing.
        let (narrower, input) = match slot {
            Slot::Block(site, Part::Key | Part::Value) => (Slot::Block(site, Part::Query), input),
            Slot::Block(site, Part::Gate) => (Slot::Block(site, Part::Up), input),
            Slot::Block(_, Part::Output) => (slot, input / JOINED),
            _ => (slot, input),
        };
        let narrowing = self.stored.narrowing(id(narrower), &vec![input; inputs])?;
        let module = self.stored.integer_layer(id(slot), shape, &narrowing, self.sums(slot)?)?;

        // The middle of a range stands for its mean, but not after an activation, which is mostly near 0.
        let is_inner = matches!(slot, Slot::Block(_, Part::Down));
        let means = narrowing.iter().filter(|_| !is_inner).map(|input| input.centre).collect();
        // All channels had the range of the widest. They start at half, and stretch as they need.
        let most = (self.scale(slot) * f64::from(i8::MAX) / 2.0) as f32;
        let is_cached = matches!(slot, Slot::Block(_, Part::Key | Part::Value));
        let ranges = vec![Range { least: -most, most }; if is_cached { outputs } else { 0 }];
        Ok((module, Seen { means, room: self.scale(slot) * MOST, ranges, ..Seen::default() }))
    }

    /// What a unit of a layer's results stood for, before any activation, gate or RoPE.
    fn sums(&self, slot: Slot) -> Result<f64> {
        let (config, scale) = (self.config, self.scale(slot));
        Ok(match slot {
            Slot::Block(site, Part::Query | Part::Key) if config.rotary_at(site).is_some() => {
                scale / ROTATED
            }
            Slot::Block(site, Part::Up) if config.gated => {
                let shift = self.stored.get(id(slot), stored::Role::Constants, 1)?[0];
                scale / self.scale(Slot::Block(site, Part::Gate)) / shift.exp2()
            }
            Slot::Block(_, Part::Up) => {
                self.stored.before_activation(id(slot), config.activation, 1.0)?
            }
            Slot::HeadDense => {
                self.stored.before_activation(id(slot), config.head_activation, 1.0)?
            }
            _ => scale,
        })
    }
}
