//! A stream's operators in integers.
//!
//! A ring keeps each frame in 16 bits, and again in the 8 that the kernel takes. Each column is
//! narrowed by the range that it has in the ring, with some room. It is narrowed anew when a value
//! leaves that range, and otherwise in its turn, so that the range can shrink again.

use attnscope_kernel::int8::{Attention, Multiplier, Options, WEIGHT_ONE};
use attnscope_kernel::{Shape, Tensor, TensorMut};
use bytemuck::{Pod, Zeroable};

use super::ring::Ring;
use crate::ops::int8::fixed::{saturate, to_float};
use crate::ops::int8::narrowing::Range;
use crate::ops::vector::rows;
use crate::program::call::{Call, Done, Fault, carve, cast, cast_mut, head_strides, start};
use crate::program::format::View;
use crate::program::settings::{Attend, Map};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Column {
    range: Range,
    /// 127 over the reach, with [`GAIN_BITS`] after the point.
    gain: i32,
}

const GAIN_BITS: u32 = 23;

/// The bytes of a ring of `len` frames: its columns' ranges follow the frames, and then their bytes.
pub const fn ring_bytes(len: usize, width: usize) -> usize {
    let [frames, columns] = parts(len, width);
    frames.saturating_add(columns).saturating_add(len.saturating_mul(width).saturating_add(3) & !3)
}

/// The bytes of the 16-bit frames, and of the columns.
const fn parts(len: usize, width: usize) -> [usize; 2] {
    let frames = len.saturating_mul(width).saturating_mul(size_of::<i16>());
    [frames.saturating_add(3) & !3, width.saturating_mul(size_of::<Column>())]
}

impl Column {
    #[inline(always)]
    fn narrow(self, distance: i32) -> i8 {
        (distance.wrapping_mul(self.gain).wrapping_add(1 << (GAIN_BITS - 1)) >> GAIN_BITS) as i8
    }

    /// Fits the range to one column of `frames`, and narrows all of that into `bytes`.
    #[inline(never)]
    fn refit(&mut self, frames: &[i16], bytes: &mut [i8], column: usize, width: usize) {
        let places = || core::iter::successors(Some(column), |at| at.checked_add(width.max(1)));
        let values = || places().map_while(|at| frames.get(at).map(|&x| i32::from(x)));
        let (least, most) = values()
            .fold((i16::MAX.into(), i16::MIN.into()), |(least, most): (i32, i32), x| {
                (least.min(x), most.max(x))
            });
        let centre = (least + most) >> 1;
        let reach = ((most - centre) * 11 / 8).clamp(1, 1 << 15);
        let range = Range { centre: centre as i16, reach: reach as u16 };
        *self = Self { range, gain: ((127 << GAIN_BITS) / reach.cast_unsigned()).cast_signed() };
        for (at, x) in places().zip(values()) {
            if let Some(byte) = bytes.get_mut(at) {
                *byte = self.narrow(x - centre);
            }
        }
    }
}

pub(in crate::program) fn position(call: &mut Call<'_>) -> Done {
    cast_mut(call.output).fill(call.frame as i16);
    Ok(())
}

pub(in crate::program) fn ring(call: &mut Call<'_>) -> Done {
    let (Map { input, .. }, [.., len, width]) = (call.settings()?, call.head().sizes());
    let (ring, mut room) = (Ring::new(call.frame, len)?, &mut *call.output);
    let (size, first) = (len.saturating_mul(width), ring.newest.wrapping_mul(width));
    let frames = carve::<i16>(&mut room, size)?.get_mut(..ring.filled.wrapping_mul(width));
    let (frames, columns) = (frames.ok_or(Fault::Damaged)?, carve::<Column>(&mut room, width)?);
    let bytes = carve::<i8>(&mut room, size)?;
    let newest = call.memory.from::<i16>(input, [0; 3]).get(..width).ok_or(Fault::Damaged)?;
    frames.get_mut(first..).unwrap_or_default().iter_mut().zip(newest).for_each(|(to, &x)| *to = x);

    let mut at = 0;
    while at < width {
        let row = bytes.get_mut(first.wrapping_add(at)..).unwrap_or_default();
        at += narrow_while_in_range(
            columns.get(at..).unwrap_or_default(),
            newest.get(at..).unwrap_or_default(),
            row,
        );
        if let Some(column) = columns.get_mut(at) {
            column.refit(frames, bytes, at, width);
        }
        at += 1;
    }
    let turn = (call.frame as usize).checked_rem(width).unwrap_or(0);
    if let Some(column) = columns.get_mut(turn) {
        column.refit(frames, bytes, turn, width);
    }
    Ok(())
}

/// Narrows values up to the first that has left its column's range, and gives how many that was.
#[inline(never)]
fn narrow_while_in_range(columns: &[Column], values: &[i16], bytes: &mut [i8]) -> usize {
    let mut count = 0;
    for ((column, &x), byte) in columns.iter().zip(values).zip(bytes) {
        let distance = i32::from(x) - i32::from(column.range.centre);
        if distance.unsigned_abs() >= column.range.reach.into() {
            break;
        }
        *byte = column.narrow(distance);
        count += 1;
    }
    count
}

pub(in crate::program) fn attend(call: &mut Call<'_>) -> Done {
    let (settings, [batch, heads, _, value_dim]) =
        (call.settings::<Attend>()?, call.head().sizes());
    let (view, mut scratch) = (&call.head().output, core::mem::take(&mut call.scratch));
    let queries = carve(&mut scratch, heads.saturating_mul(settings.rules.key_dim as usize))?;
    let values = Narrowed::of(call, &settings.values)?;
    for batch in 0..batch {
        let attention = &attention(call, batch, queries);
        let Some(attention) = attention.as_ref().map_err(|&fault| fault)? else {
            call.is_out_of_range = true;
            continue;
        };
        let output =
            cast_mut::<i16>(call.output).get_mut(start(view, [batch, 0, 0])..).unwrap_or_default();
        attention.run(
            TensorMut::strided(output, attention.output_shape(), head_strides(view))?,
            cast_mut(scratch),
        )?;
        for head in 0..heads {
            let row = output
                .get_mut(start(view, [0, head, 0])..)
                .and_then(|row| row.get_mut(..value_dim));
            for (x, column) in
                row.unwrap_or_default().iter_mut().zip(values.columns_for([batch, head]))
            {
                *x = saturate(column.range.widen(*x));
            }
        }
    }
    Ok(())
}

pub(in crate::program) fn show_weights(call: &mut Call<'_>) -> Done {
    let (rules, [batch, heads, ..]) = (&call.settings::<Attend>()?.rules, call.head().sizes());
    if !call.observer.wants_weights(call.site(rules.layer)) {
        return Ok(());
    }
    let (ring, mut scratch) =
        (Ring::new(call.frame, rules.keys as usize)?, core::mem::take(&mut call.scratch));
    let queries = carve(&mut scratch, heads.saturating_mul(rules.key_dim as usize))?;
    let row = carve::<i32>(&mut scratch, ring.filled)?;
    for batch in 0..batch {
        let Some(attention) = attention(call, batch, queries)? else { continue };
        for head in 0..heads {
            attention.weights(head, 0, row, cast_mut(scratch))?;
            let exponent = -(WEIGHT_ONE.ilog2().cast_signed());
            row.iter_mut().for_each(|x| *x = to_float(*x, exponent).to_bits().cast_signed());
            let weights = bytemuck::try_cast_slice_mut(row).unwrap_or_default();
            ring.show(call, rules.layer, batch * heads + head, weights);
        }
    }
    Ok(())
}

/// A ring's 8-bit frames and their columns, as an attention's keys or values.
struct Narrowed<'a> {
    view: &'a View,
    /// How many heads of the queries share each of its own.
    group: usize,
    columns: &'a [Column],
    bytes: &'a [i8],
}

impl<'a> Narrowed<'a> {
    #[inline(never)]
    fn of(call: &Call<'a>, view: &'a View) -> Done<Self> {
        let rules = &call.settings::<Attend>()?.rules;
        let [frames, columns] = parts(rules.keys as usize, view.strides[2] as usize);
        let rest = call.memory.from::<u8>(view, [0; 3]).get(frames..);
        let (columns, bytes) =
            rest.and_then(|rest| rest.split_at_checked(columns)).ok_or(Fault::Damaged)?;
        let group =
            call.head().shape[1].checked_div(rules.kv_heads).ok_or(Fault::Damaged)? as usize;
        Ok(Self { view, group, columns: cast(columns), bytes: cast(bytes) })
    }

    /// The columns from the first that a head of the queries reads.
    #[inline]
    fn columns_for(&self, [batch, head]: [usize; 2]) -> &'a [Column] {
        let own = if self.group == 1 { head } else { head.checked_div(self.group).unwrap_or(0) };
        self.columns.get(start(self.view, [batch, own, 0])..).unwrap_or_default()
    }

    #[inline]
    fn heads(&self, batch: usize, shape: Shape) -> Done<Tensor<'a, i8>> {
        let bytes = self.bytes.get(start(self.view, [batch, 0, 0])..).unwrap_or_default();
        Ok(Tensor::strided(bytes, shape, head_strides(self.view))?)
    }
}

/// The kernel's call for every head, unless the scores could be too large to add a bias to. The keys'
/// scales are folded into `scaled`, its queries.
#[inline(never)]
fn attention<'a: 'b, 'b>(
    call: &Call<'a>,
    batch: usize,
    scaled: &'b mut [i16],
) -> Done<Option<Attention<'b, i16>>> {
    let Attend { queries, keys: key_view, values, mask, rules } = call.settings()?;
    let [query_shape, key_shape, value_shape] = rules.shapes(call.head());
    let (ring, keys) = (Ring::new(call.frame, key_shape.rows)?, Narrowed::of(call, key_view)?);
    let widest = keys.columns.iter().fold(1, |widest, column| widest | column.range.reach);
    let shift = u16::BITS - widest.leading_zeros();
    for (head, to) in rows(scaled, query_shape.cols).enumerate() {
        let from = call.memory.from::<i16>(queries, [batch, head, 0]);
        for ((to, &x), column) in to.iter_mut().zip(from).zip(keys.columns_for([batch, head])) {
            *to = ((i32::from(x) * i32::from(column.range.reach) + (1 << shift >> 1)) >> shift)
                as i16;
        }
    }
    let exponent = i32::from(queries.exponent) + i32::from(key_view.exponent) + shift.cast_signed();
    let attention = Attention::for_queries(
        Tensor::new(scaled, query_shape)?,
        keys.heads(batch, Shape { rows: ring.filled, ..key_shape })?,
        Narrowed::of(call, values)?.heads(batch, Shape { rows: ring.filled, ..value_shape })?,
        Options::new(
            Multiplier::from_bits(rules.multiplier).times(Multiplier::power_of_two(exponent)),
        ),
    )?;
    Ok(match ring.bias(call, mask, batch)? {
        Some(bias) => {
            attention.with_bias(bias, Multiplier::power_of_two(mask.exponent.into())).ok()
        }
        None => Some(attention),
    })
}
