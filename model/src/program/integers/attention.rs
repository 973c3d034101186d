//! Attention in the integer kernel, and its weights for an observer.
//!
//! The kernel takes 8-bit keys and values. Each channel of each head is narrowed by the range that it
//! has in this very sample, so nothing saturates, and a loud input is as accurate as a quiet one. The
//! softmax cancels the keys' centres, and their scales are folded into the 16-bit queries.

use core::num::NonZeroUsize;

use attnscope_kernel::int8::{Attention, Multiplier, Options};
use attnscope_kernel::internal::passes;
use attnscope_kernel::{Matrix, MatrixMut, Shape, Strides, Tensor, TensorMut};

use crate::ops::int8::narrowing::{Range, fold_columns, narrow_columns, widen_columns};
use crate::program::call::{Call, Done, Fault, Memory, carve, cast_mut, places, start};
use crate::program::format::{Head, View};
use crate::program::settings::Attend;
use crate::program::watch::shown;

pub(in crate::program) fn attend(call: &mut Call<'_>) -> Done {
    let (head, attend, memory) = (call.head(), call.settings::<Attend>()?, &call.memory);
    let ([batch, heads, ..], view) = (head.sizes(), &head.output);
    let mut scratch = &mut *call.scratch;
    let narrowed = &mut Narrowed::new(head, attend, true, &mut scratch);
    let narrowed = narrowed.as_mut().map_err(|&mut fault| fault)?;
    for [batch, head, _] in places([batch, heads, 1, 1]) {
        narrowed.prepare(memory, [batch, head])?;
        let attention = &narrowed.attention(memory, [batch, head]);
        let Some(attention) = attention.as_ref().map_err(|&fault| fault)? else {
            call.is_out_of_range = true;
            continue;
        };
        let output = cast_mut::<i16>(call.output).get_mut(start(view, [batch, head, 0])..);
        let (output, stride) = (output.unwrap_or_default(), view.strides[2] as usize);
        attention.run(narrowed.output(output, stride)?, cast_mut(scratch))?;
        narrowed.widen(output, stride, &mut call.is_out_of_range)?;
    }
    Ok(())
}

pub(in crate::program) fn show_weights(call: &mut Call<'_>) -> Done {
    let (head, attend) = (call.head(), call.settings::<Attend>()?);
    let (site, [batch, heads, ..]) = (call.site(attend.rules.layer), head.sizes());
    if !call.observer.wants_weights(site) {
        return Ok(());
    }
    let mut scratch = &mut *call.scratch;
    let mut narrowed = Narrowed::new(head, attend, false, &mut scratch)?;
    for [batch, head, _] in places([batch, heads, 1, 1]) {
        narrowed.prepare(&call.memory, [batch, head])?;
        let Some(attention) = narrowed.attention(&call.memory, [batch, head])? else { continue };
        let (id, observer) = (site.head(batch * heads + head), &mut *call.observer);
        passes::show_weights(&attention, 0, cast_mut(scratch), &mut |query, weights| {
            observer.weights(id, query, shown(site, query, weights));
        })?;
    }
    Ok(())
}

/// One head's operands, in scratch and as the kernel takes them.
struct Narrowed<'a> {
    attend: &'a Attend,
    head: &'a Head,
    queries: &'a mut [i16],
    keys: &'a mut [i8],
    values: &'a mut [i8],
    key_ranges: &'a mut [Range],
    value_ranges: &'a mut [Range],
    /// The queries are divided by 2 to this power, which is at least the keys' widest reach.
    query_shift: u32,
}

impl<'a> Narrowed<'a> {
    /// To show the weights, it needs no values.
    #[inline(never)]
    fn new(
        head: &'a Head,
        attend: &'a Attend,
        has_values: bool,
        scratch: &mut &'a mut [u8],
    ) -> Done<Self> {
        let [queries, keys, values] = attend.rules.shapes(head);
        let values = Shape { cols: if has_values { values.cols } else { 0 }, ..values };
        let len = |shape: Shape| shape.rows.saturating_mul(shape.cols);
        Ok(Self {
            attend,
            head,
            queries: carve(scratch, len(queries))?,
            keys: carve(scratch, len(keys))?,
            values: carve(scratch, len(values))?,
            key_ranges: carve(scratch, keys.cols)?,
            value_ranges: carve(scratch, values.cols)?,
            query_shift: 0,
        })
    }

    /// Of the queries, the keys and the values of all heads. Keeping them would take stack.
    #[inline]
    fn shapes(&self) -> [Shape; 3] {
        let [queries, keys, values] = self.attend.rules.shapes(self.head);
        [queries, keys, Shape { cols: self.value_ranges.len(), ..values }]
    }

    /// Fills it for one head. The heads must come in order, since those of a group share their keys.
    #[inline(never)]
    fn prepare(&mut self, memory: &Memory<'_>, [batch, head]: [usize; 2]) -> Done {
        let (attend, [queries, keys, values]) = (self.attend, self.shapes());
        let matrix = |view: &View, head, shape: Shape| {
            let from = memory.from::<i16>(view, [batch, head, 0]);
            Matrix::strided(from, shape.rows, shape.cols, view.strides[2] as usize)
        };
        let group = queries.heads.checked_div(keys.heads).and_then(NonZeroUsize::new);
        let group = group.ok_or(Fault::Damaged)?;
        if head % group == 0 {
            // A query that sees no key gives zeros, which values with a centre could not.
            let is_centred = attend.mask.place == View::ABSENT;
            narrow_columns(
                matrix(&attend.keys, head / group, keys)?,
                true,
                self.key_ranges,
                self.keys,
            );
            let values = matrix(&attend.values, head / group, values)?;
            narrow_columns(values, is_centred, self.value_ranges, self.values);
            let widest = self.key_ranges.iter().fold(1, |widest, range| widest | range.reach);
            self.query_shift = u16::BITS - widest.leading_zeros();
        }
        let to = &mut MatrixMut::new(self.queries, queries.rows, queries.cols)?;
        fold_columns(
            &matrix(&attend.queries, head, queries)?,
            (self.key_ranges, self.query_shift),
            to,
        );
        Ok(())
    }

    /// The kernel's call, unless the scores could be too large to add a mask to.
    #[inline(never)]
    fn attention<'b>(
        &'b self,
        memory: &Memory<'b>,
        [batch, head]: [usize; 2],
    ) -> Done<Option<Attention<'b, i16>>> {
        let Attend { queries, keys, mask, rules, .. } = self.attend;
        let [query_shape, key_shape, value_shape] =
            self.shapes().map(|shape| Shape { heads: 1, ..shape });
        let exponent =
            i32::from(queries.exponent) + i32::from(keys.exponent) + self.query_shift.cast_signed();
        let scores =
            Multiplier::from_bits(rules.multiplier).times(Multiplier::power_of_two(exponent));
        let attention = Attention::for_queries(
            Tensor::new(self.queries, query_shape)?,
            Tensor::new(self.keys, key_shape)?,
            Tensor::new(self.values, value_shape)?,
            Options::new(scores).window_of(rules.window()),
        )?;
        if mask.place == View::ABSENT {
            return Ok(Some(attention));
        }
        let shape = Shape { cols: key_shape.rows, ..query_shape };
        let strides = Strides { head: 0, row: mask.strides[2] as usize };
        let bias = Tensor::strided(memory.from(mask, [batch, head, 0]), shape, strides)?;
        Ok(attention.with_bias(bias, Multiplier::power_of_two(mask.exponent.into())).ok())
    }

    /// Where the kernel writes. The stack is deepest under the kernel, and this frame is gone by then.
    #[inline(never)]
    fn output<'b>(&self, output: &'b mut [i16], stride: usize) -> Done<TensorMut<'b, i16>> {
        let [queries, _, values] = self.shapes();
        let shape = Shape::new(1, queries.rows, values.cols);
        Ok(TensorMut::strided(output, shape, Strides { head: 0, row: stride })?)
    }

    /// Brings the kernel's output back to the units of the values.
    #[inline(never)]
    fn widen(&self, output: &mut [i16], stride: usize, is_out_of_range: &mut bool) -> Done {
        let [queries, _, values] = self.shapes();
        if self.head.flags & Head::NEEDS_KEYS != 0 {
            *is_out_of_range |= (0..queries.rows).any(|query| {
                let row = output.get(query.wrapping_mul(stride)..).unwrap_or_default();
                row.iter().take(values.cols).all(|&x| x == 0)
            });
        }
        widen_columns(
            &mut MatrixMut::strided(output, queries.rows, values.cols, stride)?,
            self.value_ranges,
        );
        Ok(())
    }
}
