//! Works backwards through a program to find which values something needs.

use attnscope_model::internal::format::{Detail, RANK};

use crate::compile::program::{Axes, BufferId, Job, Operation, Program, View, rows};

/// A box within an operation's loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub start: Axes,
    pub shape: Axes,
}

impl Part {
    pub fn whole(operation: &Operation) -> Self {
        Self { start: [0; RANK], shape: operation.shape }
    }

    /// Where this part starts in an input, along the axes that follow the result's.
    pub fn start_in(&self, operation: &Operation, input: usize) -> Axes {
        let own = operation.own_axes(input);
        std::array::from_fn(|axis| if own[axis].is_some() { 0 } else { self.start[axis] })
    }

    fn joined(self, other: Self) -> Self {
        let start: Axes = std::array::from_fn(|axis| self.start[axis].min(other.start[axis]));
        let end = |part: Self, axis: usize| part.start[axis] + part.shape[axis];
        Self {
            start,
            shape: std::array::from_fn(|axis| end(self, axis).max(end(other, axis)) - start[axis]),
        }
    }

    /// The least part around this that the operation can do by itself.
    fn widened(mut self, operation: &Operation) -> Self {
        let whole: &[usize] = match operation.job {
            Job::Input(_) | Job::History { .. } => &[0, 1, 2, 3],
            Job::Attention(_) => &[0, 1, 3],
            _ if operation.job.is_elementwise() => &[],
            _ => &[3],
        };
        whole
            .iter()
            .for_each(|&axis| (self.start[axis], self.shape[axis]) = (0, operation.shape[axis]));
        self
    }
}

/// The part of each operation that runs at one level of detail. Where a head reads one token, the
/// last block computes only that token's row, unless an observer asks for more.
pub fn parts(program: &Program, detail: Detail) -> Vec<Option<Part>> {
    let mut marks = Marks::new(program);
    let part = |operation: &Operation| {
        let part = match operation.job {
            _ if detail == Detail::Stages => return Some(Part::whole(operation)),
            Job::Input(_) | Job::Output(_) => Part::whole(operation),
            Job::Weights(_) if detail == Detail::Weights => Part::whole(operation),
            Job::Weights(_) | Job::Stage { .. } => return None,
            _ => marks.runs(operation).into_iter().reduce(Part::joined)?.widened(operation),
        };
        marks.mark_inputs(operation, part);
        Some(part)
    };
    let mut parts = Vec::from_iter(program.operations.iter().rev().map(part));
    parts.reverse();
    parts
}

/// Which values of each buffer are needed.
pub struct Marks<'a> {
    program: &'a Program,
    /// Empty for a buffer that has no mark yet.
    buffers: Vec<Vec<bool>>,
}

impl<'a> Marks<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, buffers: vec![Vec::new(); program.buffers.len()] }
    }

    pub fn of(&self, buffer: BufferId) -> &[bool] {
        &self.buffers[buffer]
    }

    pub fn mark(&mut self, view: View, start: Axes, shape: Axes) {
        let buffer = &self.program.buffers[view.buffer];
        if buffer.constant.is_none() {
            let marks = &mut self.buffers[view.buffer];
            marks.resize(buffer.len, false);
            View { offset: view.at(start), ..view }.offsets(shape).for_each(|at| marks[at] = true);
        }
    }

    /// Marks just what the marked results of `operations` depend on.
    pub fn trace_back(&mut self, operations: &[Operation]) {
        for operation in operations.iter().rev().filter(|operation| operation.job.writes()) {
            self.runs(operation).into_iter().for_each(|run| self.mark_inputs(operation, run));
        }
    }

    /// In each row of an operation's result, the stretch from the first mark to the last.
    fn runs(&self, operation: &Operation) -> Vec<Part> {
        let marks = self.of(operation.output.buffer);
        let run = |[i, j, k, _]: Axes| {
            let row = marks.get(operation.output.at([i, j, k, 0])..)?.get(..operation.shape[3])?;
            let (first, last) =
                (row.iter().position(|&mark| mark)?, row.iter().rposition(|&mark| mark)?);
            Some(Part { start: [i, j, k, first], shape: [1, 1, 1, last + 1 - first] })
        };
        rows(operation.shape).filter_map(run).collect()
    }

    fn mark_inputs(&mut self, operation: &Operation, part: Part) {
        for (input, &view) in operation.inputs.iter().enumerate() {
            let own = operation.own_axes(input);
            let mut start = part.start_in(operation, input);
            let mut shape: Axes = std::array::from_fn(|axis| own[axis].unwrap_or(part.shape[axis]));
            if let (Job::Convolution { sliding, .. } | Job::Pool { sliding, .. }, 0) =
                (&operation.job, input)
            {
                let window = sliding.window;
                for axis in 0..2 {
                    let first = part.start[axis + 1] * window.stride[axis];
                    let last = first + (part.shape[axis + 1] - 1) * window.stride[axis];
                    let end = last + (window.size[axis] - 1) * window.dilation[axis] + 1;
                    let [first, end] = [first, end].map(|at| {
                        at.saturating_sub(window.padding[axis]).min(sliding.extent[axis])
                    });
                    (start[axis + 1], shape[axis + 1]) = (first, end - first);
                }
            }
            self.mark(view, start, shape);
        }
    }
}
