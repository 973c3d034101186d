//! Finds each slot's tensors in a checkpoint, and holds them to the shapes that its config gives.

use std::borrow::ToOwned;
use std::collections::BTreeMap;
use std::format;
use std::string::{String, ToString};
use std::vec::Vec;

use attnscope_kernel::Dtype;

use super::config::Description;
use super::error::CheckpointError as E;
use super::files::Entry;
use super::layout::{Layout, Located, Span};
use super::names;
use super::unused::Known;
use crate::text::weights::slot::{Part, Shape, Slot};
use crate::{Family, Kind};

/// What a task's class or a wrapper put before every name, such as `bert.` or `_orig_mod.model.`.
fn prefix<'a>(
    description: &Description,
    tensors: &'a BTreeMap<String, Entry>,
) -> Result<&'a str, E> {
    let config = &description.config;
    let first = config
        .sites()
        .next()
        .and_then(|site| names::module(config, Slot::Block(site, Part::Query)));
    let anchor = format!("{}.weight", first.unwrap_or_default());
    let prefixes = tensors.keys().filter_map(|name| name.strip_suffix(&anchor));
    let prefixes: Vec<_> =
        prefixes.filter(|prefix| prefix.is_empty() || prefix.ends_with('.')).collect();
    match prefixes[..] {
        [] => Err(E::Missing(anchor)),
        [only] => Ok(only),
        _ => Err(E::SeveralModels(prefixes.into_iter().take(8).map(ToOwned::to_owned).collect())),
    }
}

pub(super) struct Finder<'a> {
    pub description: &'a Description,
    pub tensors: &'a BTreeMap<String, Entry>,
    /// What stands before the names of the base model.
    pub prefix: &'a str,
}

impl<'a> Finder<'a> {
    pub fn new(
        description: &'a Description,
        tensors: &'a BTreeMap<String, Entry>,
    ) -> Result<Self, E> {
        Ok(Self { description, tensors, prefix: prefix(description, tensors)? })
    }

    /// Every slot's tensors, by [`Slot::index`], and all the names that were looked for.
    pub fn all(&self, has_task: bool) -> Result<(Vec<Option<Located>>, Known), E> {
        let config = &self.description.config;
        // A decoder that was tuned for a task predicts no tokens, even if its weights are tied.
        let has_head = self.has_head() && !(has_task && config.decoder_layers > 0);
        let located = Slot::all(config).map(|slot| match slot.shape(config) {
            Some(shape) if has_head || !slot.is_head() => self.locate(slot, shape).map(Some),
            _ => Ok(None),
        });
        let located = located.collect::<Result<_, _>>()?;
        self.refuse_extra_layers()?;
        Ok((located, self.known(has_head)))
    }

    fn locate(&self, slot: Slot, shape: Shape) -> Result<Located, E> {
        let layout = Layout::of(self.description.config.family, slot);
        let (dims, outputs) = layout.stored_shape(slot, shape);
        let weight = self.span(&self.weight_names(slot), &dims)?;
        let bias = self.has_bias(slot).then(|| self.span(&self.bias_names(slot), &[outputs]));
        Ok(Located { weight, transposed: None, bias: bias.transpose()? })
    }

    fn known(&self, has_head: bool) -> Known {
        let prefixes = [self.prefix, self.outer_prefix()].map(ToOwned::to_owned);
        let (config, mut known) =
            (&self.description.config, Known { prefixes, ..Known::default() });
        let runs = |slot: &Slot| slot.shape(config).is_some() && (has_head || !slot.is_head());
        for slot in Slot::all(config).filter(runs) {
            known.running.extend(self.module(slot).map(|module| module + ".weight"));
            known.tensors.extend(self.weight_names(slot));
            let biases = self.bias_names(slot).into_iter();
            if self.has_bias(slot) {
                known.tensors.extend(biases);
            } else {
                let present = biases.filter(|name| self.tensors.contains_key(name));
                known.undeclared.extend(present.map(|name| (name, self.bias_key(slot))));
            }
        }
        known
    }

    /// The key of `config.json` that gives a slot a bias.
    fn bias_key(&self, slot: Slot) -> Option<&'static str> {
        use Family::{Gemma3, GptNeoX, Llama, ModernBert, Qwen3};
        match (self.description.config.family, slot) {
            (family, _) if slot.is_norm() => (family == ModernBert).then_some("norm_bias"),
            (family, Slot::Block(_, Part::Gate | Part::Up | Part::Down)) => {
                matches!(family, Llama | ModernBert).then_some("mlp_bias")
            }
            (Llama | Qwen3 | Gemma3 | GptNeoX | ModernBert, Slot::Block(..)) => {
                Some("attention_bias")
            }
            (ModernBert, Slot::HeadDense) => Some("classifier_bias"),
            (ModernBert, Slot::Unembedding) => Some("decoder_bias"),
            _ => None,
        }
    }

    fn has_bias(&self, slot: Slot) -> bool {
        self.description.biases.includes(slot)
    }

    /// A bare model has no head, and nor has a classifier, unless it is a decoder with tied weights.
    fn has_head(&self) -> bool {
        let config = &self.description.config;
        let first = if config.decoder_layers == 0 { Slot::HeadDense } else { Slot::Unembedding };
        // ModernBERT's classifiers start with the same two modules as its masked-word head.
        let classifier = format!("{}classifier.weight", self.prefix_of(first));
        let classifies =
            config.family == Family::ModernBert && self.tensors.contains_key(&classifier);
        !classifies && self.find(&self.weight_names(first)).is_some()
    }

    fn module(&self, slot: Slot) -> Option<String> {
        let name = names::module(&self.description.config, slot)?;
        Some(format!("{}{name}", self.prefix_of(slot)))
    }

    fn prefix_of(&self, slot: Slot) -> &str {
        // A head stands beside the base model, one level out. T5's is inside the only level.
        let beside = slot.is_head() && self.description.config.family != Family::T5;
        if beside { self.outer_prefix() } else { self.prefix }
    }

    /// What stands before the names of the modules beside the base model.
    pub fn outer_prefix(&self) -> &str {
        self.prefix.trim_end_matches('.').rfind('.').map_or("", |dot| &self.prefix[..=dot])
    }

    fn names(&self, slot: Slot, endings: [&str; 2]) -> Vec<String> {
        let module = self.module(slot);
        module
            .iter()
            .flat_map(|module| endings.map(|ending| format!("{module}.{ending}")))
            .collect()
    }

    /// A slot's names, the usual one first. Safetensors keeps one copy of tied weights, under any of
    /// their names.
    fn weight_names(&self, slot: Slot) -> Vec<String> {
        let own = |slot| {
            let mut names = self.names(slot, ["weight", "gamma"]);
            // GPT-NeoX's output matrix has the common name in a state dict of `transformers` 5.
            if (self.description.config.family, slot) == (Family::GptNeoX, Slot::Unembedding) {
                names.push(format!("{}lm_head.weight", self.prefix_of(slot)));
            }
            names
        };
        if matches!(Layout::of(self.description.config.family, slot), Layout::Bare) {
            return Vec::from_iter(self.module(slot));
        }
        let embeddings = || {
            let stacks = ["encoder", "decoder"]
                .map(|stack| format!("{}{stack}.embed_tokens.weight", self.prefix));
            [own(Slot::Tokens), stacks.into()].concat()
        };
        match (slot, self.description.tied) {
            (Slot::Tokens, true) => [embeddings(), own(Slot::Unembedding)].concat(),
            (Slot::Tokens, false) => embeddings(),
            (Slot::Unembedding, true) => [own(slot), embeddings()].concat(),
            _ => own(slot),
        }
    }

    fn bias_names(&self, slot: Slot) -> Vec<String> {
        let mut names = self.names(slot, ["bias", "beta"]);
        if slot == Slot::Unembedding {
            names.extend(names.first().map(|name| name.replace(".decoder.bias", ".bias")));
        }
        names
    }

    fn find(&self, names: &[String]) -> Option<(&String, &Entry)> {
        names.iter().find_map(|name| self.tensors.get_key_value(name))
    }

    pub fn span(&self, names: &[String], shape: &[usize]) -> Result<Span, E> {
        let missing = || E::Missing(names.first().cloned().unwrap_or_default());
        let (name, entry) = self.find(names).ok_or_else(missing)?;
        let dtype = match entry.dtype {
            safetensors::Dtype::F32 => Dtype::F32,
            safetensors::Dtype::F16 => Dtype::F16,
            safetensors::Dtype::BF16 => Dtype::Bf16,
            other => return Err(E::Dtype { name: name.clone(), dtype: other.to_string() }),
        };
        if entry.shape != shape {
            return Err(E::Shape {
                name: name.clone(),
                found: entry.shape.clone(),
                expected: shape.into(),
            });
        }
        Ok(Span { file: entry.file, range: entry.range.clone(), dtype })
    }

    fn refuse_extra_layers(&self) -> Result<(), E> {
        for kind in [Kind::Encoder, Kind::Decoder] {
            let layers = self.description.config.layers(kind);
            let next = self.weight_names(Slot::Block(kind.layer(layers), Part::Query));
            if let Some((name, _)) = self.find(&next).filter(|_| layers > 0) {
                return Err(E::ExtraLayer { name: name.clone(), layers });
            }
        }
        Ok(())
    }
}
