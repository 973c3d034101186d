//! Attention in the fused kernel, and its weights for an observer.

use attnscope_kernel::{Attention, Mask, Shape, TensorMut};

use crate::program::call::{Call, Done, carve, cast_mut, head_strides, places, start};
use crate::program::format::View;
use crate::program::settings::Attend;
use crate::program::watch::shown;

pub(in crate::program) fn attend(call: &mut Call<'_>) -> Done {
    let view = &call.head().output;
    for batch in 0..call.head().sizes()[0] {
        let attention = &attention(call, batch);
        let attention = attention.as_ref().map_err(|&fault| fault)?;
        let output =
            cast_mut(call.output).get_mut(start(view, [batch, 0, 0])..).unwrap_or_default();
        let output = TensorMut::strided(output, attention.output_shape(), head_strides(view))?;
        attention.run(output, cast_mut(call.scratch))?;
    }
    Ok(())
}

pub(in crate::program) fn show_weights(call: &mut Call<'_>) -> Done {
    let (rules, [batch, heads, queries, _]) =
        (&call.settings::<Attend>()?.rules, call.head().sizes());
    let site = call.site(rules.layer);
    if !call.observer.wants_weights(site) {
        return Ok(());
    }
    for batch in 0..batch {
        let attention = attention(call, batch)?;
        let row = carve(&mut &mut *call.scratch, rules.keys as usize)?;
        for [head, query, _] in places([heads, queries, 1, 1]) {
            attention.weights(head, query, row)?;
            call.observer.weights(site.head(batch * heads + head), query, shown(site, query, row));
        }
    }
    Ok(())
}

/// What the kernel is given for one place in the batch. The stack is deepest under the kernel, and
/// this frame is gone by then.
#[inline(never)]
fn attention<'a>(call: &Call<'a>, batch: usize) -> Done<Attention<'a>> {
    let (Attend { queries, keys, values, mask, rules }, memory) = (call.settings()?, &call.memory);
    let [query_shape, key_shape, value_shape] = rules.shapes(call.head());
    let attention = Attention::new(
        memory.heads(queries, batch, query_shape)?,
        memory.heads(keys, batch, key_shape)?,
        memory.heads(values, batch, value_shape)?,
    )?
    .with_options(rules.options());
    if mask.place == View::ABSENT {
        return Ok(attention);
    }
    let mask = memory.heads(mask, batch, Shape { cols: key_shape.rows, ..query_shape })?;
    Ok(attention.with_mask(Mask::Additive(mask))?)
}
