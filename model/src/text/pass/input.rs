//! The first part of the forward pass: from token ids to the vectors that enter the first block.

use super::batch::Batch;
use super::ops::norm;
use super::tables::for_each_table;
use crate::ops::vector::{add, scale};
use crate::text::weights::slot::Slot;
use crate::{Error, Kind, Site, Stage};

/// Fills the stream with the sum of each token's rows of the embedding tables.
pub(super) fn embed(
    batch: &mut Batch<'_>,
    kind: Kind,
    ids: &[u32],
    types: &[u32],
) -> Result<(), Error> {
    let site = kind.layer(0);
    batch.memory.stream.fill(0.0);
    for_each_table(batch.model, batch.first, [ids, types], &mut |table, stage, rows| {
        add_rows(batch, site, table, stage, rows)?;
        if table == Slot::Tokens && batch.config.scale_input {
            scale(batch.memory.stream, libm::sqrtf(batch.config.width as f32));
        }
        Ok(())
    })?;
    if Slot::EmbeddingNorm.shape(batch.config).is_some() {
        norm(batch.model, Slot::EmbeddingNorm, batch.memory.stream, batch.memory.widened)?;
    }
    batch.report_stream(site, Stage::Input);
    Ok(())
}

/// Adds one row of a table to each token's vector.
fn add_rows(
    batch: &mut Batch<'_>,
    site: Site,
    table: Slot,
    stage: Stage,
    rows: &mut dyn Iterator<Item = usize>,
) -> Result<(), Error> {
    let (table, width) = (batch.model.parameter(table)?.weight, batch.config.width);
    for (vector, row) in batch.memory.branch.chunks_exact_mut(width).zip(rows) {
        table.slice(row * width..(row + 1) * width)?.read(vector)?;
    }
    batch.report_branch(site, stage);
    add(batch.memory.stream, batch.memory.branch);
    Ok(())
}
