//! Convolutions and poolings along time.

use anyhow::{Context, Result, ensure};

use super::form::{Form, LATER, Stepper, Timed};
use crate::graph::{Id, Op, Window};

impl Stepper<'_> {
    /// The window's one place, over the latest frames of `x`.
    pub fn slid(&mut self, id: Id, x: Timed, mut window: Window) -> Result<Form> {
        let (node, side) = (&self.graph.nodes[id], x.axis - 2);
        let reach = (window.size[side] - 1) * window.dilation[side];
        let delay = (x.delay + window.padding[side]).checked_sub(reach).with_context(|| {
            format!("{LATER}; pad it with {reach} frames on the left, and none on the right")
        })?;
        ensure!(window.stride[side] == 1, "it skips frames, and a stream gives a row for each");
        // A history starts with zeros, where the largest value would pass over its padding.
        let is_padded = std::mem::take(&mut window.padding[side]) > 0;
        let op = match node.op {
            Op::Conv { groups, .. } => Op::Conv { window, groups },
            Op::SumPool { .. } => Op::SumPool { window },
            _ => {
                ensure!(!is_padded, "it pads the frames by itself; pad them with zeros before it");
                Op::MaxPool { window }
            }
        };
        let mut inputs = vec![self.latest(Timed { delay, ..x }, reach + 1)?];
        inputs.extend(node.inputs.get(1).map(|&weights| self.whole(weights)));
        let mut shape = node.shape.clone();
        shape[x.axis] = 1;
        Ok(Form::Timed(Timed {
            id: self.step.add(op, &inputs, &shape, node.kind)?,
            axis: x.axis,
            delay: 0,
        }))
    }
}
