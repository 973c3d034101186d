//! The two ends of a text model in integers: the embedding, and the head that predicts words.

use attnscope_kernel::int8::Multiplier;

use super::batch::{Batch, Scaled};
use super::ops::{activated, copy, norm, project};
use crate::ops::int8::{Softmax, saturate};
use crate::ops::vector::{rows, take};
use crate::text::model::Tokens;
use crate::text::pass::blocks::{self, Steps, Vectors};
use crate::text::pass::tables::for_each_table;
use crate::text::plan::integers::{Memory, cast};
use crate::text::weights::integers::{Fault, Integers, Role};
use crate::text::weights::slot::Slot;
use crate::{Error, Model, Observer, Stage};

/// Runs the encoder or the decoder. A stage that is out of range fails it only once it has finished.
pub(crate) fn run(
    model: &Model<'_>,
    memory: Memory<'_>,
    Tokens { kind, positions, ids, types, .. }: Tokens<'_>,
    observer: &mut dyn Observer,
) -> Result<(), Error> {
    let batch = &mut Batch::new(model, memory, (positions.start, positions.len()), observer);
    let site = kind.layer(0);
    batch.stream.values.fill(0);
    for_each_table(model, positions.start, [ids, types], &mut |table, stage, rows| {
        look_up(batch, table, rows)?;
        batch.report(Vectors::Branch, site, stage);
        batch.add();
        Ok(())
    })?;
    if Slot::EmbeddingNorm.shape(batch.config).is_some() {
        batch.norm(Vectors::Stream, Slot::EmbeddingNorm)?;
    }
    batch.report(Vectors::Stream, site, Stage::Input);
    blocks::run(batch, kind)?;
    batch.reporter.outcome()
}

/// Fills the branch with one row of a table for each token. Only the tokens' own table is 8-bit.
fn look_up(
    batch: &mut Batch<'_>,
    slot: Slot,
    wanted: &mut dyn Iterator<Item = usize>,
) -> Result<(), Fault> {
    let (table, width) = (&batch.model.integers(slot)?, batch.config.width);
    for (vector, row) in rows(batch.branch.values, width).zip(wanted) {
        if slot == Slot::Tokens {
            vector.fill(0);
            add_row(table, Role::WEIGHTS, row, vector)?;
            if table.is_widened() {
                add_row(table, Role::REMAINDERS, row, vector)?;
            }
        } else {
            let values = table.get(Role::Weight).get(row * width..(row + 1) * width);
            copy(vector, values.ok_or(Fault::Damaged)?);
        }
    }
    batch.branch.scale = table.scale;
    Ok(())
}

#[inline(never)]
fn add_row(
    table: &Integers<'_>,
    [bytes, multipliers]: [Role; 2],
    row: usize,
    to: &mut [i16],
) -> Result<(), Fault> {
    let multiplier: &Multiplier = table.get(multipliers).get(row).ok_or(Fault::Damaged)?;
    let bytes = table.get::<i8>(bytes).get(row * to.len()..(row + 1) * to.len());
    for (to, &byte) in to.iter_mut().zip(bytes.ok_or(Fault::Damaged)?) {
        *to = saturate(multiplier.apply(byte.into()).wrapping_add((*to).into()));
    }
    Ok(())
}

/// The logits of one token of the batch that ran last, counted from its start, or their softmax.
pub(crate) fn predict<'a>(
    model: &Model<'_>,
    Memory { stream, mut branch, mut work, scratch, .. }: Memory<'a>,
    token: usize,
    wants_softmax: bool,
) -> Result<&'a mut [f32], Error> {
    let config = model.config();
    let mut vector = rows(stream, config.width).nth(token).ok_or(Fault::Damaged)?;
    if config.decoder_layers == 0 {
        let (dense, values) = (&model.integers(Slot::HeadDense)?, take(&mut branch, config.width));
        activated(dense, (vector, 1), values, scratch)?;
        norm(model, Slot::HeadNorm, &mut Scaled { values, scale: dense.scale })?;
        vector = values;
    }
    let (layer, floats) = (&model.integers(Slot::Unembedding)?, take(&mut work, config.vocab));
    let (logits, scale) = (take(&mut cast(floats), config.vocab), layer.scale);
    project(layer, (vector, 1), logits, scratch)?;
    if wants_softmax {
        Softmax::in_place(cast(floats), scale);
        return Ok(floats);
    }
    // From the end, so that a float covers only logits that have been read.
    for at in (0..floats.len()).rev() {
        floats[at] = scale.to_float(cast(floats).get(at).copied().unwrap_or(0));
    }
    Ok(floats)
}
