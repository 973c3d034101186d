//! Takes a caller's inputs into the arena, and gives the outputs back.

use crate::program::call::{Call, Done, Fault, cast_mut};
use crate::program::format::PortRecord;
use crate::program::settings::Transfer;
use crate::program::values::{Values, ValuesMut};

/// Up to this, an `f32` holds every whole number.
const MOST_WHOLE: f32 = (1 << f32::MANTISSA_DIGITS) as f32;

pub(in crate::program) fn input(call: &mut Call<'_>) -> Done {
    let port = call.settings::<Transfer>()?.port as usize;
    let record: &PortRecord =
        call.memory.constants(call.header.inputs)?.get(port).ok_or(Fault::Damaged)?;
    let to = cast_mut::<f32>(call.output);
    match call.ends.input(port) {
        Values::F32(from) => convert(from, to, |value| value),
        Values::I32(from) => convert(from, to, |value| value as f32),
        Values::Bool(from) => convert(from, to, f32::from),
    }?;
    let is_whole = |&value: &f32| value.abs() < MOST_WHOLE && value as i32 as f32 == value;
    match record.kind {
        0 => Ok(()),
        _ => to
            .iter()
            .position(|value| !is_whole(value))
            .map_or(Ok(()), |at| Err(Fault::NotWhole(at as u32))),
    }
}

pub(in crate::program) fn output(call: &mut Call<'_>) -> Done {
    let Transfer { port, values } = call.settings()?;
    let from = call.memory.from::<f32>(values, [0; 3]);
    match call.ends.output(*port as usize) {
        ValuesMut::F32(to) => convert(from, to, |value| value),
        ValuesMut::I32(to) => convert(from, to, |value| libm::roundf(value) as i32),
        ValuesMut::Bool(to) => convert(from, to, |value| value != 0.0),
    }
}

#[inline(always)]
fn convert<T: Copy, U>(from: &[T], to: &mut [U], convert: impl Fn(T) -> U) -> Done {
    let from = from.get(..to.len()).ok_or(Fault::Damaged)?;
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = convert(from));
    Ok(())
}
