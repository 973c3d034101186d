//! Finds loops that walk several layouts together, and fits them to an operation's few axes.

use crate::compile::layout::{Layout, Run, merged, split};

/// One loop over a part of an axis.
#[derive(Clone, Debug)]
pub struct Loop {
    pub axis: usize,
    pub size: usize,
    /// One for each operand.
    pub strides: Vec<usize>,
}

/// The loops over the first `axes` of layouts of one shape, unless their runs cut an axis differently.
pub fn common(layouts: &[Layout], axes: usize) -> Option<Vec<Loop>> {
    let mut loops = Vec::new();
    for axis in 0..axes {
        let mut cuts = vec![1];
        for layout in layouts {
            cuts.extend(layout.axes[axis].iter().scan(1, |cut, run| {
                *cut *= run.size;
                Some(*cut)
            }));
        }
        cuts.sort_unstable();
        cuts.dedup();
        let size = |pair: &[usize]| pair[1].is_multiple_of(pair[0]).then(|| pair[1] / pair[0]);
        let sizes = cuts.windows(2).map(size).collect::<Option<Vec<_>>>()?;
        let runs = layouts.iter().map(|layout| split(&layout.axes[axis], &sizes));
        let runs = runs.collect::<Option<Vec<_>>>()?;
        for (at, &size) in sizes.iter().enumerate() {
            loops.push(Loop {
                axis,
                size,
                strides: runs.iter().map(|runs| runs[at][0].stride).collect(),
            });
        }
    }
    Some(loops)
}

/// Lays a result out in the order in which operand `lead` lies, with rows of `width`. Gives its
/// axes and its length, and puts its strides in front of the operands'.
///
/// A loop along which no operand changes is dropped, and the result repeats along it too.
pub fn lay_out(
    loops: &mut Vec<Loop>,
    axes: usize,
    lead: Option<usize>,
    width: usize,
) -> (Vec<Vec<Run>>, usize) {
    let is_moving = |each: &Loop| each.strides.iter().any(|&stride| stride != 0);
    let mut order = Vec::from_iter((0..loops.len()).filter(|&at| is_moving(&loops[at])));
    if let Some(lead) = lead.filter(|&lead| order.iter().all(|&at| loops[at].strides[lead] != 0)) {
        order.sort_by_key(|&at| std::cmp::Reverse(loops[at].strides[lead]));
    }
    loops.iter_mut().for_each(|each| each.strides.insert(0, 0));
    let mut len = width;
    for &at in order.iter().rev() {
        loops[at].strides[0] = len;
        len *= loops[at].size;
    }
    let runs = |axis| {
        let own = loops.iter().filter(|each| each.axis == axis);
        merged(own.map(|each| Run { size: each.size, stride: each.strides[0] }))
    };
    let axes = (0..axes).map(runs).collect();
    *loops = order.iter().map(|&at| loops[at].clone()).collect();
    (axes, len)
}

/// Joins neighbouring loops along which every operand lies evenly.
pub fn joined(loops: Vec<Loop>) -> Vec<Loop> {
    let mut all: Vec<Loop> = Vec::new();
    for inner in loops {
        let nests = |outer: &Loop| {
            outer.strides.iter().zip(&inner.strides).all(|(&a, &b)| a == b * inner.size)
        };
        match all.last_mut() {
            Some(outer) if nests(outer) => *outer = Loop { size: outer.size * inner.size, ..inner },
            _ => all.push(inner),
        }
    }
    all
}

/// Keeps the last loop and the longest others, `room` in all. Gives the operands' offsets for each
/// turn of the rest, which becomes an operation of its own.
pub fn unroll(loops: &mut Vec<Loop>, room: usize, operands: usize) -> Vec<Vec<usize>> {
    let mut turns = vec![vec![0; operands]];
    while loops.len() > room {
        let shortest = (0..loops.len() - 1).min_by_key(|&at| loops[at].size).unwrap_or(0);
        let Loop { size, strides, .. } = loops.remove(shortest);
        let moved = |offsets: &Vec<usize>, turn: usize| {
            offsets.iter().zip(&strides).map(|(offset, stride)| offset + turn * stride).collect()
        };
        turns =
            turns.iter().flat_map(|offsets| (0..size).map(|turn| moved(offsets, turn))).collect();
    }
    turns
}
