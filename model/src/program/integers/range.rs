//! Notices results that have saturated.

use attnscope_kernel::internal::passes::may_be_saturated;

use crate::program::call::{Call, Done, cast};
use crate::program::format::Head;

/// In a mask or in masked scores, this stands for −∞.
pub(super) const HIDDEN: i16 = i16::MIN;

/// Whether an operation's result may hold [`HIDDEN`].
pub(super) fn hides(call: &Call<'_>) -> bool {
    call.head().flags & Head::HIDES != 0
}

/// Ends an operation whose result may have saturated.
#[inline(never)]
pub(in crate::program) fn check(call: &mut Call<'_>) -> Done {
    // Results have room to spare, so a quick look nearly always settles it. That takes in any gaps
    // between the rows, unless they are most of what it would read.
    let (written, size) =
        (cast::<i16>(call.output), call.head().sizes().into_iter().fold(1, usize::wrapping_mul));
    if written.len() / 8 <= size && !may_be_saturated(written) {
        return Ok(());
    }
    // Less the greatest integer, only that and the least are under 2.
    let (limits, mut is_out_of_range) = (if hides(call) { 1 } else { 2 }, false);
    call.each_row::<i16>(&mut |row, _| {
        let is_saturated = |x: &i16| x.wrapping_sub(i16::MAX).cast_unsigned() < limits;
        is_out_of_range |= may_be_saturated(row) && row.iter().any(is_saturated);
        Ok(())
    })?;
    call.is_out_of_range |= is_out_of_range;
    Ok(())
}
