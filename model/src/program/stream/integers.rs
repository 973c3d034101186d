//! A stream's operators in integers.

use attnscope_kernel::int8::{Attention, Multiplier, Options, WEIGHT_ONE};
use attnscope_kernel::internal::passes::{self, Column};
use attnscope_kernel::{Shape, Tensor, TensorMut};

use super::columns::{parts, range};
use super::ring::Ring;
use crate::ops::int8::fixed::{saturate, to_float};
use crate::ops::vector::rows;
use crate::program::call::{Call, Done, Fault, carve, cast, cast_mut, head_strides, start};
use crate::program::format::View;
use crate::program::integers::range::check;
use crate::program::settings::{Attend, Linear};

pub(in crate::program) fn position(call: &mut Call<'_>) -> Done {
    cast_mut(call.output).fill(call.frame as i16);
    Ok(())
}

/// A linear layer on one frame, which the usual operator would spend longer setting up than running.
pub(in crate::program) fn linear(call: &mut Call<'_>) -> Done {
    let (Linear { input, inputs, weights, finish }, memory) = (call.settings()?, &call.memory);
    let output = cast_mut::<i16>(call.output);
    let weights = memory.first(weights, output.len().wrapping_mul(*inputs as usize))?;
    let finish = (memory.constants(finish.multipliers)?, memory.constants(finish.biases)?);
    let input = memory.first(input, *inputs as usize)?;
    passes::project((input, weights), finish, cast_mut(call.scratch), output)?;
    if passes::may_be_saturated(output) { check(call) } else { Ok(()) }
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
        let [runs, len] = values.runs(view, [heads, value_dim]);
        for head in 0..runs {
            let row =
                output.get_mut(start(view, [0, head, 0])..).and_then(|row| row.get_mut(..len));
            for (x, column) in
                row.unwrap_or_default().iter_mut().zip(values.columns_for([batch, head]))
            {
                *x = saturate(range(column).widen(*x));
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

    /// How many runs of what length pair the heads of `other` with its columns. Usually all heads lie
    /// side by side in both, and are one run.
    #[inline]
    fn runs(&self, other: &View, [heads, dim]: [usize; 2]) -> [usize; 2] {
        let is_dense = |view: &View| view.strides[1] as usize == dim;
        match self.group == 1 && is_dense(self.view) && is_dense(other) {
            true => [1, heads.wrapping_mul(dim)],
            false => [heads, dim],
        }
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
    let widest = keys.columns.iter().fold(1, |widest, column| widest | column.reach);
    let shift = u16::BITS - widest.leading_zeros();
    let [_, len] = keys.runs(queries, [query_shape.heads, query_shape.cols]);
    for (head, to) in rows(scaled, len).enumerate() {
        let from = call.memory.from::<i16>(queries, [batch, head, 0]);
        for ((to, &x), column) in to.iter_mut().zip(from).zip(keys.columns_for([batch, head])) {
            *to = range(column).fold(x, shift);
        }
    }
    let exponent = i32::from(queries.exponent) + i32::from(key_view.exponent) + shift.cast_signed();
    let queries = Tensor::new(scaled, query_shape)?;
    let keys = keys.heads(batch, Shape { rows: ring.filled, ..key_shape })?;
    let values = Narrowed::of(call, values)?;
    let values = values.heads(batch, Shape { rows: ring.filled, ..value_shape })?;
    let scores = Multiplier::from_bits(rules.multiplier).times(Multiplier::power_of_two(exponent));
    let (options, unit) = (Options::new(scores), Multiplier::power_of_two(mask.exponent.into()));
    // The call is large, so each arm builds it where it is returned.
    Ok(match ring.bias(call, mask, batch)? {
        Some(bias) => {
            Attention::for_queries(queries, keys, values, options)?.with_bias(bias, unit).ok()
        }
        None => Some(Attention::for_queries(queries, keys, values, options)?),
    })
}
