//! Marks what an observer is shown: each attention's operands, weights and result, and as much of a
//! usual block around it as can be recognised.

use attnscope_model::Stage;
use attnscope_model::internal::Arithmetic;

use super::program::{Axes, BufferId, Job, Operation, Program, Rules, Uses, View};

pub fn mark(program: &mut Program) {
    let (uses, count) = (program.uses(), program.operations.len());
    let (mut before, mut after) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    let mut last_leaving = None;
    for (index, attention) in program.operations.iter().enumerate() {
        let Job::Attention(rules) = attention.job else { continue };
        let (layer, tokens) = (rules.layer, attention.shape[2]);
        let show = |layer, stage, shape, view| Operation {
            name: attention.name.clone(),
            job: Job::Stage { layer, stage },
            shape,
            output: view,
            inputs: vec![view],
        };
        let by_token = |stage, shape: Axes, view: View| {
            let [shape, strides] = [shape, view.strides]
                .map(|[batch, heads, rows, columns]| [rows, batch, heads, columns]);
            show(layer, stage, shape, View { strides, ..view })
        };
        let operands = attention
            .inputs
            .iter()
            .zip([Stage::Query, Stage::Key, Stage::Value, Stage::Mask])
            .enumerate();
        before[index].extend(
            operands.map(|(at, (&view, stage))| by_token(stage, attention.input_shape(at), view)),
        );
        before[index].push(Operation { job: Job::Weights(rules), ..attention.clone() });
        after[index].push(by_token(Stage::Joined, attention.shape, attention.output));

        let block = Block { program, uses: &uses, tokens }.around(attention, &rules);
        let mut show_rows = |layer, stage, buffer: BufferId| {
            let width = program.buffers[buffer].len / tokens;
            let view = View { buffer, offset: 0, strides: [width, 0, 0, 1] };
            after[*uses[buffer].writers.last().expect("it is a result")].push(show(
                layer,
                stage,
                [tokens, 1, 1, width],
                view,
            ));
        };
        block.stages.iter().for_each(|&(stage, buffer)| show_rows(layer, stage, buffer));
        // What leaves one layer is what enters the next, with whatever lies between their blocks.
        match (block.entering, layer.checked_sub(1)) {
            (Some(buffer), None) => show_rows(layer, Stage::Input, buffer),
            (Some(buffer), Some(previous)) => show_rows(previous, Stage::Hidden, buffer),
            (None, _) => {}
        }
        last_leaving = Some((layer, tokens, block.leaving, show));
    }
    if let Some((layer, tokens, Some(leaving), show)) = last_leaving {
        let output = Block { program, uses: &uses, tokens }
            .next(leaving, is_norm)
            .map_or(leaving, |norm| norm.output.buffer);
        for (stage, buffer) in [(Stage::Hidden, leaving), (Stage::Output, output)] {
            let width = program.buffers[buffer].len / tokens;
            let view = View { buffer, offset: 0, strides: [width, 0, 0, 1] };
            after[uses[buffer].writers[0]].push(show(layer, stage, [tokens, 1, 1, width], view));
        }
    }
    after.iter_mut().for_each(|shown| shown.sort_by_key(order));
    let each =
        std::mem::take(&mut program.operations).into_iter().zip(before.into_iter().zip(after));
    program.operations = each
        .flat_map(|(own, (before, after))| before.into_iter().chain([own]).chain(after))
        .collect();
}

fn order(shown: &Operation) -> Option<(usize, Stage)> {
    if let Job::Stage { layer, stage } = shown.job { Some((layer, stage)) } else { None }
}

fn is_norm(job: &Job) -> bool {
    matches!(job, Job::Norm(_))
}

fn is_linear(job: &Job) -> bool {
    matches!(job, Job::Linear { .. })
}

fn is_sum(job: &Job) -> bool {
    *job == Job::Arithmetic(Arithmetic::Add)
}

/// The buffers of a block, each of which has a row for each token.
#[derive(Default)]
struct Found {
    stages: Vec<(Stage, BufferId)>,
    entering: Option<BufferId>,
    leaving: Option<BufferId>,
}

struct Block<'a> {
    program: &'a Program,
    uses: &'a [Uses],
    tokens: usize,
}

impl Block<'_> {
    fn around(&self, attention: &Operation, rules: &Rules) -> Found {
        let mut found = Found::default();
        if attention.shape[0] == 1 {
            self.follow(attention, rules.layer == 0, &mut found);
        }
        found
    }

    /// Adds stages until the block turns out to be of another design.
    fn follow(&self, attention: &Operation, is_first: bool, found: &mut Found) -> Option<()> {
        let projected = self.next(attention.output.buffer, is_linear)?.output.buffer;
        found.stages.push((Stage::Projected, projected));
        let (entering, mut stream) = self.residual(projected)?;
        found.entering = Some(entering);
        found.stages.push((Stage::AttentionResidual, stream));
        if let Some(sum) = self.writer(entering).filter(|sum| is_first && is_sum(&sum.job))
            && let Some(at) =
                (0..2).find(|&at| self.program.constant(&sum.inputs[1 - at]).is_some())
            && self.takes_whole(sum, at)
        {
            found.stages.push((Stage::Embedding, sum.inputs[at].buffer));
        }

        let first_norm = self
            .next(entering, is_norm)
            .filter(|norm| self.leads_to(norm.output.buffer, attention));
        let mut branch = stream;
        match (first_norm, self.next(stream, is_norm)) {
            (Some(first), second) => {
                found.stages.push((Stage::AttentionNorm, first.output.buffer));
                branch = second?.output.buffer;
            }
            (None, Some(norm)) => {
                (stream, branch) = (norm.output.buffer, norm.output.buffer);
                found.stages.push((Stage::AttentionNorm, stream));
            }
            (None, None) => {}
        }
        found.leaving = Some(stream);
        let (inner, outer) = self.feed_forward(branch)?;
        let sum = self.residual(outer).filter(|&(other, _)| other == stream)?.1;
        found.stages.extend([
            (Stage::Inner, inner),
            (Stage::FeedForward, outer),
            (Stage::FeedForwardResidual, sum),
        ]);
        let last_norm =
            self.next(sum, is_norm).filter(|_| first_norm.is_none()).map(|norm| norm.output.buffer);
        found.stages.extend(
            first_norm.and(Some(branch)).or(last_norm).map(|norm| (Stage::FeedForwardNorm, norm)),
        );
        found.leaving = Some(last_norm.unwrap_or(sum));
        Some(())
    }

    /// The inner vector and the result of a linear layer, an activation, any gate, and another layer.
    fn feed_forward(&self, input: BufferId) -> Option<(BufferId, BufferId)> {
        self.readers(input, is_linear).find_map(|first| {
            let mut inner = self
                .next(first.output.buffer, |job| matches!(job, Job::Function(_)))?
                .output
                .buffer;
            if let Some(gate) =
                self.next(inner, |job| *job == Job::Arithmetic(Arithmetic::Multiply))
            {
                inner = gate.output.buffer;
            }
            Some((inner, self.next(inner, is_linear)?.output.buffer))
        })
    }

    /// What a branch is added to, and their sum.
    fn residual(&self, branch: BufferId) -> Option<(BufferId, BufferId)> {
        let sum = self.next(branch, is_sum)?;
        let other = usize::from(sum.inputs[0].buffer == branch);
        self.takes_whole(sum, other).then(|| (sum.inputs[other].buffer, sum.output.buffer))
    }

    /// Whether an attention's queries come from `buffer` by a linear layer, and perhaps RoPE.
    fn leads_to(&self, buffer: BufferId, attention: &Operation) -> bool {
        let source = |&buffer: &BufferId| {
            let inputs = self.uses[buffer]
                .writers
                .iter()
                .flat_map(|&writer| &self.program.operations[writer].inputs);
            inputs
                .map(|view| view.buffer)
                .find(|&input| self.program.buffers[input].constant.is_none())
        };
        std::iter::successors(Some(attention.inputs[0].buffer), source)
            .take(8)
            .any(|from| from == buffer)
    }

    fn writer(&self, buffer: BufferId) -> Option<&Operation> {
        let [writer] = self.uses[buffer].writers[..] else { return None };
        Some(&self.program.operations[writer])
    }

    fn next(&self, buffer: BufferId, is_wanted: fn(&Job) -> bool) -> Option<&Operation> {
        self.readers(buffer, is_wanted).next()
    }

    /// The operations of a kind that take all of `buffer`, token by token.
    fn readers(
        &self,
        buffer: BufferId,
        is_wanted: fn(&Job) -> bool,
    ) -> impl Iterator<Item = &Operation> {
        let readers =
            self.uses[buffer].readers.iter().map(|&reader| &self.program.operations[reader]);
        readers.filter(move |reader| {
            let takes =
                |at: usize| reader.inputs[at].buffer == buffer && self.takes_whole(reader, at);
            is_wanted(&reader.job) && (0..reader.inputs.len()).any(takes)
        })
    }

    /// Whether an operation reads all of a result in its order, and so keeps its tokens as rows.
    fn takes_whole(&self, operation: &Operation, input: usize) -> bool {
        let buffer = &self.program.buffers[operation.inputs[input].buffer];
        let rows: usize = operation.shape[..3].iter().product();
        buffer.constant.is_none()
            && (operation.job.is_elementwise() || (rows == self.tokens && input == 0))
            && self.writer(operation.output.buffer).is_some()
            && operation.reads(input).eq(0..buffer.len)
    }
}
