//! A network's last part: from the vectors that leave the blocks to its outputs.

use crate::network::design::{Design, Pooling};
use crate::ops::vector::{add, copy, rows, scale, take};
use crate::text::parallel::spread::Dense;
use crate::text::pass::batch::Batch;
use crate::text::pass::ops::norm;
use crate::text::weights::slot::Slot;
use crate::{Error, Stage};

/// Pools the stream, and runs the head on the result.
#[inline(never)]
pub(super) fn read_out(
    batch: &mut Batch<'_>,
    design: &Design,
    output: &mut [f32],
) -> Result<(), Error> {
    let Batch { model, ref mut memory, ref mut reporter, .. } = *batch;
    let (Design { width, head_inner, .. }, count) = (*design, design.output_rows());
    let site = design.kind().layer(design.layers.saturating_sub(1));
    let dense = |slot, activation, from: &[f32], to: &mut [f32]| {
        let linear = model.network_linear(design, slot)?;
        Dense { linear, activation, backend: model.backend() }.apply(from, to)
    };

    let skipped = if design.skip_class_token { width } else { 0 };
    let mut vectors = take(&mut &mut *memory.branch, count * width);
    pool(design.pooling, memory.stream.get_mut(skipped..).unwrap_or_default(), vectors);
    reporter.report(site, Stage::Pooled, width, vectors);
    if design.head_norm {
        norm(model, Slot::HeadNorm, vectors, memory.widened)?;
        reporter.report(site, Stage::HeadNorm, width, vectors);
    }
    if head_inner > 0 {
        let inner = take(&mut &mut *memory.work, count * head_inner);
        dense(Slot::HeadDense, Some(design.head_activation), vectors, inner)?;
        reporter.report(site, Stage::HeadInner, head_inner, inner);
        vectors = inner;
    }
    dense(Slot::Unembedding, None, vectors, output)
}

/// `to` has room for one token, or without pooling for them all.
fn pool(pooling: Pooling, tokens: &mut [f32], to: &mut [f32]) {
    copy(to, tokens);
    let mut count = 1.0;
    for token in rows(tokens, to.len()).skip(1) {
        match pooling {
            Pooling::None | Pooling::First => return,
            Pooling::Last => copy(to, token),
            Pooling::Mean => add(to, token),
            // Unlike `f32::max`, this keeps a NaN.
            Pooling::Max => to
                .iter_mut()
                .zip(token)
                .filter(|(to, x)| **x > **to || x.is_nan())
                .for_each(|(to, x)| *to = *x),
        }
        count += 1.0;
    }
    if pooling == Pooling::Mean {
        scale(to, 1.0 / count);
    }
}
