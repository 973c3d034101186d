//! The operators that only move numbers, whether floats or integers.

use bytemuck::Pod;

use super::call::{Call, Done, Fault, Place};
use super::settings::{Gather, Map, Select};

pub(super) fn copy<T: Pod>(call: &mut Call<'_>) -> Done {
    let Map { input, .. } = call.settings()?;
    call.map_rows::<T>(input, &mut |_, _| Ok(()))
}

pub(super) fn select<T: Pod + PartialEq>(call: &mut Call<'_>) -> Done {
    let (Select { condition, chosen, otherwise }, memory) = (call.settings()?, call.memory);
    call.map_rows::<T>(otherwise, &mut |row, place| {
        let (condition, chosen) = (memory.row::<T>(condition, place), memory.row(chosen, place));
        for (at, value) in row.iter_mut().enumerate() {
            if condition.get(at)? != T::zeroed() {
                *value = chosen.get(at)?;
            }
        }
        Ok(())
    })
}

/// The place in a table that `id` names, for the output's row at `place`. As in ONNX, an id below 0
/// counts from the end.
pub(super) fn place_in_table(gather: &Gather, [i, j, _]: Place, id: i32) -> Done<Place> {
    let row = if id < 0 { gather.rows.wrapping_add_signed(id) } else { id.cast_unsigned() };
    if row < gather.rows { Ok([i, j, row as usize]) } else { Err(Fault::Id(id)) }
}
