//! What a file of saved weights holds, whatever its format, and the trace that it makes.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::outputs::Outputs;
use super::spelling;
use super::weights::Weights;
use crate::catalog::stored_name;
use crate::export::VERSION;
use crate::tensors::Tensor;
use crate::text::{counted, safe};
use crate::trace::{Attention, Kind, Measure, Token, Trace, Visible};

pub const NO_PICKLES: &str = "loading one can run any code, so attnscope never does. Save \
                              torch.stack(attentions) with np.save, or as safetensors";

/// The names of an encoder-decoder's other two attentions.
pub const DECODER: &str = "decoder_attention";
pub const CROSS: &str = "cross_attention";

/// The fields of an export, all but its attention. Other people's files have few of them, or none.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Description {
    version: u32,
    model: Option<String>,
    measure: Option<String>,
    #[serde(alias = "key_tokens")]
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
                              read_token answers answer_tokens";
}

#[derive(Default)]
pub struct Contents {
    pub attention: Tensor,
    pub decoder: Option<Tensor>,
    pub cross: Option<Tensor>,
    pub description: Description,
    pub notes: Vec<String>,
}

impl Contents {
    pub fn new(attention: Tensor) -> Self {
        Self { attention, ..Self::default() }
    }

    /// The tensor `name`, and an encoder-decoder's other two, from a file's `tensor` of each name.
    pub fn read(name: &str, tensor: impl Fn(&str) -> Result<Option<Tensor>>) -> Result<Self> {
        let attention = tensor(name)?.with_context(|| format!("it has no {name}"))?;
        Ok(Self { decoder: tensor(DECODER)?, cross: tensor(CROSS)?, ..Self::new(attention) })
    }

    /// `labels` take the place of the file's own for the keys.
    pub fn into_trace(self, file: &str, labels: Option<Vec<String>>) -> Result<Trace> {
        let Self { attention, decoder, cross, description: about, mut notes } = self;
        ensure!(
            about.version <= VERSION,
            "it is an export of version {}, and this attnscope reads up to {VERSION}",
            about.version
        );
        let measure = about.measure.as_deref().filter(|name| *name != Measure::Weights.name());
        notes.extend(measure.map(|name| format!("these values are {}, not weights", safe(name))));
        let mut judged = |name, tensor| {
            let weights = Weights::new(tensor)?;
            notes.extend(weights.notes(name).into_iter().filter(|_| measure.is_none()));
            anyhow::Ok(weights)
        };
        let attention = judged("the attention", attention)?;
        let decoder = decoder.map(|tensor| judged(DECODER, tensor)).transpose()?;
        let cross = cross.map(|tensor| judged(CROSS, tensor)).transpose()?;

        let [_, heads, queries, keys] = attention.axes;
        // A rollout has one map a layer, so no head of a file with more may go unseen.
        let measure = Measure::ALL.into_iter().find(|known| Some(known.name()) == measure);
        let measure =
            measure.filter(|&it| it != Measure::Rollout || heads == 1).unwrap_or_default();
        let joined = |name, kind, queries, keys, weights| {
            let attention = joined(kind, queries, keys, weights, about.outputs.visible(name))?;
            anyhow::Ok(attention.holding(measure))
        };
        let [special, decoder_special] = about.outputs.special();
        let key_tokens = match (labels, &about.tokens, &about.pieces) {
            (Some(labels), ..) => spelling::tokens_with(&labels, None, special.as_deref()),
            (None, Some(texts), Some(pieces)) if texts.len() == pieces.len() => {
                spelling::tokens_with(pieces, Some(texts), special.as_deref())
            }
            _ => labelled(&about.tokens, keys),
        };
        let key_tokens = with_ids(about.outputs.with_frames(key_tokens), &about.ids);
        let (kind, query_tokens) = match &about.query_tokens {
            None if attention.is_causal && decoder.is_none() => (Kind::Decoder, key_tokens.clone()),
            None if queries == keys => (Kind::Encoder, key_tokens.clone()),
            labels => (Kind::Cross, labelled(labels, queries).into()),
        };
        let model = about.model.as_deref().map_or(file, stored_name);
        let mut trace = Trace::new(
            model,
            joined("attention", kind, query_tokens, key_tokens.clone(), attention)?,
        );

        for (name, kind, weights) in
            [(DECODER, Kind::Decoder, decoder), (CROSS, Kind::Cross, cross)]
        {
            let Some(weights) = weights else { continue };
            let [_, _, queries, keys] = weights.axes;
            let mut written = labelled(&about.decoder_tokens, queries);
            if let Some(special) = &decoder_special {
                (0..)
                    .zip(&mut written)
                    .for_each(|(at, token)| token.special = special.contains(&at));
            }
            let written = with_ids(written, &about.decoder_ids);
            // An export without special tokens leaves out a decoder's first key.
            let own = written[written.len().saturating_sub(keys)..].into();
            let read = if kind == Kind::Cross { key_tokens.clone() } else { own };
            trace.attentions.push(joined(name, kind, written, read, weights)?);
        }
        trace.notes = notes;
        about.outputs.restore(&mut trace);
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

fn joined(
    kind: Kind,
    queries: Arc<[Token]>,
    keys: Arc<[Token]>,
    weights: Weights,
    visible: Visible,
) -> Result<Attention> {
    let [.., rows, columns] = weights.axes;
    for (labels, count, what) in [(keys.len(), columns, "keys"), (queries.len(), rows, "queries")] {
        let what = if rows == columns { "tokens" } else { what };
        ensure!(
            labels == count,
            "{} cannot name {count} {what}; give one for each, special tokens included",
            counted(labels, "label"),
        );
    }
    Ok(Attention::from_rows(kind, queries, keys, weights.into_rows().within(visible)))
}
