//! What each node of a graph over many frames is in the graph of one step.

use std::collections::HashMap;

use anyhow::Result;

use crate::graph::{Graph, Id, Op};

/// Why a node that mixes the frames in any other way is refused.
pub const LATER: &str = "it reads later frames";

#[derive(Clone, Copy)]
pub enum Form {
    Constant,
    Timed(Timed),
    Scores(Scores),
}

/// A node with a place for each frame along `axis`. Its place `t` is what the step's node `id` gave
/// `delay` steps before step `t`, or zeros if that is before the first.
#[derive(Clone, Copy)]
pub struct Timed {
    pub id: Id,
    pub axis: usize,
    pub delay: usize,
}

/// A node inside an attention, with time along two axes. The step's node `id` has the newest query
/// along the first, and the latest keys along the second.
#[derive(Clone, Copy)]
pub struct Scores {
    pub id: Id,
    pub axes: [usize; 2],
}

pub struct Stepper<'a> {
    pub graph: &'a Graph,
    pub frames: usize,
    /// How far back the attention sees that a node lies in.
    pub bands: HashMap<Id, Option<usize>>,
    pub forms: Vec<Form>,
    pub step: Graph,
    /// The most frames that the step can take.
    pub limit: Option<usize>,
    pub position: Option<Id>,
}

impl<'a> Stepper<'a> {
    pub fn new(graph: &'a Graph, frames: usize, bands: HashMap<Id, Option<usize>>) -> Self {
        let forms = vec![Form::Constant; graph.nodes.len()];
        Self { graph, frames, bands, forms, step: Graph::default(), limit: None, position: None }
    }

    /// A node of the step that does what `id` does, but on `inputs` and with some axes resized.
    pub fn like(&mut self, id: Id, inputs: &[Id], sizes: &[(usize, usize)]) -> Result<Id> {
        let node = &self.graph.nodes[id];
        let mut shape = node.shape.clone();
        sizes.iter().for_each(|&(axis, size)| shape[axis] = size);
        self.step.add(node.op.clone(), inputs, &shape, node.kind)
    }

    /// The latest `len` places of a node, up to the present step's.
    pub fn latest(&mut self, Timed { id, axis, delay }: Timed, len: usize) -> Result<Id> {
        if len + delay == 1 {
            return Ok(id);
        }
        let mut shape = self.step.shape(id);
        shape[axis] = len + delay;
        let history = self.step.add(Op::History { axis }, &[id], &shape, self.step.kind(id))?;
        if delay == 0 { Ok(history) } else { self.step.slice(history, axis, 0, 1, len) }
    }

    /// The present step's place of a node.
    pub fn now(&mut self, timed: Timed) -> Result<Id> {
        self.latest(timed, 1)
    }

    /// Says that the step cannot go on past the length of the graph.
    pub fn ends(&mut self) {
        self.limit = Some(self.frames);
    }
}

/// Where an axis of `from` lies after a reshape, if it stays whole and alone.
pub fn reshaped(from: &[usize], axis: usize, to: &[usize]) -> Option<usize> {
    let before = |shape: &[usize], axis: usize| shape[..axis].iter().product::<usize>();
    (0..to.len()).find(|&at| to[at] == from[axis] && before(to, at) == before(from, axis))
}
