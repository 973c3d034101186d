//! Tells a silent frame or channel of an input from one that is only too quiet.
//!
//! Once an input is rounded the two look alike, though a network may scale the second up. So this
//! looks at the caller's own values.

use super::ends;
use crate::program::call::{Call, Done, cast};
use crate::program::settings::{Lines, SilentInput};

/// Takes an input whose lines must each be constant, or vary by their floor.
pub(in crate::program) fn input(call: &mut Call<'_>) -> Done {
    ends::input(call)?;
    let SilentInput { input, lines } = call.settings()?;
    let (values, counts) = (call.ends.input(input.port.into()), cast::<i16>(call.output));
    let is_faint = |lines| any_is_faint(lines, values.words(), counts);
    call.is_out_of_range |= call.memory.constants(*lines)?.iter().any(is_faint);
    Ok(())
}

/// `words` are the bits of the values that were rounded to `counts`.
fn any_is_faint(&Lines { len, stride, floor }: &Lines, words: &[u32], counts: &[i16]) -> bool {
    let (len, stride) = (len as usize, stride as usize);
    let is_faint = |first: usize| {
        let line = || (1..len).map(|step| first.wrapping_add(step.wrapping_mul(stride)));
        let count = |at: usize| counts.get(at).map_or(0, |&count| i32::from(count));
        // Zeros are the same whatever their sign.
        let value = |at: usize| words.get(at).filter(|&word| word << 1 != 0);
        line().all(|at| count(at).abs_diff(count(first)) < floor)
            && line().any(|at| value(at) != value(first))
    };
    let (mut start, block) = (0, len.wrapping_mul(stride));
    while (1..=words.len() - start).contains(&block) {
        if (start..start.saturating_add(stride.min(block))).any(is_faint) {
            return true;
        }
        start += block;
    }
    false
}
