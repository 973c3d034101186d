//! The latest frames of a result, the oldest first.

use bytemuck::Pod;

use crate::program::call::{Call, Done, Fault, cast_mut};
use crate::program::settings::Map;

pub(in crate::program) fn shift<T: Pod>(call: &mut Call<'_>) -> Done {
    let (Map { input, .. }, [.., width]) = (call.settings()?, call.head().sizes());
    let newest = call.memory.from::<T>(input, [0; 3]).get(..width).ok_or(Fault::Damaged)?;
    let mut rest = cast_mut::<T>(call.output);
    while let Some((frame, later)) = rest.split_at_mut_checked(width.max(1)) {
        frame
            .iter_mut()
            .zip(later.get(..width).unwrap_or(newest))
            .for_each(|(to, from)| *to = *from);
        rest = later;
    }
    Ok(())
}
