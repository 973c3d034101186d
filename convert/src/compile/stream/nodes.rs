//! Follows time through one node.

use anyhow::{Context, Result, bail, ensure};

use super::form::{Form, LATER, Stepper, Timed, reshaped};
use crate::graph::{Id, Node, Op};

impl Stepper<'_> {
    pub fn node(&mut self, id: Id) -> Result<Form> {
        let node @ Node { op, inputs, .. } = &self.graph.nodes[id];
        let forms = Vec::from_iter(inputs.iter().map(|&input| self.forms[input]));
        let timed = Vec::from_iter(forms.iter().enumerate().filter_map(|(at, form)| match form {
            Form::Timed(timed) => Some((at, *timed)),
            _ => None,
        }));
        if forms.iter().any(|form| matches!(form, Form::Scores(_))) {
            return self.within_attention(id, &forms);
        }
        let (which, first @ Timed { axis, .. }) = timed[0];
        let is_aligned = timed.iter().all(|(_, other)| other.axis == axis);
        let (rank, from) = (node.shape.len(), self.graph.shape(inputs[which]));
        let axis = match *op {
            // These keep the zeros of a delay as they are.
            Op::Reshape => {
                let to = reshaped(&from, axis, &node.shape)
                    .with_context(|| format!("{LATER}, or joins time to another axis"))?;
                return self.moved(id, first, to);
            }
            Op::Transpose { ref order } => {
                return self.moved(
                    id,
                    first,
                    order.iter().position(|&old| old == axis).expect("it has each axis"),
                );
            }
            Op::Slice { axis: along, start, step } if along == axis => {
                ensure!(step == 1, "it skips frames, and a stream gives a row for each");
                let delay = first.delay.checked_sub(start).context(LATER)?;
                ensure!(node.shape[axis] > 1, "it picks one frame by its number");
                return Ok(Form::Timed(Timed { delay, ..first }));
            }
            Op::Concat { axis: along } if along == axis => return self.padded(inputs, &timed),
            Op::Conv { window, .. } | Op::MaxPool { window } | Op::SumPool { window }
                if axis >= 2 =>
            {
                ensure!(timed.len() == 1 && which == 0, LATER);
                return self.slid(id, first, window);
            }
            Op::MatMul
                if timed.len() == 2
                    && [timed[0].1.axis, timed[1].1.axis] == [rank - 2, rank - 1] =>
            {
                return self.scores(id, timed[0].1, timed[1].1);
            }

            Op::Gather { axis: along } if timed.len() == 1 && which == 1 => along + axis,
            Op::Gather { axis: along } if timed.len() == 1 && along != axis => {
                if axis < along {
                    axis
                } else {
                    axis + rank - from.len()
                }
            }
            Op::Gather { .. } => bail!("{LATER}, or picks frames by their number"),
            Op::MatMul if axis + 1 + which == rank => bail!(LATER),
            Op::Conv { .. } if axis == 1 || timed.len() > 1 || which == 1 => bail!(LATER),
            Op::Reduce { ref axes, .. } if axes.contains(&axis) => bail!(LATER),
            Op::Softmax { axis: along } | Op::LogSoftmax { axis: along } if along == axis => {
                bail!(LATER)
            }
            _ if !is_aligned => bail!(LATER),
            _ => axis,
        };
        // Only these can have a constant that lies along time.
        let is_beside = matches!(op, Op::Binary(_) | Op::Where | Op::Concat { .. })
            || (*op == Op::MatMul && axis + 2 < rank);
        let operand = |(&input, form): (&Id, Form)| match form {
            Form::Timed(timed) => self.now(timed),
            _ if is_beside => self.beside_frames(input, axis),
            _ => Ok(self.whole(input)),
        };
        let operands = inputs.iter().zip(forms).map(operand).collect::<Result<Vec<_>>>()?;
        Ok(Form::Timed(Timed { id: self.like(id, &operands, &[(axis, 1)])?, axis, delay: 0 }))
    }

    fn moved(&mut self, id: Id, from: Timed, axis: usize) -> Result<Form> {
        Ok(Form::Timed(Timed { id: self.like(id, &[from.id], &[(axis, 1)])?, axis, ..from }))
    }

    /// Zeros in front of the frames delay them. What follows the last frame is never read.
    fn padded(&mut self, parts: &[Id], timed: &[(usize, Timed)]) -> Result<Form> {
        let is_zeros = |&part: &Id| self.graph.value(part).is_some_and(|value| value.is_all(0.0));
        let &[(at, frames)] = timed else {
            bail!("it joins frames to frames; pad with zeros instead")
        };
        ensure!(
            parts[..at].iter().all(is_zeros),
            "it puts something other than zeros before the frames"
        );
        let [zeros, own] = [&parts[..at], &parts[at..=at]].map(|parts| {
            parts.iter().map(|&part| self.graph.nodes[part].shape[frames.axis]).sum::<usize>()
        });
        ensure!(at + 1 == parts.len() || zeros + own >= self.frames, "it replaces the last frames");
        Ok(Form::Timed(Timed { delay: frames.delay + zeros, ..frames }))
    }
}
