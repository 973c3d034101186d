//! The latest frames of a result, the oldest first.

use attnscope_kernel::internal::passes;
use bytemuck::Pod;

use crate::program::call::{Call, Done, cast_mut};
use crate::program::settings::Map;

pub(in crate::program) fn shift<T: Pod>(call: &mut Call<'_>) -> Done {
    let (Map { input, .. }, [.., width]) = (call.settings()?, call.head().sizes());
    let newest = call.memory.first::<T>(input, width)?;
    let mut rest = cast_mut::<T>(call.output);
    while let Some((frame, later)) = rest.split_at_mut_checked(width.max(1)) {
        passes::copy(frame, later.get(..width).unwrap_or(newest));
        rest = later;
    }
    Ok(())
}
