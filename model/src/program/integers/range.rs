//! Notices results that have saturated.

use crate::program::call::{Call, Done};
use crate::program::format::Head;

/// In a mask or in masked scores, this stands for −∞.
pub(super) const HIDDEN: i16 = i16::MIN;

/// Whether an operation's result may hold [`HIDDEN`].
pub(super) fn hides(call: &Call<'_>) -> bool {
    call.head().flags & Head::HIDES != 0
}

/// Ends an operation whose result may have saturated.
#[inline(never)]
pub(super) fn check(call: &mut Call<'_>) -> Done {
    // Less the greatest integer, only that and the least are under 2.
    let (limits, mut is_out_of_range) = (if hides(call) { 1 } else { 2 }, false);
    call.each_row::<i16>(&mut |row, _| {
        is_out_of_range |= row.iter().any(|x| x.wrapping_sub(i16::MAX).cast_unsigned() < limits);
        Ok(())
    })?;
    call.is_out_of_range |= is_out_of_range;
    Ok(())
}
