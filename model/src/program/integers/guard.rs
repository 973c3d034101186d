//! Adds up what it costs that a network scales up values which keep few bits.
//!
//! Once it is rounded, a very quiet signal looks like silence, which is exact. The caller's own values
//! tell how much silence there really is.

use crate::program::call::{Call, Done, Fault, places};
use crate::program::settings::{Guard, Silence};
use crate::program::values::Values;

pub(in crate::program) fn guard(call: &mut Call<'_>) -> Done {
    let (Guard { input, measure, costs, silence }, shape) = (call.settings()?, call.head().sizes());
    let (costs, rows) = (call.memory.constants::<u32>(*costs)?, call.memory.rows::<i16>(input));
    let (mut total, mut silent) = (0_u32, 0_u32);
    for place in places(shape) {
        let row = rows.at(place).first(shape[3])?;
        each_size(row, *measure, &mut |size| match silence.bits(size) {
            0 => silent = silent.saturating_add(1),
            bits => total = total.saturating_add(*costs.get(bits).unwrap_or(&0)),
        });
    }
    if silent > 0 {
        let too_quiet =
            silent.saturating_sub(silence.in_input(&call.ends.input(silence.port as usize)));
        total =
            total.saturating_add(too_quiet.saturating_mul(*costs.first().ok_or(Fault::Damaged)?));
    }
    call.is_out_of_range = total > Guard::BUDGET;
    Ok(())
}

/// Calls `work` with the size of each value of a row, or of the whole row, as a [`Guard`] measures it.
#[inline]
pub fn each_size(row: impl Iterator<Item = i16>, measure: u32, work: &mut impl FnMut(u16)) {
    if measure == Guard::EACH_VALUE {
        return row.for_each(|count| work(count.unsigned_abs()));
    }
    let (least, most) =
        row.fold((i16::MAX, i16::MIN), |(least, most), x| (least.min(x), most.max(x)));
    work(match measure {
        Guard::SPREAD_OF_ROW => most.abs_diff(least),
        _ => most.unsigned_abs().max(least.unsigned_abs()),
    });
}

impl Silence {
    /// The bits that a size keeps. One that may be silence has none.
    #[inline]
    pub fn bits(&self, size: u16) -> usize {
        if u32::from(size) <= self.size { 0 } else { (u16::BITS - size.leading_zeros()) as usize }
    }

    /// How many sizes are silence, in a run that has these values for its input.
    pub fn in_input(&self, values: &Values<'_>) -> u32 {
        let lag = self.lag as usize;
        let is_silent = |&at: &usize| match lag {
            0 => values.word(at) == Some(0),
            _ => [at.wrapping_sub(lag), at.wrapping_add(lag)]
                .iter()
                .any(|&it| values.word(it) == values.word(at)),
        };
        let silent = (0..values.len()).filter(is_silent).count() as u64;
        let sizes = (silent.wrapping_mul(self.per_value.into()) >> Self::FRACTION_BITS) as u32;
        sizes.saturating_add(self.always)
    }
}
