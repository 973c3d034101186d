//! The last part of the forward pass: from one token's final vector to the logits of the words.

use super::ops::{norm, project};
use crate::ops::vector::scale;
use crate::text::plan::Memory;
use crate::text::weights::slot::Slot;
use crate::{Config, Error, Model};

/// The logits of one token of the batch that ran last, counted from its start.
pub(crate) fn logits<'a>(
    model: &Model<'_>,
    mut memory: Memory<'a>,
    token: usize,
) -> Result<&'a mut [f32], Error> {
    let Config { width, vocab, .. } = *model.config();
    prepare(model, &mut memory, token)?;
    let logits = &mut memory.work[..vocab];
    project(model, &mut memory.crew, (Slot::Unembedding, None), &memory.branch[..width], logits)?;
    Ok(logits)
}

/// One of those logits.
#[cfg(feature = "std")]
pub(crate) fn logit(
    model: &Model<'_>,
    mut memory: Memory<'_>,
    token: usize,
    id: u32,
) -> Result<f32, Error> {
    let (Config { width, vocab, .. }, row) = (*model.config(), id as usize);
    if row >= vocab {
        return Err(Error::Token { id, vocab });
    }
    prepare(model, &mut memory, token)?;
    let linear = model.linear(Slot::Unembedding)?.select_outputs(row..row + 1)?;
    let (dense, mut logit) = (
        crate::text::parallel::spread::Dense { linear, activation: None, backend: model.backend() },
        [0.0],
    );
    dense.apply(&memory.branch[..width], &mut logit)?;
    Ok(logit[0])
}

/// Starts the branch with the vector that the unembedding reads.
#[inline]
fn prepare(model: &Model<'_>, memory: &mut Memory<'_>, token: usize) -> Result<(), Error> {
    let config = model.config();
    let Config { width, head_activation, .. } = *config;
    let hidden = &memory.stream[token * width..][..width];
    let vector = &mut memory.branch[..width];
    if config.decoder_layers > 0 {
        vector.copy_from_slice(hidden);
    } else {
        project(model, &mut memory.crew, (Slot::HeadDense, Some(head_activation)), hidden, vector)?;
        norm(model, Slot::HeadNorm, vector, memory.widened)?;
    }
    if config.scale_logits {
        scale(vector, 1.0 / libm::sqrtf(width as f32));
    }
    Ok(())
}
