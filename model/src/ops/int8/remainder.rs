//! The second half of a widened layer: what rounding to 8 bits left of its weights, in 8 bits more.

use attnscope_kernel::int8::Linear;
use attnscope_kernel::internal::passes::{add_scaled, may_be_saturated};
use attnscope_kernel::{Error, Matrix, MatrixMut};

use super::vector::is_saturated;

/// Adds what `remainder` makes of `input` to `output`, as much at a time as `room` holds. It is
/// fastest if that is four rows.
#[inline(never)]
pub(crate) fn add_remainder(
    remainder: &Linear<'_, i16>,
    input: Matrix<'_, i16>,
    mut output: MatrixMut<'_, i16>,
    room: &mut [i16],
    scratch: &mut [i32],
) -> Result<(), Error> {
    let (at_once, width) = (if output.cols() <= room.len() / 4 { 4 } else { 1 }, output.cols());
    let mut first = 0;
    while let rows @ 1.. = input.rows().saturating_sub(first).min(at_once) {
        let (from, mut done) = (input.part(first..first + rows, 0..input.cols()), 0);
        while let len @ 1.. = (width - done).min(room.len()) {
            let mut terms = MatrixMut::strided(room, rows, len, len)?;
            remainder.select_outputs(done..done + len)?.apply(from, terms.reborrow(), scratch)?;
            for row in 0..rows {
                add_terms(
                    output.row(first + row).get_mut(done..).unwrap_or_default(),
                    terms.row(row),
                );
            }
            done += len;
        }
        first += rows;
    }
    Ok(())
}

/// A result that has saturated stays so, to be noticed.
pub(crate) fn add_terms(results: &mut [i16], terms: &[i16]) {
    if !may_be_saturated(results) {
        return add_scaled(results, terms, [1, 1], 0);
    }
    let open = results.iter_mut().zip(terms).filter(|(x, _)| !is_saturated(**x));
    open.for_each(|(x, &term)| *x = x.saturating_add(term));
}
