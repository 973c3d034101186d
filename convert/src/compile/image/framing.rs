//! Finds which frames of a signal each token is made from, so that a screen can show them together.

use std::ops::Range;

use attnscope_model::internal::format::{Framing, NONE};

use super::needed::Marks;
use crate::compile::program::{Job, Program};

/// How the first attention's keys lie along the first input.
pub fn find(program: &Program) -> Framing {
    let framing = program.stream.is_none().then(|| along_one_axis(program));
    framing.flatten().unwrap_or(Framing { axis: NONE, ..Framing::default() })
}

fn along_one_axis(program: &Program) -> Option<Framing> {
    const MOST_CLASS_TOKENS: usize = 8;
    let index = program
        .operations
        .iter()
        .position(|operation| matches!(operation.job, Job::Attention(_)))?;
    let (attention, shape) = (&program.operations[index], &program.inputs[0].shape);
    let [batch, heads, tokens, key_dim] = attention.input_shape(1);
    // For each axis of the input, the places that a token depends on.
    let reach = |token: usize| -> Option<Vec<Range<usize>>> {
        let mut marks = Marks::new(program);
        marks.mark(attention.inputs[1], [0, 0, token, 0], [batch, heads, 1, key_dim]);
        marks.trace_back(&program.operations[..index]);
        let marked = marks
            .of(program.operations[0].output.buffer)
            .iter()
            .enumerate()
            .filter(|(_, mark)| **mark);
        let along = |axis: usize| {
            let places = marked
                .clone()
                .map(|(at, _)| at / shape[axis + 1..].iter().product::<usize>() % shape[axis]);
            Some(places.clone().min()?..places.max()? + 1)
        };
        (0..shape.len()).map(along).collect()
    };

    let class_tokens = (0..tokens.min(MOST_CLASS_TOKENS)).find(|&token| reach(token).is_some())?;
    let count = (class_tokens..tokens)
        .rev()
        .take(MOST_CLASS_TOKENS)
        .find(|&token| reach(token).is_some())?
        + 1
        - class_tokens;
    // The middle ones are the furthest from the padding.
    let middle = count.checked_sub(2)? / 2;
    let [first, one, next, last] =
        [0, middle, middle + 1, count - 1].map(|token| reach(class_tokens + token));
    let (first, one, next, last) = (first?, one?, next?, last?);
    let [axis] = Vec::from_iter((0..shape.len()).filter(|&axis| first[axis] != last[axis]))[..]
    else {
        return None;
    };
    let stride = next[axis]
        .end
        .checked_sub(one[axis].end)?
        .max(next[axis].start.checked_sub(one[axis].start)?);
    let kernel = one[axis].len().max(next[axis].len());
    let padding = (middle * stride + kernel).checked_sub(one[axis].end)?;
    let span = |token: usize| {
        [token * stride, token * stride + kernel]
            .map(|at| at.saturating_sub(padding).min(shape[axis]))
    };
    let agrees = [(0, first), (count - 1, last)]
        .iter()
        .all(|(token, found)| span(*token) == [found[axis].start, found[axis].end]);
    let [axis, class_tokens, kernel, stride, padding] =
        [axis, class_tokens, kernel, stride, padding].map(|n| n as u32);
    (agrees && stride > 0).then_some(Framing { axis, class_tokens, kernel, stride, padding })
}
