//! The last part of a fine-tuned model's pass: from the final vectors to the logits of its labels.

use std::vec;
use std::vec::Vec;

use super::ops::norm_with;
use crate::ops::vector::{add, scale};
use crate::text::parallel::spread::Dense;
use crate::text::task::{Reads, Squash};
use crate::{Error, Model, Task, TaskHead};

/// The logits of a text whose final `vectors` are given: a row for the text, or one for each token.
pub(crate) fn logits(
    model: &Model<'_>,
    head: &TaskHead<'_>,
    vectors: &[f32],
) -> Result<Vec<f32>, Error> {
    let width = model.config().width;
    if head.output.inputs() != head.reads.width(width) {
        return Err(Error::OtherModel);
    }
    let apply = |linear, activation, from: &[f32]| {
        let dense = Dense { linear, activation, backend: model.backend() };
        let mut to = vec![0.0; from.len() / dense.linear.inputs() * dense.linear.outputs()];
        dense.apply(from, &mut to).map(|()| to)
    };
    let mut read = match (head.task, head.reads) {
        (Task::Text, Reads::Mean) => mean(vectors, width),
        (Task::Text, Reads::FirstAndMean) => {
            [&vectors[..width], &mean(&vectors[width..], width)].concat()
        }
        (Task::Text, Reads::First) => vectors[..width].into(),
        (Task::Text, Reads::Last { .. }) => vectors[vectors.len() - width..].into(),
        (Task::Tokens | Task::Span, _) => vectors.into(),
    };
    match head.dense {
        Some((linear, Squash::Activation(activation))) => {
            read = apply(linear, Some(activation), &read)?;
        }
        Some((linear, Squash::Tanh)) => {
            read = apply(linear, None, &read)?.into_iter().map(libm::tanhf).collect();
        }
        None => {}
    }
    if let Some(norm) = head.norm {
        norm_with(model, norm, &mut read, &mut vec![0.0; width])?;
    }
    let logits = apply(head.output, None, &read)?;
    if logits.iter().all(|logit| logit.is_finite()) { Ok(logits) } else { Err(Error::NotFinite) }
}

fn mean(vectors: &[f32], width: usize) -> Vec<f32> {
    let mut sum = vec![0.0; width];
    vectors.chunks(width).for_each(|vector| add(&mut sum, vector));
    scale(&mut sum, width as f32 / vectors.len() as f32);
    sum
}
