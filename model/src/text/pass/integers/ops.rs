//! The two kinds of parameter that every part of the pass in integers applies.

use attnscope_kernel::internal::passes;
use attnscope_kernel::{Matrix, MatrixMut};

use super::batch::Scaled;
use crate::Model;
use crate::ops::int8::remainder::add_remainder;
use crate::text::weights::integers::{Fault, Integers, Role};
use crate::text::weights::slot::Slot;

/// The most inputs whose sum cannot overflow with any bias that an image may have, which is within ±2²⁹.
const SHORT: usize = 383;

/// Applies a linear layer to each of the `rows` vectors in `from`.
#[inline(never)]
pub(super) fn project(
    layer: &Integers<'_>,
    (from, rows): (&[i16], usize),
    to: &mut [i16],
    scratch: &mut [i32],
) -> Result<(), Fault> {
    if rows == 1
        && from.len() <= SHORT
        && from.len() + to.len() <= scratch.len()
        && !layer.is_widened()
    {
        return project_row(layer, from, to, scratch);
    }
    let inputs = from.len().checked_div(rows).unwrap_or(0);
    let linear = layer.linear(Role::WEIGHTS, inputs)?.with_bias(layer.get(Role::Bias))?;
    let input = Matrix::new(from, rows, inputs)?;
    let mut output = MatrixMut::new(to, rows, linear.outputs())?;
    linear.apply(input, output.reborrow(), scratch)?;
    if layer.is_widened() {
        let remainder = layer.linear(Role::REMAINDERS, inputs)?;
        add_remainder(&remainder, input, output, &mut [0; 32], scratch)?;
    }
    Ok(())
}

#[inline(never)]
fn project_row(
    layer: &Integers<'_>,
    from: &[i16],
    to: &mut [i16],
    scratch: &mut [i32],
) -> Result<(), Fault> {
    let finish = (layer.get(Role::Multipliers), layer.get(Role::Bias));
    Ok(passes::project((from, layer.get(Role::Weight)), finish, scratch, to)?)
}

/// Like [`project`], for a layer that an activation follows.
#[inline(never)]
pub(super) fn activated(
    layer: &Integers<'_>,
    from: (&[i16], usize),
    to: &mut [i16],
    scratch: &mut [i32],
) -> Result<(), Fault> {
    project(layer, from, to, scratch)?;
    layer.table().and_then(|table| table.apply(to)).ok_or(Fault::Damaged)
}

/// Normalises each of `vectors`, which then have the norm's scale.
#[inline(never)]
pub(super) fn norm(model: &Model<'_>, slot: Slot, vectors: &mut Scaled<'_>) -> Result<(), Fault> {
    let norm = model.integers(slot)?;
    norm.normaliser(model.config().norm)?.apply(vectors.values);
    vectors.scale = norm.scale;
    Ok(())
}

/// Copies as much as both have.
#[inline(never)]
pub(super) fn copy(to: &mut [i16], from: &[i16]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = *from);
}
