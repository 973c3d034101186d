//! What a file of saved weights holds, whatever its format, and the trace that it makes.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::names::{EXPORTED, choose};
use super::outputs::Outputs;
use super::shape::{Batch, Shape};
use super::spelling;
use super::weights::Weights;
use crate::catalog::stored_name;
use crate::export::VERSION;
use crate::text::counted;
use crate::trace::{Attention, Kind, Measure, Size, Token, Trace};

pub const NO_PICKLES: &str = "loading one can run any code, so attnscope never does. Save \
                              torch.stack(attentions) with np.save, or as safetensors";

/// The fields of an export, all but its attention. Other people's files have few of them, or none.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Description {
    version: u32,
    model: Option<String>,
    measure: Option<String>,
    #[serde(alias = "key_tokens", alias = "encoder_tokens")]
    pub tokens: Option<Vec<String>>,
    pieces: Option<Vec<String>>,
    ids: Vec<u32>,
    pub query_tokens: Option<Vec<String>>,
    pub decoder_tokens: Option<Vec<String>>,
    decoder_ids: Vec<u32>,
    #[serde(flatten)]
    outputs: Outputs,
}

impl Description {
    /// The fields that a safetensors file's metadata may hold as JSON.
    pub const FIELDS: &str = "version tokens key_tokens pieces ids query_tokens decoder_tokens \
                              decoder_ids next masks labels logits window windows input frames output \
                              ablated no_positions special decoder_special visible positions \
                              read_token answers answer_tokens masked encoder_tokens sizes";
}

/// An array of weights, of which only the shape is known until it is read.
pub struct Array<'a> {
    shape: Vec<usize>,
    read: Box<dyn FnOnce() -> Result<Vec<f32>> + 'a>,
}

impl<'a> Array<'a> {
    pub fn new(shape: Vec<usize>, read: impl FnOnce() -> Result<Vec<f32>> + 'a) -> Self {
        Self { shape, read: Box::new(read) }
    }
}

#[derive(Default)]
pub struct Contents<'a> {
    /// One for each of the [`EXPORTED`] that the file has.
    pub arrays: [Option<Array<'a>>; 3],
    pub description: Description,
    /// How many texts the file is about, if its other arrays say.
    pub texts: Option<usize>,
}

impl<'a> Contents<'a> {
    pub fn new(attention: Array<'a>) -> Self {
        Self { arrays: [Some(attention), None, None], ..Self::default() }
    }

    /// The attentions of a file that has an `array` under each of `names`.
    pub fn find(
        names: &[String],
        mut array: impl FnMut(&str) -> Result<Array<'a>>,
    ) -> Result<Self> {
        let [own, decoder, cross] = choose(names)?.map(|name| name.map(&mut array).transpose());
        Ok(Self { arrays: [own?, decoder?, cross?], ..Self::default() })
    }

    /// Shows one item of a `batch`, with `labels` in place of the file's own for the keys.
    pub fn into_trace(
        self,
        file: &str,
        labels: Option<&[String]>,
        batch: Batch,
        fits: &dyn Fn(&Trace) -> Result<()>,
    ) -> Result<Trace> {
        let Self { arrays, description: about, texts } = self;
        ensure!(
            about.version <= VERSION,
            "it is an export of version {}, and this attnscope reads up to {VERSION}",
            about.version
        );
        let item = batch.item();
        let is_export = about.version > 0 && about.measure.is_some();
        ensure!(!is_export || item.is_none(), "an export has no batch; leave out --item");
        let shape = |array: &Array<'_>| Shape::new(&array.shape, item);
        let [own, decoder, cross] = arrays.each_ref().map(|it| it.as_ref().map(shape).transpose());
        let shapes = [own?, decoder?, cross?];
        let outline = shapes.map(|shape| Some(Weights::outline(shape?.axes)));
        fits(&about.trace(file, labels, outline)?)?;

        let is_one_text = texts.map_or(labels.is_some() || about.tokens.is_some(), |it| it == 1);
        let (mut all, mut notes) = ([None, None, None], Vec::new());
        for (role, (array, shape)) in arrays.into_iter().zip(shapes).enumerate() {
            let Some((Array { shape: given, read }, shape)) = array.zip(shape) else { continue };
            // Only here could the first axis be a batch, and be taken for layers or heads.
            let is_in_doubt = !is_export
                && batch == Batch::Unstated
                && matches!(given.len(), 3 | 4)
                && given[0] > 1;
            let doubt = || {
                let (count, axis) = (given[0], if given.len() == 4 { "layers" } else { "heads" });
                format!(
                    "the attention is {given:?}, which could be {count} {axis} or a batch of \
                     {count}; give --no-batch for {axis}, or --item N for one text of a batch"
                )
            };
            let may_be_batch =
                if given.len() == 4 { !is_one_text } else { texts == Some(given[0]) };
            ensure!(!(is_in_doubt && may_be_batch), doubt());
            let weights = Weights::new(shape.axes, &given, shape.select(read()?)?)?;
            ensure!(!(is_in_doubt && weights.is_padded_unevenly()), doubt());
            if about.measure()? == Measure::Weights && about.outputs.sizes(shape.axes).is_none() {
                notes.extend(weights.notes(if role == 0 {
                    "the attention"
                } else {
                    EXPORTED[role]
                }));
            }
            all[role] = Some(weights);
        }
        let mut trace = about.trace(file, labels, all)?;
        trace.notes = notes;
        about.outputs.restore(&mut trace);
        Ok(trace)
    }
}

impl Description {
    fn measure(&self) -> Result<Measure> {
        let Some(name) = &self.measure else { return Ok(Measure::Weights) };
        let known = Measure::ALL.into_iter().find(|known| known.name() == name);
        known.with_context(|| {
            format!("its measure is {name:?}, and not one of {:?}", Measure::ALL.map(Measure::name))
        })
    }

    /// Gives each of the [`EXPORTED`] its tokens, its kind and its masks.
    fn trace(
        &self,
        file: &str,
        labels: Option<&[String]>,
        [attention, decoder, cross]: [Option<Weights>; 3],
    ) -> Result<Trace> {
        let (attention, measure) = (attention.context("it has no attention")?, self.measure()?);
        let (sizes, [_, most @ ..]) = (self.outputs.sizes(attention.axes), attention.axes);
        let [heads, queries, keys] = sizes.as_ref().map_or(most, |sizes| sizes[0]);
        ensure!(
            measure != Measure::Rollout || heads == 1,
            "a rollout has one map a layer, and this has {heads}"
        );
        let rows = |name, weights: Weights| {
            weights.into_rows().within(self.outputs.visible(name), self.outputs.masked(name))
        };
        let joined = |name, kind, queries: Arc<[Token]>, keys: Arc<[Token]>, weights: Weights| {
            check_labels(&queries, &keys, weights.axes)?;
            anyhow::Ok(
                Attention::from_rows(kind, queries, keys, rows(name, weights)).holding(measure),
            )
        };
        let [special, decoder_special] = self.outputs.special();
        let key_tokens = match (labels, &self.tokens, &self.pieces) {
            (Some(labels), ..) => spelling::tokens_with(labels, None, special.as_deref()),
            (None, Some(texts), Some(pieces)) if texts.len() == pieces.len() => {
                spelling::tokens_with(pieces, Some(texts), special.as_deref())
            }
            _ => labelled(&self.tokens, keys),
        };
        let key_tokens = with_ids(self.outputs.with_frames(key_tokens), &self.ids);
        let (kind, query_tokens) = match &self.query_tokens {
            None if attention.is_causal && decoder.is_none() => (Kind::Decoder, key_tokens.clone()),
            None if queries == keys => (Kind::Encoder, key_tokens.clone()),
            labels => (Kind::Cross, labelled(labels, queries).into()),
        };
        let model = self.model.as_deref().map_or(file, stored_name);
        let own = match sizes {
            None => joined(EXPORTED[0], kind, query_tokens, key_tokens.clone(), attention)?,
            Some(sizes) => {
                check_labels(&query_tokens, &key_tokens, [1, heads, queries, keys])?;
                let sizes = Size::of_network(key_tokens.clone(), &sizes);
                Attention::from_sized_rows(kind, sizes, rows(EXPORTED[0], attention))
                    .holding(measure)
            }
        };
        let mut trace = Trace::new(model, own);

        for (name, kind, weights) in
            [(EXPORTED[1], Kind::Decoder, decoder), (EXPORTED[2], Kind::Cross, cross)]
        {
            let Some(weights) = weights else { continue };
            let [_, _, queries, keys] = weights.axes;
            if trace.primary().kind() == Kind::Decoder && queries == key_tokens.len() {
                // A decoder was saved alone, so the tokens are its own, and not those that it read.
                let read = Token::numbered(keys).into();
                trace.attentions.push(joined(name, kind, key_tokens.clone(), read, weights)?);
                continue;
            }
            let mut written = labelled(&self.decoder_tokens, queries);
            if let Some(special) = &decoder_special {
                (0..)
                    .zip(&mut written)
                    .for_each(|(at, token)| token.special = special.contains(&at));
            }
            let written = with_ids(written, &self.decoder_ids);
            // An export without special tokens leaves out a decoder's first key.
            let own = written[written.len().saturating_sub(keys)..].into();
            let read = if kind == Kind::Cross { key_tokens.clone() } else { own };
            trace.attentions.push(joined(name, kind, written, read, weights)?);
        }
        Ok(trace)
    }
}

fn labelled(labels: &Option<Vec<String>>, count: usize) -> Vec<Token> {
    labels.as_ref().map_or_else(|| Token::numbered(count), |labels| spelling::tokens(labels, None))
}

fn with_ids(mut tokens: Vec<Token>, ids: &[u32]) -> Arc<[Token]> {
    tokens.iter_mut().zip(ids).for_each(|(token, &id)| token.id = id);
    tokens.into()
}

fn check_labels(queries: &[Token], keys: &[Token], axes: [usize; 4]) -> Result<()> {
    let [.., rows, columns] = axes;
    for (labels, count, what) in [(keys.len(), columns, "keys"), (queries.len(), rows, "queries")] {
        let what = if rows == columns { "tokens" } else { what };
        ensure!(
            labels == count,
            "{} cannot name {count} {what}; give one for each, special tokens included",
            counted(labels, "label"),
        );
    }
    Ok(())
}
