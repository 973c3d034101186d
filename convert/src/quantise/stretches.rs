//! Finds which stretches of an input each value of a program is made from.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::ranges::magnified;
use crate::compile::Program;
use crate::compile::program::{Axes, Job, Operation, Sliding, rows};

/// Some values of an input, such as a frame, a channel or a patch: the start and the end of each run
/// of neighbours, in order.
pub type Stretch = Rc<[[u32; 2]]>;

/// The stretch behind each value of each result, in one input.
pub struct Sources<'a> {
    program: &'a Program,
    buffers: Vec<Vec<Stretch>>,
    none: Stretch,
}

impl<'a> Sources<'a> {
    /// Follows the input `port` through the operations before the one at `end`.
    pub fn new(program: &'a Program, port: usize, end: usize) -> Self {
        let buffers = vec![Vec::new(); program.buffers.len()];
        let mut sources = Self { program, buffers, none: Stretch::default() };
        for operation in program.operations[..end].iter().filter(|it| it.job.writes()) {
            let (found, buffer) = (sources.follow(operation, port), operation.output.buffer);
            let own = &mut sources.buffers[buffer];
            own.resize(program.buffers[buffer].len, sources.none.clone());
            operation.results().zip(found).for_each(|(at, stretch)| own[at] = stretch);
        }
        sources
    }

    /// The stretches that an operation scales up if they are quiet: one for each row of a norm, or for
    /// each value of a divisor or the like.
    pub fn magnified_by(&self, operation: &Operation) -> Vec<Stretch> {
        let all = match (&operation.job, magnified(self.program, operation)) {
            (Job::Norm(_), _) => self.rows(operation, 0),
            (_, Some(input)) => self.values(operation, input),
            (_, None) => Vec::new(),
        };
        Vec::from_iter(BTreeSet::from_iter(all.into_iter().filter(|it| !it.is_empty())))
    }

    /// For each of an operation's results in turn. A norm or a softmax only levels what it is given,
    /// so each of its values keeps its own stretch.
    fn follow(&self, operation: &Operation, port: usize) -> Vec<Stretch> {
        let Operation { job, shape: shape @ [.., height, width], inputs, .. } = operation;
        match *job {
            Job::Input(own) if own == port => {
                (0..operation.size() as u32).map(|at| Stretch::from([[at, at + 1]])).collect()
            }
            Job::Arithmetic(_) | Job::Power | Job::Select => {
                let [left, right] = [0, 1].map(|input| self.values(operation, input));
                left.iter().zip(&right).map(|(left, right)| combined(left, right)).collect()
            }
            Job::Copy | Job::Function(_) | Job::Norm(_) | Job::Softmax | Job::LogSoftmax => {
                self.values(operation, 0)
            }
            Job::Reduce { .. } => self.rows(operation, 0),
            Job::Linear { .. } => {
                let [left, right] = [0, 1].map(|input| self.rows(operation, input));
                let matrices = left.chunks(*height).zip(right.chunks(*width));
                let row = |left, right: &[Stretch]| {
                    Vec::from_iter(right.iter().map(|right| combined(left, right)))
                };
                matrices
                    .flat_map(|(left, right)| left.iter().flat_map(|it| row(it, right)))
                    .collect()
            }
            Job::Convolution { sliding, groups, channels, .. } => {
                self.windows(operation, sliding, [groups, channels])
            }
            Job::Pool { sliding, .. } => self.windows(operation, sliding, [*width, 1]),
            Job::Gather { rows: len } if let Some(ids) = self.program.constant(&inputs[1]) => {
                let row = |place @ [i, j, ..]: Axes| {
                    let id = (ids[inputs[1].at(place)] as isize).rem_euclid(len as isize) as usize;
                    (0..*width).map(move |at| self.at(operation, 0, [i, j, id, at]).clone())
                };
                rows(*shape).flat_map(row).collect()
            }
            // A step sees only its own frame of a stream, which stands for the earlier ones.
            Job::History { .. } => {
                self.values(operation, 0).iter().cycle().take(operation.size()).cloned().collect()
            }
            // An attention is quiet only where all of its input is.
            _ => Vec::new(),
        }
    }

    fn at(&self, operation: &Operation, input: usize, place: Axes) -> &Stretch {
        let view = operation.inputs[input];
        self.buffers[view.buffer].get(view.at(place)).unwrap_or(&self.none)
    }

    fn values(&self, operation: &Operation, input: usize) -> Vec<Stretch> {
        let buffer = &self.buffers[operation.inputs[input].buffer];
        operation.reads(input).map(|at| buffer.get(at).unwrap_or(&self.none).clone()).collect()
    }

    fn rows(&self, operation: &Operation, input: usize) -> Vec<Stretch> {
        let shape @ [.., width] = operation.input_shape(input);
        let row = |[i, j, k, _]: Axes| {
            union((0..width).map(|at| self.at(operation, input, [i, j, k, at])))
        };
        rows(shape).map(row).collect()
    }

    /// The results of a convolution or a pool, whose input has `groups` of so many `channels`.
    fn windows(
        &self,
        operation: &Operation,
        Sliding { window, extent }: Sliding,
        [groups, channels]: [usize; 2],
    ) -> Vec<Stretch> {
        let taps = |axis: usize, place: usize| {
            let padded = move |tap| place * window.stride[axis] + tap * window.dilation[axis];
            let all = (0..window.size[axis]).map(padded);
            all.filter_map(move |at: usize| at.checked_sub(window.padding[axis]))
                .filter(move |&at| at < extent[axis])
        };
        let mut found = Vec::new();
        for [batch, y, x, _] in rows(operation.shape) {
            for group in 0..groups {
                let places = taps(0, y).flat_map(|y| taps(1, x).map(move |x| [y, x]));
                let own = group * channels..(group + 1) * channels;
                let places = places.flat_map(|[y, x]| own.clone().map(move |at| [batch, y, x, at]));
                let stretch = union(places.map(|place| self.at(operation, 0, place)));
                found.extend(std::iter::repeat_n(stretch, operation.shape[3] / groups));
            }
        }
        found
    }
}

fn union<'a>(stretches: impl IntoIterator<Item = &'a Stretch>) -> Stretch {
    let mut stretches = Vec::from_iter(stretches);
    stretches.dedup_by(|a, b| Rc::ptr_eq(a, b));
    let mut runs = Vec::from_iter(stretches.into_iter().flat_map(|it| it.iter().copied()));
    runs.sort_unstable();
    runs.dedup_by(|[start, end], [_, earlier_end]| {
        let touches = start <= earlier_end;
        if touches {
            *earlier_end = *earlier_end.max(end);
        }
        touches
    });
    runs.into()
}

/// The stretch of a value that is made of two. If one lies within the other, as a frame does within the
/// input whose mean is taken from it, that one may be quiet by itself.
fn combined(a: &Stretch, b: &Stretch) -> Stretch {
    if a.is_empty() || b.is_empty() || Rc::ptr_eq(a, b) {
        return if a.is_empty() { b } else { a }.clone();
    }
    match union([a, b]) {
        both if both == *a => b.clone(),
        both if both == *b => a.clone(),
        both => both,
    }
}
