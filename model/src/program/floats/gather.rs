//! Looks rows up by their ids.

use super::stored::Stored;
use crate::program::call::{Call, Done};
use crate::program::moves::place_in_table;
use crate::program::settings::Gather;

pub(in crate::program) fn gather<T: Stored>(call: &mut Call<'_>) -> Done {
    let (gather, memory) = (call.settings::<Gather>()?, call.memory);
    call.each_row::<f32>(&mut |row, place| {
        let id = memory.row::<f32>(&gather.ids, place).get(0)? as i32;
        let from = memory.row::<T>(&gather.table, place_in_table(gather, place, id)?);
        from.zip(row, |to, from| *to = from.into())
    })
}
