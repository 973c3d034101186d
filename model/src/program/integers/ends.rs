//! Takes a caller's inputs into the arena, and gives the outputs back.

use super::range::{check, hides};
use crate::ops::int8::fixed::{saturate, shift, to_fixed, to_float};
use crate::program::call::{Call, Done, Fault, cast_mut};
use crate::program::format::{Channel, PortRecord, Span};
use crate::program::settings::Transfer;
use crate::program::values::{Values, ValuesMut};

pub(in crate::program) fn input(call: &mut Call<'_>) -> Done {
    let port = call.settings::<Transfer>()?.port as usize;
    let ((record, channels), hides) = (open(call, call.header.inputs, port)?, hides(call));
    let (values, to) = (call.ends.input(port), cast_mut::<i16>(call.output));
    let to = to.get_mut(..record.size as usize).ok_or(Fault::Damaged)?;
    for (at, (to, Channel { exponent, centre })) in to.iter_mut().zip(channels).enumerate() {
        let count = match values {
            Values::F32(values) => {
                let value = *values.get(at).ok_or(Fault::Damaged)?;
                let (bits, count) = (value.to_bits(), to_fixed(value, exponent));
                let is_hidden = hides && bits == f32::NEG_INFINITY.to_bits();
                if bits << 1 >> 24 == 0xff && !is_hidden {
                    return Err(Fault::NotFinite(at as u32));
                }
                if record.kind != 0 && to_float(count, exponent).to_bits() << 1 != bits << 1 {
                    return Err(Fault::NotWhole(at as u32));
                }
                count
            }
            Values::I32(values) => {
                let value = *values.get(at).ok_or(Fault::Damaged)?;
                if record.kind == 0 { value } else { shift(value, exponent.wrapping_neg()) }
            }
            Values::Bool(values) => {
                shift((values.get(at) == Some(&true)).into(), exponent.wrapping_neg())
            }
        };
        *to = saturate(count.saturating_sub(centre));
    }
    check(call)
}

pub(in crate::program) fn output(call: &mut Call<'_>) -> Done {
    let Transfer { port, values } = call.settings()?;
    let (record, channels) = open(call, call.header.outputs, *port as usize)?;
    let from = call.memory.from::<i16>(values, [0; 3]).get(..record.size as usize);
    let mut room = call.ends.output(*port as usize);
    for (at, (&x, Channel { exponent, centre })) in
        from.ok_or(Fault::Damaged)?.iter().zip(channels).enumerate()
    {
        let count = centre.saturating_add(x.into());
        let written = match &mut room {
            ValuesMut::F32(to) => to.get_mut(at).map(|to| *to = to_float(count, exponent)),
            ValuesMut::I32(to) => {
                to.get_mut(at).map(|to| *to = shift(count, exponent.wrapping_sub(record.exponent)))
            }
            ValuesMut::Bool(to) => to.get_mut(at).map(|to| *to = count != 0),
        };
        written.ok_or(Fault::Damaged)?;
    }
    Ok(())
}

/// One of a list of ports, and the channel of each of its values.
#[inline]
fn open<'a>(
    call: &Call<'a>,
    ports: Span,
    port: usize,
) -> Done<(&'a PortRecord, impl Iterator<Item = Channel> + use<'a>)> {
    let record: &PortRecord = call.memory.constants(ports)?.get(port).ok_or(Fault::Damaged)?;
    let channels: &[Channel] = call.memory.constants(record.channels)?;
    let (mut channel, mut turns) = (0, 0);
    let each = core::iter::from_fn(move || {
        if turns == record.channel_stride {
            (channel, turns) = (if channel + 1 < channels.len() { channel + 1 } else { 0 }, 0);
        }
        turns = turns.wrapping_add(1);
        channels.get(channel).copied()
    });
    if channels.is_empty() { Err(Fault::Damaged) } else { Ok((record, each)) }
}
