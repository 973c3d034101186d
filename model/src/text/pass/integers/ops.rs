//! The two kinds of parameter that every part of the pass in integers applies.

use attnscope_kernel::{Matrix, MatrixMut};

use super::batch::{Scaled, Work};
use crate::Model;
use crate::ops::int8::{Scale, narrow};
use crate::ops::vector::take;
use crate::text::weights::integers::{Fault, Integers, Role};
use crate::text::weights::slot::Slot;

/// Applies a linear layer, and then any activation, to `rows` vectors. Gives the results' scale.
#[inline(never)]
pub(crate) fn dense(
    model: &Model<'_>,
    work: &mut Work<'_>,
    (slot, rows): (Slot, usize),
    from: &[i16],
    to: &mut [i16],
) -> Result<Scale, Fault> {
    let layer = &model.integers(slot)?;
    let input = narrowed(layer, rows, from, &mut &mut *work.bytes)?;
    activated(layer, input, to, work.scratch)
}

/// Narrows `rows` vectors for `layer`, into bytes that it takes off the front of `bytes`.
pub(crate) fn narrowed<'b>(
    layer: &Integers<'_>,
    rows: usize,
    from: &[i16],
    bytes: &mut &'b mut [i8],
) -> Result<Matrix<'b, i8>, Fault> {
    let (ranges, to) = (layer.get(Role::Ranges), take(bytes, from.len()));
    narrow(from, ranges, to);
    Ok(Matrix::new(to, rows, ranges.len())?)
}

/// Like [`dense`], from an input that is narrow already.
#[inline(never)]
pub(crate) fn activated(
    layer: &Integers<'_>,
    input: Matrix<'_, i8>,
    to: &mut [i16],
    scratch: &mut [i32],
) -> Result<Scale, Fault> {
    project(layer, input, to, scratch)?;
    layer.curve().inspect(|curve| curve.apply(to));
    Ok(layer.scale)
}

/// Applies a linear layer alone.
#[inline(never)]
pub(crate) fn project(
    layer: &Integers<'_>,
    input: Matrix<'_, i8>,
    to: &mut [i16],
    scratch: &mut [i32],
) -> Result<(), Fault> {
    let linear = layer.linear(input.cols())?;
    Ok(linear.apply(input, MatrixMut::new(to, input.rows(), linear.outputs())?, scratch)?)
}

/// Normalises each of `vectors`, which then have the norm's scale.
#[inline(never)]
pub(crate) fn norm(model: &Model<'_>, slot: Slot, vectors: &mut Scaled<'_>) -> Result<(), Fault> {
    let norm = model.integers(slot)?;
    norm.normaliser(model.config().norm)?.apply(vectors.values);
    vectors.scale = norm.scale;
    Ok(())
}

/// Copies as much as both have.
#[inline(never)]
pub(crate) fn copy(to: &mut [i16], from: &[i16]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = *from);
}
