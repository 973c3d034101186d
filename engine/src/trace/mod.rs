//! What every source yields and every view reads: tokens, attention and predictions.

mod attention;
mod block;
mod changes;
mod integers;
mod lens;
mod map;
mod names;
mod operand;
mod projections;
mod request;
mod rollout;
mod rows;
mod signal;
mod size;
mod token;
mod verdict;

use std::ops::Range;
use std::sync::Arc;

pub use attention::Attention;
pub use attnscope_convert::settings::{Compute, Rules, Store};
pub use attnscope_model::{HeadId, Kind, Site, Stage, Task};
pub use block::{Block, Recording, Vectors};
pub(crate) use block::{Outline, Rounded};
pub(crate) use changes::Changes;
pub use lens::{Lens, Measure};
pub use map::{Axis, Cell, Map};
pub use names::{SUBSCRIPTS, names};
pub(crate) use operand::Operand;
pub(crate) use projections::{Addend, Projections};
pub use projections::{Head, RoundedHead, Stages, WhatIf};
pub use request::Request;
pub use rows::Rows;
pub(crate) use rows::{Masked, Visible};
pub use signal::Signal;
pub use size::Size;
pub(crate) use token::looks_special;
pub use token::{CARRIER, CONTINUED, Prediction, SPACE, Token, sentence};
pub use verdict::Verdict;

use crate::picture::Photo;

/// A kind's name on the command line.
pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Encoder => "encoder",
        Kind::Decoder => "decoder",
        Kind::Cross => "cross",
    }
}

/// The likeliest words at one `[MASK]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Blank {
    /// Where the `[MASK]` stands among the tokens.
    pub position: usize,
    /// The candidates, likeliest first.
    pub candidates: Vec<Prediction>,
}

/// The text that a board is writing, of which a trace holds what is in the board's cache.
#[derive(Clone, Debug, Default)]
pub struct Story {
    /// The tokens that have left the cache.
    pub earlier: Arc<[Token]>,
    /// How many of the trace's first tokens were read again to fill the cache. They have no rows.
    pub carried: usize,
    /// The trace that ends with those, and has the rows with which they were written.
    pub before: Option<Arc<Trace>>,
    /// How many tokens the cache holds.
    pub positions: usize,
}

/// One run of a model, one tensor file, or one sequence from a board.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trace {
    /// The name of the model or the file. Safe for a terminal.
    pub model: String,
    /// A decoder's candidates for the next token, likeliest first.
    pub next: Vec<Prediction>,
    /// An encoder's candidates at each `[MASK]`, if it has the head for that.
    pub blanks: Vec<Blank>,
    /// What a fine-tuned encoder's task head says.
    pub verdict: Option<Arc<Verdict>>,
    /// The window that a network read, and its outputs.
    pub signal: Option<Signal>,
    /// The picture that was read, and its patches.
    pub photo: Option<Arc<Photo>>,
    /// The longer text that a board is writing.
    pub story: Option<Story>,
    /// What a model was asked. Files and boards have none.
    pub request: Option<Request>,
    /// What the user should know about this run, a sentence each.
    pub notes: Vec<String>,
    /// The stages that a model's run kept exactly.
    pub recording: Recording,
    /// Never empty.
    pub(crate) attentions: Vec<Attention>,
    /// If a network's layers differ in size, its attention as each of them has it.
    pub(crate) by_layer: Vec<Attention>,
    pub(crate) outline: Outline,
    /// What an export says of the run that it was saved from.
    pub(crate) saved_changes: Changes,
}

impl Trace {
    /// A trace of one attention, without predictions.
    pub fn new(model: &str, attention: Attention) -> Self {
        let model = crate::text::safe(model).into_owned();
        let uneven = (0..attention.layers()).filter(|_| !attention.is_even());
        Trace {
            by_layer: uneven.map(|layer| attention.at(layer).into_owned()).collect(),
            model,
            next: Vec::new(),
            blanks: Vec::new(),
            verdict: None,
            signal: None,
            photo: None,
            story: None,
            request: None,
            notes: Vec::new(),
            attentions: vec![attention],
            recording: Recording::new(),
            outline: Outline::new(),
            saved_changes: Changes::default(),
        }
    }

    /// Self-attention among `tokens`, from rows that were computed elsewhere.
    pub fn from_rows(model: &str, tokens: Vec<Token>, rows: Rows) -> Self {
        let tokens: Arc<[Token]> = tokens.into();
        let kind = if rows.causal { Kind::Decoder } else { Kind::Encoder };
        Trace::new(model, Attention::from_rows(kind, tokens.clone(), tokens, rows))
    }

    /// The one attention or, of an encoder-decoder, the encoder's, the decoder's and the cross.
    pub fn attentions(&self) -> &[Attention] {
        &self.attentions
    }

    /// The attention over the input text.
    pub fn primary(&self) -> &Attention {
        &self.attentions[0]
    }

    /// The attention of one kind, if the source has it.
    pub fn attention(&self, kind: Kind) -> Option<&Attention> {
        self.attentions.iter().find(|attention| attention.kind() == kind)
    }

    /// The attention of one kind, or else the first, with the tokens and the heads of `layer`.
    pub fn attention_at(&self, kind: Kind, layer: usize) -> &Attention {
        self.by_layer.get(layer).or(self.attention(kind)).unwrap_or(self.primary())
    }

    /// The signal, if the keys of `attention` lie along it.
    pub fn signal_under(&self, attention: &Attention) -> Option<&Signal> {
        let has_frames = attention.keys().iter().any(|key| !key.span.is_empty());
        self.signal.as_ref().filter(|signal| has_frames && signal.length() > 0)
    }

    /// The picture, if the keys of `attention` are its patches.
    pub fn photo_under(&self, attention: &Attention) -> Option<&Arc<Photo>> {
        self.photo.as_ref().filter(|photo| photo.patches().end == attention.keys().len())
    }

    /// The attention of one kind, or an error that says which there are.
    pub fn require(&self, kind: Kind) -> anyhow::Result<&Attention> {
        self.attention(kind).ok_or_else(|| {
            let present: Vec<_> = self.attentions.iter().map(|a| kind_name(a.kind())).collect();
            anyhow::anyhow!(
                "{} has no {} attention, only {}",
                self.model,
                kind_name(kind),
                present.join(", ")
            )
        })
    }

    /// What was switched off in this run, or in the one that it was saved from.
    pub(crate) fn changes(&self) -> Changes {
        let Some(request) = &self.request else { return self.saved_changes.clone() };
        let name = |&HeadId { site, head, .. }: &HeadId| {
            let is_named = self.attentions.len() > 1 && site.kind != Kind::Encoder;
            let kind = if is_named { format!("{}:", kind_name(site.kind)) } else { String::new() };
            format!("{kind}{}.{head}", site.layer)
        };
        let ablated = request.ablate.iter().map(name).collect();
        Changes { ablated, no_positions: request.no_positions }
    }

    /// The tokens of the input text.
    pub fn tokens(&self) -> &[Token] {
        self.primary().keys()
    }

    /// Where the reply lies among the tokens of `attention`. It is empty if there is none.
    pub fn reply_in(&self, attention: &Attention) -> Range<usize> {
        let request = self.request.as_ref().filter(|_| attention.kind() != Kind::Encoder);
        let count = attention.queries().len();
        count.saturating_sub(request.map_or(0, |request| request.reply.len()))..count
    }

    /// Every stage of one layer, if the text was short enough to keep them all.
    /// [`Engine::block`](crate::Engine::block) serves any text.
    pub fn block(&self, site: Site) -> Option<Arc<Block>> {
        let kept = self.recording.contains_key(&(site, Stage::Joined));
        kept.then(|| Arc::new(Block::new(&self.recording, site)))
    }

    /// A model's vector for one query token of `kind` after `depth` layers, 0 being its input.
    pub fn representation(&self, kind: Kind, depth: usize, token: usize) -> Option<Vec<f32>> {
        let kind = if kind == Kind::Cross { Kind::Decoder } else { kind };
        let stage = if depth == 0 { Stage::Input } else { Stage::Hidden };
        let place = (kind.layer(depth.saturating_sub(1)), stage);
        match self.recording.get(&place) {
            Some(exact) => exact.row(token).map(Vec::from),
            None => self.outline.get(&place)?.row(token),
        }
    }

    /// The size of the stages that a model's run kept exactly, which is most of its memory.
    pub fn bytes(&self) -> usize {
        self.recording.values().map(|vectors| size_of_val(&vectors.values[..])).sum()
    }
}
