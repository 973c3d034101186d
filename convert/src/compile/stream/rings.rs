//! Keeps the keys and values of a step's attentions in rings, which need not move with each frame.

use anyhow::{Result, ensure};

use crate::compile::program::{Band, Job, Operation, Program, View};
use crate::graph::Kind;

pub fn make_rings(program: &mut Program) -> Result<()> {
    let uses = program.uses();
    for index in 0..program.operations.len() {
        let attention = program.operations[index].clone();
        let Job::Attention(rules) = attention.job else { continue };
        let refusal = || {
            format!(
                "the attention {:?} lays its keys out in a way that cannot stream",
                attention.name
            )
        };
        ensure!(attention.shape[2] == 1 && rules.band == Band::default(), refusal());
        for view in &attention.inputs[1..3] {
            let (writer, readers) = (uses[view.buffer].writers[0], &uses[view.buffer].readers);
            let history = &mut program.operations[writer];
            let is_whole = view.offset == 0 && view.strides[2] == history.shape[3];
            ensure!(
                matches!(history.job, Job::History { .. }) && is_whole && readers.len() == 1,
                refusal()
            );
            history.job = Job::History { is_ring: true };
        }
        if attention.inputs.len() > 3 {
            ensure!(program.constant(&attention.inputs[3]).is_some(), refusal());
            program.operations[index].inputs[3] = twice_over(program, &attention);
        }
    }
    // An observer is shown each attention's weights.
    let with_weights = |operation: Operation| match operation.job {
        Job::Attention(rules) => {
            vec![Operation { job: Job::Weights(rules), ..operation.clone() }, operation]
        }
        _ => vec![operation],
    };
    program.operations =
        std::mem::take(&mut program.operations).into_iter().flat_map(with_weights).collect();
    Ok(())
}

/// An attention's bias, with each head's row twice over, so that some stretch of it lies as the ring does.
fn twice_over(program: &mut Program, attention: &Operation) -> View {
    let ([_, heads, _, keys], view) = (attention.input_shape(3), &attention.inputs[3]);
    let terms = program.constant(view).expect("the caller has checked");
    let terms = Vec::from_iter(attention.reads(3).map(|at| terms[at]));
    let buffer = program
        .add_constant(terms.chunks(keys).flat_map(|row| row.repeat(2)).collect(), Kind::Float);
    View { buffer, offset: 0, strides: [heads * 2 * keys, 2 * keys, 0, 1] }
}
