//! The loop of a linear layer, which floats and integers share.

use attnscope_kernel::{Matrix, MatrixMut};
use bytemuck::Pod;

use super::call::{Call, Done, Place, cast_mut, places, start};
use super::settings::Linear;

/// Maps some rows to their outputs, given their place and the scratch.
pub(super) type Multiply<'a, T> =
    dyn FnMut(Place, Matrix<'_, T>, MatrixMut<'_, T>, &mut [u8]) -> Done + 'a;

/// Has `multiply` map the rows at each place on the first two axes.
#[inline(always)]
pub(super) fn each_matrix<T: Pod>(
    call: &mut Call<'_>,
    linear: &Linear,
    multiply: &mut Multiply<'_, T>,
) -> Done {
    let (output, [outer, inner, rows, outputs]) = (&call.head().output, call.head().sizes());
    for place in places([outer, inner, 1, 1]) {
        let (from, stride) = (call.memory.from(&linear.input, place), linear.input.strides[2]);
        let from = Matrix::strided(from, rows, linear.inputs as usize, stride as usize)?;
        let to = cast_mut(call.output).get_mut(start(output, place)..).unwrap_or_default();
        let to = MatrixMut::strided(to, rows, outputs, output.strides[2] as usize)?;
        multiply(place, from, to, call.scratch)?;
    }
    Ok(())
}

/// The piece of `len` at `index` among such pieces, or nothing if `all` ends before it does.
#[inline]
pub(super) fn part<T>(all: &[T], index: usize, len: usize) -> &[T] {
    all.get(index.saturating_mul(len)..).and_then(|rest| rest.get(..len)).unwrap_or_default()
}
