//! The forward pass, in three parts. The [`input`] makes a vector for each token, and the [`blocks`]
//! work on those vectors. The [`head`] reads words from one of them, or `task` a fine-tuned encoder's
//! labels.
//!
//! Nothing here is generic over the caller's types, so it is compiled once, with this crate.

mod attention;
mod batch;
mod blocks;
mod cache;
mod cached;
mod head;
mod input;
pub(crate) mod integers;
mod ops;
mod reporter;
mod steps;
mod tables;
#[cfg(feature = "std")]
mod task;
#[cfg(feature = "std")]
mod variants;
mod watcher;

use core::ops::Range;

use self::batch::Batch;
pub(crate) use self::head::logits;
#[cfg(feature = "std")]
pub(crate) use self::{head::logit, task::logits as task_logits, variants::Variants};
use super::plan::Memory;
use crate::{Error, Kind, Model, Observer, Plan};

/// The tokens of a text at `positions`, which are at most the plan's batch.
pub(crate) fn batch<'a>(
    model: &'a Model<'a>,
    plan: &'a Plan,
    arena: &'a mut [f32],
    positions: Range<usize>,
    observer: &'a mut dyn Observer,
) -> Batch<'a> {
    let (memory, len) = (plan.divide(arena), positions.len() * model.config().width);
    let (stream, branch) = (memory.stream, memory.branch);
    let memory = Memory { stream: &mut stream[..len], branch: &mut branch[..len], ..memory };
    Batch::new(model, plan, memory, (positions.start, positions.len()), observer)
}

/// Runs the encoder, and then projects its output for every cross-attention.
pub(crate) fn encode(
    batch: &mut Batch<'_>,
    plan: &Plan,
    ids: &[u32],
    types: &[u32],
) -> Result<(), Error> {
    input::embed(batch, Kind::Encoder, ids, types)?;
    blocks::run(batch, Kind::Encoder)?;
    cached::cache_source(batch, plan)
}

/// Runs the decoder, whose cross-attention, if any, sees `source` tokens.
pub(crate) fn decode(batch: &mut Batch<'_>, ids: &[u32], source: usize) -> Result<(), Error> {
    batch.source = source;
    input::embed(batch, Kind::Decoder, ids, &[])?;
    blocks::run(batch, Kind::Decoder)
}
