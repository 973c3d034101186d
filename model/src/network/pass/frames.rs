//! A network's first part: from a window of frames to the vectors that enter the first block.

use attnscope_kernel::{Matrix, MatrixMut};

use crate::network::design::Design;
use crate::ops::vector::{add, copy, scale, take};
use crate::text::pass::batch::Batch;
use crate::text::weights::slot::Slot;
use crate::{Error, Stage};

/// Fills the stream with any class token and the stem's tokens, each with its position.
// Its frame is off the stack again when the blocks run.
#[inline(never)]
pub(super) fn embed(batch: &mut Batch<'_>, design: &Design, window: &[f32]) -> Result<(), Error> {
    let (model, memory, site) = (batch.model, &mut batch.memory, design.kind().layer(0));
    let Design { channels, width, .. } = *design;
    let mut tokens = &mut *memory.stream;
    if design.class_token {
        model.parameter(Slot::ClassToken)?.weight.read(take(&mut tokens, width))?;
    }

    let padded = take(&mut &mut *memory.work, design.padded_frames() * channels);
    padded.fill(0.0);
    copy(padded.get_mut(design.padding[0] * channels..).unwrap_or_default(), window);
    // A token's frames lie side by side, so a convolution is a linear layer on rows that overlap.
    let (stem, rows) = (model.network_linear(design, Slot::Stem)?, design.stem_tokens());
    let frames = Matrix::strided(padded, rows, stem.inputs(), design.stride * channels)?;
    stem.apply_on(model.backend(), frames, MatrixMut::new(tokens, rows, width)?)?;
    design.stem_activation.inspect(|activation| activation.apply_on(model.backend(), tokens));
    if design.scale_stem {
        scale(tokens, libm::sqrtf(width as f32));
    }
    batch.report_stream(site, Stage::Embedding);

    if model.position().is_some() {
        let (table, rows) = (model.parameter(Slot::Positions)?.weight, &mut *batch.memory.branch);
        table.slice(0..rows.len())?.read(rows)?;
        batch.report_branch(site, Stage::Position);
        add(batch.memory.stream, batch.memory.branch);
    }
    batch.report_stream(site, Stage::Input);
    Ok(())
}
