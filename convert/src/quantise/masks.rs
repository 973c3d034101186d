//! Finds the masks and the masked scores of a program. Their very low values need no range, since
//! all that they do is hide something from a softmax or a maximum.

use attnscope_model::internal::{Arithmetic, Function, Reduction};

use crate::compile::program::{Job, Operation, View};
use crate::compile::{MASKING, Program};

/// For each buffer, whether it may hold such values, and nothing reads it that would mind.
pub fn find(program: &Program) -> Vec<bool> {
    let (mut tolerates, mut is_masked) =
        (vec![true; program.buffers.len()], vec![false; program.buffers.len()]);
    for operation in program.operations.iter().rev() {
        for (at, input) in operation.inputs.iter().enumerate() {
            tolerates[input.buffer] &= absorbs(&operation.job, at)
                || (passes_on(&operation.job, at) && tolerates[operation.output.buffer]);
        }
    }
    let is_attention_mask = reaches_a_mask(program);
    for operation in program.operations.iter().filter(|operation| operation.job.writes()) {
        let is_source = |(at, input): (usize, &View)| match program.constant(input) {
            Some(values) => values.iter().any(|value| value.abs() >= -MASKING),
            None => passes_on(&operation.job, at) && is_masked[input.buffer],
        };
        let buffer = operation.output.buffer;
        is_masked[buffer] |= match operation.job {
            Job::Input(_) | Job::Function(Function::Log) => is_attention_mask[buffer],
            _ => passes_on(&operation.job, 0) && operation.inputs.iter().enumerate().any(is_source),
        };
    }
    tolerates.iter().zip(is_masked).map(|(&tolerates, is_masked)| tolerates && is_masked).collect()
}

/// The buffers that go into an attention's mask as they are, or by sums.
fn reaches_a_mask(program: &Program) -> Vec<bool> {
    let mut reaches = vec![false; program.buffers.len()];
    for Operation { job, inputs, output, .. } in program.operations.iter().rev() {
        let is_sum =
            matches!(job, Job::Copy | Job::Arithmetic(Arithmetic::Add)) && reaches[output.buffer];
        for (at, input) in inputs.iter().enumerate() {
            reaches[input.buffer] |= is_sum || matches!((job, at), (Job::Attention(_), 3));
        }
    }
    reaches
}

fn absorbs(job: &Job, input: usize) -> bool {
    matches!(
        (job, input),
        (Job::Attention(_) | Job::Weights(_), 3)
            | (Job::Softmax | Job::Stage { .. } | Job::Reduce { how: Reduction::Max, .. }, _)
    )
}

fn passes_on(job: &Job, input: usize) -> bool {
    use Arithmetic::{Add, Divide, Max, Min, Multiply, Subtract};
    matches!(
        (job, input),
        (Job::Copy | Job::Arithmetic(Add | Multiply | Min | Max), _)
            | (Job::Arithmetic(Subtract | Divide), 0)
            | (Job::Select, 0 | 1)
    )
}
