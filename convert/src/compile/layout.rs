//! Where a tensor's numbers lie in a buffer. Reshaping, transposing, slicing and repeating change
//! only this, so they cost a chip nothing.

use super::program::BufferId;

/// `size` numbers, `stride` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub size: usize,
    pub stride: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub buffer: BufferId,
    pub offset: usize,
    /// Each axis as nested runs, the outermost first. One of size 1 has none. One has several when it
    /// joins what does not lie evenly, such as heads that were each repeated.
    pub axes: Vec<Vec<Run>>,
}

impl Layout {
    /// With no gaps, and the last axis varying fastest.
    pub fn dense(buffer: BufferId, shape: &[usize]) -> Self {
        Self::in_order(buffer, shape, &Vec::from_iter(0..shape.len()))
    }

    /// With no gaps, and the axes nested in this order.
    pub fn in_order(buffer: BufferId, shape: &[usize], order: &[usize]) -> Self {
        let (mut axes, mut stride) = (vec![Vec::new(); shape.len()], 1);
        for &axis in order.iter().rev() {
            axes[axis] = merged([Run { size: shape[axis], stride }]);
            stride *= shape[axis];
        }
        Self { buffer, offset: 0, axes }
    }

    pub fn rank(&self) -> usize {
        self.axes.len()
    }

    pub fn size(&self, axis: usize) -> usize {
        self.axes[axis].iter().map(|run| run.size).product()
    }

    pub fn shape(&self) -> Vec<usize> {
        (0..self.rank()).map(|axis| self.size(axis)).collect()
    }

    /// An axis's one stride, if it has only one. That of an axis of size 1 is 0.
    pub fn stride(&self, axis: usize) -> Option<usize> {
        match self.axes[axis][..] {
            [] => Some(0),
            [run] => Some(run.stride),
            _ => None,
        }
    }

    /// Whether every axis has one stride.
    pub fn is_simple(&self) -> bool {
        self.axes.iter().all(|runs| runs.len() <= 1)
    }

    /// Whether an axis only repeats the same numbers.
    pub fn repeats(&self, axis: usize) -> bool {
        self.axes[axis].iter().all(|run| run.stride == 0)
    }

    /// Whether the last `count` axes lie with no gaps, in their order.
    pub fn ends_dense(&self, count: usize) -> bool {
        let runs = merged(self.axes[self.rank() - count..].concat());
        matches!(runs[..], [] | [Run { stride: 1, .. }])
    }

    /// Where each number lies, with the last axis varying fastest.
    pub fn offsets(&self) -> Vec<usize> {
        merged(self.axes.concat()).iter().fold(vec![self.offset], |outer, run| {
            outer
                .iter()
                .flat_map(|start| (0..run.size).map(move |at| start + at * run.stride))
                .collect()
        })
    }

    fn with_axes(&self, axes: Vec<Vec<Run>>) -> Self {
        Self { buffer: self.buffer, offset: self.offset, axes }
    }

    /// Axis `i` of the result is axis `order[i]`. One that is left out is taken at its first place.
    pub fn transpose(&self, order: &[usize]) -> Self {
        self.with_axes(order.iter().map(|&axis| self.axes[axis].clone()).collect())
    }

    /// Swaps the last two axes.
    pub fn swapped(&self) -> Self {
        let mut axes = self.axes.clone();
        axes.swap(self.rank() - 2, self.rank() - 1);
        self.with_axes(axes)
    }

    /// With a new axis that repeats it `size` times.
    pub fn with_axis(&self, axis: usize, size: usize) -> Self {
        let mut axes = self.axes.clone();
        axes.insert(axis, merged([Run { size, stride: 0 }]));
        self.with_axes(axes)
    }

    /// Repeats its axes of size 1 up to the start of `shape`.
    pub fn expand(&self, shape: &[usize]) -> Self {
        let mut axes = self.axes.clone();
        for (runs, &size) in axes.iter_mut().zip(shape).filter(|(runs, _)| runs.is_empty()) {
            *runs = merged([Run { size, stride: 0 }]);
        }
        self.with_axes(axes)
    }

    /// Without the repeats along its first `count` axes.
    pub fn once(&self, count: usize) -> Self {
        let mut once = self.clone();
        (0..count).filter(|&axis| self.repeats(axis)).for_each(|axis| once.axes[axis].clear());
        once
    }

    /// With each list of axes made one.
    pub fn joined(&self, groups: &[&[usize]]) -> Self {
        let join =
            |group: &&[usize]| merged(group.iter().flat_map(|&axis| self.axes[axis].clone()));
        self.with_axes(groups.iter().map(join).collect())
    }

    /// The same numbers in the same order, unless an axis would end in the middle of a run.
    pub fn reshape(&self, shape: &[usize]) -> Option<Self> {
        Some(self.with_axes(split(&merged(self.axes.concat()), shape)?))
    }

    /// `size` places along an axis, unless they do not lie in runs.
    pub fn slice(&self, axis: usize, start: usize, step: usize, size: usize) -> Option<Self> {
        let (mut sliced, runs) = (self.clone(), &self.axes[axis]);
        let mut rest = start;
        for run in runs.iter().rev() {
            (sliced.offset, rest) = (sliced.offset + rest % run.size * run.stride, rest / run.size);
        }
        sliced.axes[axis] = match runs[..] {
            _ if size == 1 => Vec::new(),
            [run] => vec![Run { size, stride: run.stride * step }],
            [outer, ref inner @ ..] => {
                let block = self.size(axis) / outer.size;
                (step == 1 && start.is_multiple_of(block) && size.is_multiple_of(block))
                    .then_some(())?;
                merged(
                    [Run { size: size / block, ..outer }].into_iter().chain(inner.iter().copied()),
                )
            }
            [] => return None,
        };
        Some(sliced)
    }
}

/// Joins neighbouring runs that lie evenly, and drops those of one number.
pub fn merged(runs: impl IntoIterator<Item = Run>) -> Vec<Run> {
    let mut all: Vec<Run> = Vec::new();
    for run in runs.into_iter().filter(|run| run.size > 1) {
        match all.last_mut() {
            Some(outer) if outer.stride == run.stride * run.size => {
                *outer = Run { size: outer.size * run.size, stride: run.stride };
            }
            _ => all.push(run),
        }
    }
    all
}

/// Deals `runs` out to axes of these sizes, cutting a run where it divides.
pub fn split(runs: &[Run], sizes: &[usize]) -> Option<Vec<Vec<Run>>> {
    let mut left = Vec::from_iter(runs.iter().rev().copied());
    let axis = |&size: &usize| {
        let (mut wanted, mut taken) = (size, Vec::new());
        while wanted > 1 {
            let mut run = left.pop()?;
            if run.size > wanted {
                let inner = Some(run.size / wanted).filter(|inner| inner * wanted == run.size)?;
                left.push(Run { size: inner, ..run });
                run = Run { size: wanted, stride: run.stride * inner };
            }
            wanted = Some(wanted / run.size).filter(|rest| rest * run.size == wanted)?;
            taken.push(run);
        }
        Some(taken)
    };
    sizes.iter().map(axis).collect()
}

/// A dense tensor with only one place along each axis where it repeats, and its shape then.
pub fn without_repeats<T: Copy + PartialEq>(
    mut values: Vec<T>,
    shape: &[usize],
) -> (Vec<T>, Vec<usize>) {
    let mut kept = shape.to_vec();
    for axis in (0..shape.len()).filter(|&axis| shape[axis] > 1) {
        let inner: usize = kept[axis + 1..].iter().product();
        let blocks = || values.chunks(inner * kept[axis]);
        if blocks().all(|block| block.chunks(inner).all(|part| *part == block[..inner])) {
            values = blocks().flat_map(|block| &block[..inner]).copied().collect();
            kept[axis] = 1;
        }
    }
    (values, kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heads_that_were_repeated_and_joined_need_no_copy() {
        let keys = Layout::dense(0, &[2, 3]).with_axis(1, 2).reshape(&[4, 3]).unwrap();
        assert_eq!(keys.offsets(), [0, 1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5]);
        assert_eq!(keys.slice(0, 2, 1, 2).unwrap().offsets(), [3, 4, 5, 3, 4, 5]);
        assert_eq!(keys.slice(0, 3, 1, 1).unwrap().offsets(), [3, 4, 5]);
        assert_eq!(keys.slice(0, 1, 1, 2), None);
    }

    #[test]
    fn a_reshape_that_cuts_across_a_transposition_needs_a_copy() {
        let transposed = Layout::dense(0, &[2, 3]).swapped();
        assert_eq!(transposed.reshape(&[6]).unwrap().offsets(), [0, 3, 1, 4, 2, 5]);
        assert_eq!(transposed.reshape(&[2, 3]), None);
    }
}
