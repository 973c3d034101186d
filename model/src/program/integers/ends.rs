//! Takes a caller's inputs into the arena, and gives the outputs back.

use super::range::{check, hides};
use crate::ops::int8::fixed::{saturate, shift, to_fixed, to_fixed_if_usual, to_float};
use crate::program::call::{Call, Done, Fault, cast_mut};
use crate::program::format::{Channel, PortRecord, Span};
use crate::program::settings::Transfer;
use crate::program::values::{Values, ValuesMut};

pub(in crate::program) fn input(call: &mut Call<'_>) -> Done {
    let port = call.settings::<Transfer>()?.port as usize;
    let ((record, channels), hides) = (open(call, call.header.inputs, port)?, hides(call));
    let (values, to) = (call.ends.input(port), cast_mut::<i16>(call.output));
    let to = to.get_mut(..record.size as usize).ok_or(Fault::Damaged)?;
    let usual = match values {
        Values::F32(values) if record.kind == 0 => values,
        _ => &[],
    };
    let run = if channels.len() == 1 { to.len() } else { record.channel_stride.max(1) as usize };
    let (mut turns, mut at) = (channels.iter().cycle(), 0);
    while let Some((to @ [_, ..], channel)) = to.get_mut(at..).zip(turns.next()) {
        let len = to.len().min(run);
        let done = take_usual(
            usual.get(at..).unwrap_or_default(),
            to.get_mut(..len).unwrap_or_default(),
            channel,
        );
        for (at, to) in (at + done..).zip(to.get_mut(done..len).unwrap_or_default()) {
            let count = any_count(&values, at, channel.exponent, [record.kind != 0, hides])?;
            *to = saturate(count.saturating_sub(channel.centre));
        }
        at += len;
    }
    check(call)
}

/// Takes real numbers up to the first that is huge or not finite, and says how many that was.
#[inline(always)]
fn take_usual(from: &[f32], to: &mut [i16], &Channel { exponent, centre }: &Channel) -> usize {
    let take = |(to, &value): (&mut i16, &f32)| {
        *to = saturate(to_fixed_if_usual(value, exponent)?.saturating_sub(centre));
        Some(())
    };
    to.iter_mut().zip(from).map_while(take).count()
}

/// The value at `at` as a count of `2^exponent`, whatever its type and size.
#[inline(never)]
fn any_count(
    values: &Values<'_>,
    at: usize,
    exponent: i32,
    [is_whole, hides]: [bool; 2],
) -> Done<i32> {
    Ok(match *values {
        Values::F32(values) => {
            let value = *values.get(at).ok_or(Fault::Damaged)?;
            let (bits, count) = (value.to_bits(), to_fixed(value, exponent));
            let is_hidden = hides && bits == f32::NEG_INFINITY.to_bits();
            if bits << 1 >> 24 == 0xff && !is_hidden {
                return Err(Fault::NotFinite(at as u32));
            }
            if is_whole && to_float(count, exponent).to_bits() << 1 != bits << 1 {
                return Err(Fault::NotWhole(at as u32));
            }
            count
        }
        Values::I32(values) => {
            let value = *values.get(at).ok_or(Fault::Damaged)?;
            if is_whole { shift(value, exponent.wrapping_neg()) } else { value }
        }
        Values::Bool(values) => {
            shift((values.get(at) == Some(&true)).into(), exponent.wrapping_neg())
        }
    })
}

pub(in crate::program) fn output(call: &mut Call<'_>) -> Done {
    let Transfer { port, values } = call.settings()?;
    let (record, channels) = open(call, call.header.outputs, *port as usize)?;
    let from = call.memory.from::<i16>(values, [0; 3]).get(..record.size as usize);
    let mut room = call.ends.output(*port as usize);
    let channels = each_channel(record, channels);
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

/// One of a list of ports, and its channels, of which it has at least one.
#[inline]
fn open<'a>(call: &Call<'a>, ports: Span, port: usize) -> Done<(&'a PortRecord, &'a [Channel])> {
    let record: &PortRecord = call.memory.constants(ports)?.get(port).ok_or(Fault::Damaged)?;
    let channels: &[Channel] = call.memory.constants(record.channels)?;
    if channels.is_empty() { Err(Fault::Damaged) } else { Ok((record, channels)) }
}

/// The channel of each of a port's values.
#[inline]
fn each_channel(record: &PortRecord, channels: &[Channel]) -> impl Iterator<Item = Channel> {
    let (mut channel, mut turns) = (0, 0);
    core::iter::from_fn(move || {
        if turns == record.channel_stride {
            (channel, turns) = (if channel + 1 < channels.len() { channel + 1 } else { 0 }, 0);
        }
        turns = turns.wrapping_add(1);
        channels.get(channel).copied()
    })
}
