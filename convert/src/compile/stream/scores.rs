//! Follows time through an attention, where it lies along the queries and along the keys.

use anyhow::{Context, Result, bail, ensure};

use super::form::{Form, LATER, Scores, Stepper, Timed, reshaped};
use crate::graph::{Id, Node, Op};

impl Stepper<'_> {
    /// The first product, of the newest query with the keys that it sees.
    pub fn scores(&mut self, id: Id, queries: Timed, keys: Timed) -> Result<Form> {
        let (axes, shape) = ([queries.axis, keys.axis], &self.graph.nodes[id].shape);
        let look_back = *self.bands.get(&id).context(LATER)?;
        ensure!(
            axes.iter().all(|&axis| shape[axis] == self.frames),
            "its queries and keys are not the frames"
        );
        if look_back.is_none() {
            self.ends();
        }
        // With one key, nothing would tell the keys' axis from the queries'. The mask hides the other.
        let count = look_back.map_or(self.frames, |keys| (keys + 1).max(2));
        let [queries, keys] = [queries, keys].map(|timed| self.now(timed));
        let keys = self.latest(Timed { id: keys?, axis: axes[1], delay: 0 }, count)?;
        let id = self.like(id, &[queries?, keys], &[(axes[0], 1), (axes[1], count)])?;
        Ok(Form::Scores(Scores { id, axes }))
    }

    /// A node that takes scores or weights.
    pub fn within_attention(&mut self, id: Id, forms: &[Form]) -> Result<Form> {
        let Node { op, inputs, shape, .. } = &self.graph.nodes[id];
        let find = |(at, form): (usize, &Form)| {
            if let Form::Scores(it) = form { Some((at, *it)) } else { None }
        };
        let (which, scores) =
            forms.iter().enumerate().find_map(find).expect("the caller has checked");
        let (mut axes, rank) = (scores.axes, shape.len());
        let keys = self.step.shape(scores.id)[axes[1]];
        match (op, forms) {
            (Op::MatMul, &[Form::Scores(_), Form::Timed(values)])
                if axes == [rank - 2, rank - 1] && values.axis == rank - 2 =>
            {
                let newest = Timed { id: self.now(values)?, delay: 0, ..values };
                let inputs = [scores.id, self.latest(newest, keys)?];
                let id = self.like(id, &inputs, &[(axes[0], 1)])?;
                return Ok(Form::Timed(Timed { id, axis: axes[0], delay: 0 }));
            }
            (Op::Reshape, _) => {
                let [queries, keys] =
                    axes.map(|axis| reshaped(&self.graph.nodes[inputs[which]].shape, axis, shape));
                axes = queries.zip(keys).context("it joins time to another axis")?.into();
            }
            (Op::Transpose { order }, _) => {
                axes = axes.map(|axis| {
                    order.iter().position(|&old| old == axis).expect("it has each axis")
                });
            }
            (Op::Softmax { axis }, _) if *axis == axes[1] => {}
            (Op::Cast | Op::Expand | Op::Unary(_) | Op::Binary(_) | Op::Where, _) => {}
            _ => bail!("it does something with an attention's scores that a step cannot"),
        }
        let operand = |(&input, form): (&Id, &Form)| match form {
            Form::Scores(other) if other.axes == scores.axes => Ok(other.id),
            Form::Constant => self.beside_scores(input, axes, keys),
            _ => bail!("its mask or bias is not a constant"),
        };
        let operands = inputs.iter().zip(forms).map(operand).collect::<Result<Vec<_>>>()?;
        Ok(Form::Scores(Scores {
            id: self.like(id, &operands, &[(axes[0], 1), (axes[1], keys)])?,
            axes,
        }))
    }
}
