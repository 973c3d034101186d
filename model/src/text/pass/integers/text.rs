//! The two ends of a text model in integers: the embedding, and the head that predicts words.

use core::ops::Range;

use attnscope_kernel::int8::Multiplier;

use super::batch::{Batch, Scaled, Work};
use super::ops::{copy, dense, norm};
use super::reporter::Audience;
use super::text_steps::OfText;
use crate::ops::int8::{Softmax, saturate};
use crate::ops::vector::{rows, take};
use crate::text::pass::blocks::{self, Steps, Vectors};
use crate::text::pass::tables::for_each_table;
use crate::text::plan::integers::{Layout, Memory, cast};
use crate::text::weights::integers::{Fault, Role};
use crate::text::weights::slot::Slot;
use crate::{Error, Kind, Model, Observer, Stage};

/// Runs the encoder or the decoder over the tokens at `positions`.
pub(crate) fn run(
    model: &Model<'_>,
    (layout, arena): (&Layout, &mut [f32]),
    (kind, positions): (Kind, Range<usize>),
    [ids, types]: [&[u32]; 2],
    observer: &mut dyn Observer,
) -> Result<(), Error> {
    let audience = Audience::new(observer, kind, model.config().layers(kind));
    let batch = &mut Batch::new(model, layout, arena, (positions.start, positions.len()), audience);
    batch.text = Some(&OfText);
    let site = kind.layer(0);
    batch.stream.values.fill(0);
    for_each_table(model, positions.start, [ids, types], &mut |table, stage, rows| {
        look_up(batch, table, rows)?;
        batch.report(Vectors::Branch, site, stage);
        batch.add();
        batch.stream.scale = batch.branch.scale;
        Ok(())
    })?;
    if Slot::EmbeddingNorm.shape(batch.config).is_some() {
        batch.norm(Vectors::Stream, Slot::EmbeddingNorm)?;
    }
    batch.report(Vectors::Stream, site, Stage::Input);
    blocks::run(batch, kind, model.config().norm_first)
}

/// Fills the branch with one row of a table for each token. Only the tokens' own table is 8-bit.
fn look_up(
    batch: &mut Batch<'_>,
    slot: Slot,
    wanted: &mut dyn Iterator<Item = usize>,
) -> Result<(), Error> {
    let (table, width) = (batch.model.integers(slot)?, batch.config.width);
    for (vector, row) in rows(batch.branch.values, width).zip(wanted) {
        let place = row * width..(row + 1) * width;
        if slot == Slot::Tokens {
            let multiplier: &Multiplier =
                table.get(Role::Multipliers).get(row).ok_or(Fault::Damaged)?;
            let bytes: &[i8] = table.get(Role::Weight).get(place).ok_or(Fault::Damaged)?;
            let widen = |byte: i8| saturate(multiplier.apply(byte.into()));
            vector.iter_mut().zip(bytes).for_each(|(to, &byte)| *to = widen(byte));
        } else {
            copy(vector, table.get(Role::Weight).get(place).ok_or(Fault::Damaged)?);
        }
    }
    batch.branch.scale = table.scale;
    Ok(())
}

/// The logits of one token of the batch that ran last, counted from its start, or their softmax.
pub(crate) fn predict<'a>(
    model: &Model<'_>,
    memory: Memory<'a>,
    token: usize,
    wants_softmax: bool,
) -> Result<&'a mut [f32], Error> {
    let (Memory { stream, mut branch, bytes, mut wide, scratch, .. }, config) =
        (memory, model.config());
    let work = &mut Work { bytes, scratch };
    let mut vector = rows(stream, config.width).nth(token).ok_or(Fault::Damaged)?;
    if config.decoder_layers == 0 {
        let values = take(&mut branch, config.width);
        let scale = dense(model, work, (Slot::HeadDense, 1), vector, values)?;
        norm(model, Slot::HeadNorm, &mut Scaled { values, scale })?;
        vector = values;
    }
    let floats = take(&mut wide, config.vocab);
    let logits = take(&mut cast(floats), config.vocab);
    let scale = dense(model, work, (Slot::Unembedding, 1), vector, logits)?;
    let softmax = wants_softmax.then(|| Softmax::new(logits, scale));
    // From the end, so that a float covers only logits that have been read.
    for at in (0..floats.len()).rev() {
        let logit = cast(floats).get(at).copied().unwrap_or(0);
        floats[at] = softmax.map_or_else(|| scale.to_float(logit), |all| all.probability(logit));
    }
    Ok(floats)
}
