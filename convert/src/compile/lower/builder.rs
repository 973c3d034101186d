//! Adds operations to a program, with the copies that their operands need.

use std::sync::Arc;

use attnscope_model::internal::format::RANK;

use super::loops::{self, Loop};
use crate::compile::layout::{Layout, Run, merged, without_repeats};
use crate::compile::program::{Axes, Job, Operation, Program, View};
use crate::graph::Kind;

#[derive(Default)]
pub struct Builder {
    pub program: Program,
    /// The name of the operations that are added next.
    pub name: Arc<str>,
}

impl Builder {
    pub fn is_constant(&self, layout: &Layout) -> bool {
        self.program.buffers[layout.buffer].constant.is_some()
    }

    pub fn kind(&self, layout: &Layout) -> Kind {
        self.program.buffers[layout.buffer].kind
    }

    /// A constant, which is stored only once along each axis where it repeats.
    pub fn constant(&mut self, values: &[f32], shape: &[usize], kind: Kind) -> Layout {
        let (values, kept) = without_repeats(values.to_vec(), shape);
        Layout::dense(self.program.add_constant(values, kind), &kept).expand(shape)
    }

    /// Room for a result, with its axes nested in this order.
    pub fn room(&mut self, shape: &[usize], order: &[usize], kind: Kind) -> Layout {
        Layout::in_order(self.program.buffer(shape.iter().product(), kind), shape, order)
    }

    /// The same numbers in the arena, with no gaps and the last axis varying fastest.
    pub fn copied(&mut self, from: &Layout) -> Layout {
        let to = self.room(&from.shape(), &Vec::from_iter(0..from.rank()), self.kind(from));
        self.copy(from, &to);
        to
    }

    /// The same numbers with no gaps and the last axis varying fastest. A constant stays one.
    pub fn dense(&mut self, from: &Layout) -> Layout {
        let buffer = &self.program.buffers[from.buffer];
        let is_whole = from.shape().iter().product::<usize>() == buffer.len;
        match &buffer.constant {
            Some(values) if !(is_whole && from.ends_dense(from.rank())) => {
                let (values, kind) =
                    (from.offsets().iter().map(|&at| values[at]).collect(), buffer.kind);
                Layout::dense(self.program.add_constant(values, kind), &from.shape())
            }
            _ if from.ends_dense(from.rank()) => from.clone(),
            _ => self.copied(from),
        }
    }

    /// `change` of a layout, or of a dense copy if it cannot be made otherwise.
    pub fn viewed(&mut self, from: &Layout, change: impl Fn(&Layout) -> Option<Layout>) -> Layout {
        change(from).or_else(|| change(&self.dense(from))).expect("a dense layout has every view")
    }

    /// The layout itself if it `suits`, and otherwise a dense copy.
    pub fn suited(&mut self, from: &Layout, suits: impl Fn(&Layout) -> bool) -> Layout {
        if suits(from) { from.clone() } else { self.dense(from) }
    }

    /// Copies to a layout that has one stride for each axis.
    pub fn copy(&mut self, from: &Layout, to: &Layout) {
        let operands = [to.clone(), from.clone()];
        let mut loops = loops::common(&operands, to.rank()).expect("one run can be cut anywhere");
        loops.sort_by_key(|each| std::cmp::Reverse(each.strides[0]));
        self.add_elementwise(Job::Copy, loops, &operands);
    }

    /// Adds a job whose operands broadcast to `shape`.
    pub fn elementwise(
        &mut self,
        job: Job,
        operands: &[Layout],
        shape: &[usize],
        kind: Kind,
    ) -> Layout {
        let mut operands = Vec::from_iter(operands.iter().map(|operand| operand.expand(shape)));
        let mut loops = self.common(&mut operands, shape.len());
        let (axes, len) = loops::lay_out(&mut loops, shape.len(), self.lead(&operands), 1);
        let result = Layout { buffer: self.program.buffer(len, kind), offset: 0, axes };
        operands.insert(0, result.clone());
        self.add_elementwise(job, loops, &operands);
        result
    }

    /// Adds a job that makes a row of `width` from each row of its operands. All of their other axes
    /// agree, and their last has one stride.
    pub fn by_rows(&mut self, job: Job, operands: &[Layout], width: usize, kind: Kind) -> Layout {
        let (mut operands, outer) = (operands.to_vec(), operands[0].rank() - 1);
        let mut loops = self.common(&mut operands, outer);
        // A second operand is weights, whose loops must stay outside those over the rows.
        let is_shared = |each: &Loop| each.strides[1..].iter().all(|&stride| stride == 0);
        let lead = loops.iter().all(is_shared).then_some(0);
        let (mut axes, len) = loops::lay_out(&mut loops, outer, lead, width);
        axes.push(merged([Run { size: width, stride: 1 }]));
        let result = Layout { buffer: self.program.buffer(len, kind), offset: 0, axes };
        operands.insert(0, result.clone());

        let mut loops = loops::joined(loops);
        if loops.last().is_some_and(|last| last.strides[2..].iter().any(|&stride| stride != 0)) {
            loops.push(Loop { axis: outer, size: 1, strides: vec![0; operands.len()] });
        }
        let turns = loops::unroll(&mut loops, RANK - 1, operands.len());
        let stride = |operand: &Layout| {
            if operand.size(outer) == 1 { 1 } else { operand.axes[outer][0].stride }
        };
        loops.push(Loop {
            axis: outer,
            size: width,
            strides: operands.iter().map(stride).collect(),
        });
        self.add_loops(&job, &loops, &turns, &operands);
        result
    }

    /// The loops over the operands' first axes, after any copies that they need to agree.
    fn common(&mut self, operands: &mut [Layout], axes: usize) -> Vec<Loop> {
        for at in (0..operands.len()).rev() {
            match loops::common(operands, axes) {
                Some(loops) => return loops,
                None => operands[at] = self.suited(&operands[at], Layout::is_simple),
            }
        }
        loops::common(operands, axes).expect("one run can be cut anywhere")
    }

    /// The operand whose order a result keeps: the first result that repeats the least.
    fn lead(&self, operands: &[Layout]) -> Option<usize> {
        let repeats = |&at: &usize| {
            operands[at]
                .axes
                .iter()
                .flatten()
                .filter(|run| run.stride == 0)
                .map(|run| run.size)
                .product::<usize>()
        };
        (0..operands.len()).filter(|&at| !self.is_constant(&operands[at])).min_by_key(repeats)
    }

    /// The first of `operands` is the result.
    fn add_elementwise(&mut self, job: Job, loops: Vec<Loop>, operands: &[Layout]) {
        let mut loops = loops::joined(loops);
        if loops.last().is_none_or(|last| last.strides[0] != 1) {
            loops.push(Loop { axis: 0, size: 1, strides: vec![1; operands.len()] });
        }
        let turns = loops::unroll(&mut loops, RANK, operands.len());
        self.add_loops(&job, &loops, &turns, operands);
    }

    fn add_loops(&mut self, job: &Job, loops: &[Loop], turns: &[Vec<usize>], operands: &[Layout]) {
        let along = |absent, of: &dyn Fn(&Loop) -> usize| -> Axes {
            std::array::from_fn(|axis| {
                (axis + loops.len()).checked_sub(RANK).map_or(absent, |at| of(&loops[at]))
            })
        };
        for offsets in turns {
            let view = |(at, operand): (usize, &Layout)| View {
                buffer: operand.buffer,
                offset: operand.offset + offsets[at],
                strides: along(0, &|each| each.strides[at]),
            };
            let mut views = operands.iter().enumerate().map(view);
            let output = views.next().expect("the result is the first operand");
            self.add(job.clone(), along(1, &|each| each.size), output, views.collect());
        }
    }

    pub fn add(&mut self, job: Job, shape: Axes, output: View, inputs: Vec<View>) {
        self.program.operations.push(Operation {
            name: self.name.clone(),
            job,
            shape,
            output,
            inputs,
        });
    }
}

/// A layout of up to four axes, each of which has one stride.
pub fn view_of(layout: &Layout) -> View {
    let stride = |axis: usize| {
        let own = (axis + layout.rank()).checked_sub(RANK);
        own.map_or(0, |axis| layout.stride(axis).expect("the layout was made simple"))
    };
    View { buffer: layout.buffer, offset: layout.offset, strides: std::array::from_fn(stride) }
}
