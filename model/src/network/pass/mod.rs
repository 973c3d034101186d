//! A network's forward pass: its own input and head, around the blocks of the text models.
//!
//! Nothing that it reaches has a panic path, which `tests/checks/no-panic` proves.

mod frames;
pub(super) mod integers;
mod pooled;
mod whole;

use self::whole::Whole;
use super::design::Design;
use crate::ops::vector::copy;
use crate::text::pass::batch::Batch;
use crate::text::pass::blocks;
use crate::{Error, Model, Observer};

/// Runs a network on one window. The model's config is the design's.
pub fn window(
    model: &Model<'_>,
    design: &Design,
    window: &[f32],
    output: &mut [f32],
    buffer: &mut [f32],
    observer: &mut dyn Observer,
) -> Result<(), Error> {
    let mut batch = start_window(model, design, [window.len(), output.len()], buffer, observer);
    let batch = batch.as_mut().map_err(|&mut error| error)?;
    frames::embed(batch, design, window)?;
    blocks::run(batch, design.kind(), design.final_norm)?;
    pooled::read_out(batch, design, output)
}

// Its temporaries are off the stack again when the blocks run.
#[inline(never)]
fn start_window<'a>(
    model: &'a Model<'a>,
    design: &Design,
    [input, output]: [usize; 2],
    buffer: &'a mut [f32],
    observer: &'a mut dyn Observer,
) -> Result<Batch<'a>, Error> {
    design.check_run([input, design.input_len()], output, [buffer.len(), design.least_words()])?;
    Ok(Batch::new(model, &Whole, design.divide(buffer), (0, design.tokens()), observer))
}

/// Runs a network's head on the `vectors` that leave its blocks.
pub(crate) fn window_head(
    model: &Model<'_>,
    design: &Design,
    vectors: &[f32],
    output: &mut [f32],
    buffer: &mut [f32],
) -> Result<(), Error> {
    let (tokens, observer) = (design.tokens(), &mut ());
    design.check_run(
        [vectors.len(), tokens.saturating_mul(design.width)],
        output.len(),
        [buffer.len(), design.least_words()],
    )?;
    let batch = &mut Batch::new(model, &Whole, design.divide(buffer), (0, tokens), observer);
    copy(batch.memory.stream, vectors);
    pooled::read_out(batch, design, output)
}
