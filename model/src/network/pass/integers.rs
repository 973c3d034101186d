//! The two ends of a network in integers: the stem, and the pooling with the head.

use attnscope_kernel::Matrix;

use crate::network::design::{Design, Pooling};
use crate::ops::int8::{Scale, divide_rounding, is_finite, narrow_one};
use crate::ops::vector::take;
use crate::text::pass::blocks::{self, Steps, Vectors};
use crate::text::pass::integers::batch::{Batch, Scaled};
use crate::text::pass::integers::ops::{activated, copy, dense, norm};
use crate::text::pass::integers::reporter::{Audience, Values};
use crate::text::plan::integers::{Layout, cast};
use crate::text::weights::integers::{Fault, Integers, Role};
use crate::text::weights::slot::Slot;
use crate::{Error, Model, Stage};

/// A window of `[frames][channels]`.
#[derive(Clone, Copy)]
pub(crate) enum Frames<'a> {
    Floats(&'a [f32]),
    /// At the scales of the stem's input.
    Integers(&'a [i16]),
}

/// Runs a network on one window. Gives the outputs, which are in `buffer`, and their scale.
#[inline]
pub(crate) fn run<'a>(
    model: &'a Model<'a>,
    design: &Design,
    (frames, outputs): (Frames<'_>, usize),
    buffer: &'a mut [f32],
    audience: Audience<'a>,
) -> Result<(&'a [i16], Scale), Error> {
    let mut batch = start(model, design, (frames, outputs), buffer, audience);
    let batch = batch.as_mut().map_err(|error| *error)?;
    embed(batch, design, frames)?;
    blocks::run(batch, design.kind(), design.final_norm)?;
    Ok(read_out(batch, design)?)
}

// The frames of this and the next two are off the stack again when the blocks run.
#[inline(never)]
fn start<'a>(
    model: &'a Model<'a>,
    design: &Design,
    (frames, outputs): (Frames<'_>, usize),
    buffer: &'a mut [f32],
    audience: Audience<'a>,
) -> Result<Batch<'a>, Error> {
    let inputs = match frames {
        Frames::Floats(values) => values.len(),
        Frames::Integers(values) => values.len(),
    };
    let layout = Layout::of_window(design, model.config());
    design.check_run([inputs, design.input_len()], outputs, [buffer.len(), layout.words()])?;
    if let Frames::Floats(values) = frames
        && let Some(at) = values.iter().position(|&value| !is_finite(value))
    {
        return Err(Error::InputNotFinite(at));
    }
    Ok(Batch::new(model, &layout, buffer, (0, design.tokens()), audience))
}

/// Fills the stream with any class token and the stem's tokens, each with its position.
#[inline(never)]
fn embed(batch: &mut Batch<'_>, design: &Design, frames: Frames<'_>) -> Result<(), Fault> {
    let (model, site) = (batch.model, design.kind().layer(0));
    let mut tokens = &mut *batch.stream.values;
    if design.class_token {
        copy(take(&mut tokens, design.width), model.integers(Slot::ClassToken)?.get(Role::Weight));
    }
    let stem = &model.integers(Slot::Stem)?;
    let padded = take(&mut &mut *batch.work.bytes, design.padded_frames() * design.channels);
    pad(stem, design, frames, padded).ok_or(Fault::Damaged)?;
    // A token's frames lie side by side, so a convolution is a linear layer on rows that overlap.
    let [inputs, stride] = [design.kernel, design.stride].map(|frames| frames * design.channels);
    let input = Matrix::strided(padded, design.stem_tokens(), inputs, stride)?;
    batch.stream.scale = activated(stem, input, tokens, batch.work.scratch)?;
    batch.report(Vectors::Stream, site, Stage::Embedding);

    if model.position().is_some() {
        copy(batch.branch.values, model.integers(Slot::Positions)?.get(Role::Weight));
        batch.branch.scale = batch.stream.scale;
        batch.report(Vectors::Branch, site, Stage::Position);
        batch.add();
    }
    batch.report(Vectors::Stream, site, Stage::Input);
    Ok(())
}

/// Narrows the window, with its frames of zeros before and after.
fn pad(stem: &Integers<'_>, design: &Design, frames: Frames<'_>, to: &mut [i8]) -> Option<()> {
    let mut channel = 0;
    for (at, to) in to.iter_mut().enumerate() {
        let (at, scale) =
            (at.wrapping_sub(design.padding[0] * design.channels), stem.input_scale(channel)?);
        let value = match frames {
            Frames::Integers(values) => values.get(at).copied(),
            Frames::Floats(values) => values.get(at).map(|&value| scale.to_integer(value)),
        };
        *to = narrow_one(value.unwrap_or(0), *stem.get(Role::Ranges).get(channel)?);
        channel = if channel + 1 < design.channels { channel + 1 } else { 0 };
    }
    Some(())
}

/// Pools the stream, and runs the head on the result.
#[inline(never)]
fn read_out<'a>(batch: &mut Batch<'a>, design: &Design) -> Result<(&'a [i16], Scale), Fault> {
    let Batch { model, ref mut work, ref mut reporter, .. } = *batch;
    let (Design { width, head_inner, .. }, rows) = (*design, design.output_rows());
    let site = design.kind().layer(design.layers.saturating_sub(1));
    let mut wide = cast(core::mem::take(&mut batch.wide));

    let skipped = if design.skip_class_token { width } else { 0 };
    let values = take(&mut &mut *batch.branch.values, rows * width);
    pool(design.pooling, batch.stream.values.get(skipped..).unwrap_or_default(), values);
    let mut vectors = Scaled { values, scale: batch.stream.scale };
    reporter.report((site, Stage::Pooled), width, Values::Wide(vectors.values), vectors.scale);
    if design.head_norm {
        norm(model, Slot::HeadNorm, &mut vectors)?;
        reporter.report(
            (site, Stage::HeadNorm),
            width,
            Values::Wide(vectors.values),
            vectors.scale,
        );
    }
    let outputs = take(&mut wide, design.output_len());
    if head_inner > 0 {
        let inner = take(&mut wide, rows * head_inner);
        let scale = dense(model, work, (Slot::HeadDense, rows), vectors.values, inner)?;
        reporter.report((site, Stage::HeadInner), head_inner, Values::Wide(inner), scale);
        vectors.values = inner;
    }
    let scale = dense(model, work, (Slot::Unembedding, rows), vectors.values, outputs)?;
    Ok((outputs, scale))
}

/// `to` has room for one token, or without pooling for them all.
fn pool(pooling: Pooling, tokens: &[i16], to: &mut [i16]) {
    let width = to.len();
    for (mut at, to) in to.iter_mut().enumerate() {
        let (mut sum, mut count) = (0_i32, 0);
        while let Some(&x) = tokens.get(at) {
            *to = match pooling {
                Pooling::Max if count > 0 => x.max(*to),
                Pooling::First if count > 0 => break,
                _ => x,
            };
            (sum, count, at) = (sum + i32::from(x), count + 1, at + width);
        }
        if pooling == Pooling::Mean {
            *to = divide_rounding(sum, count);
        }
    }
}
