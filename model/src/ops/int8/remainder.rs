//! The second half of a widened layer: what rounding to 8 bits left of its weights, in 8 bits more.

use attnscope_kernel::int8::Linear;
use attnscope_kernel::{Error, Matrix, MatrixMut};

use super::vector::is_saturated;
use crate::ops::vector::take;

/// Adds what `remainder` makes of `input` to `output`, as many columns at a time as `room` holds.
#[inline(never)]
pub(crate) fn add_remainder(
    remainder: &Linear<'_, i16>,
    input: Matrix<'_, i16>,
    mut output: MatrixMut<'_, i16>,
    room: &mut [i16],
    scratch: &mut [i32],
) -> Result<(), Error> {
    for row in 0..input.rows() {
        let (mut rest, mut done) = (output.row(row), 0);
        while let len @ 1.. = rest.len().min(room.len()) {
            let terms = take(&mut &mut *room, len);
            let (from, to) = (Matrix::from_row(input.row(row)), MatrixMut::from_row(terms));
            remainder.select_outputs(done..done + len)?.apply(from, to, scratch)?;
            // A result that has saturated stays so, to be noticed.
            let open =
                take(&mut rest, len).iter_mut().zip(&*terms).filter(|(x, _)| !is_saturated(**x));
            open.for_each(|(x, &term)| *x = x.saturating_add(term));
            done += len;
        }
    }
    Ok(())
}
