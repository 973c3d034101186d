//! Looks rows up by their ids.

use attnscope_kernel::int8::Multiplier;

use super::range::check;
use crate::ops::int8::fixed::{saturate, shift};
use crate::program::call::{Call, Done, Fault, Memory, Place};
use crate::program::moves::place_in_table;
use crate::program::settings::Gather;

/// From a table of 16-bit integers that count what the result does.
pub(in crate::program) fn gather(call: &mut Call<'_>) -> Done {
    let (gather, memory) = (call.settings::<Gather>()?, call.memory);
    call.each_row::<i16>(&mut |row, place| {
        memory.row(&gather.table, look_up(&memory, gather, place)?).zip(row, |to, from| *to = from)
    })
}

/// From a table of 8-bit integers with a multiplier for each row.
pub(in crate::program) fn embed(call: &mut Call<'_>) -> Done {
    let (gather, memory) = (call.settings::<Gather>()?, call.memory);
    let multipliers: &[Multiplier] = memory.constants(gather.multipliers)?;
    call.each_row::<i16>(&mut |row, place| {
        let place @ [_, _, id] = look_up(&memory, gather, place)?;
        let multiplier = multipliers.get(id).ok_or(Fault::Damaged)?;
        let from = memory.row::<i8>(&gather.table, place);
        from.zip(row, |to, from| *to = saturate(multiplier.apply(from.into())))
    })?;
    check(call)
}

fn look_up(memory: &Memory<'_>, gather: &Gather, place: Place) -> Done<Place> {
    let count = gather.centre.saturating_add(memory.row::<i16>(&gather.ids, place).get(0)?.into());
    place_in_table(gather, place, shift(count, gather.ids.exponent.into()))
}
