//! A stream's operators in floats.

use attnscope_kernel::{Attention, Mask, Options, Shape, TensorMut};

use super::ring::Ring;
use crate::ops::vector::copy;
use crate::program::call::{Call, Done, Fault, carve, cast_mut, head_strides, places, start};
use crate::program::settings::{Attend, Map};

pub(in crate::program) fn position(call: &mut Call<'_>) -> Done {
    cast_mut(call.output).fill(call.frame as f32);
    Ok(())
}

pub(in crate::program) fn ring(call: &mut Call<'_>) -> Done {
    let (Map { input, .. }, [.., len, width]) = (call.settings()?, call.head().sizes());
    let frame = call.memory.from(input, [0; 3]).get(..width);
    let place =
        cast_mut(call.output).get_mut(Ring::new(call.frame, len)?.newest.wrapping_mul(width)..);
    place.zip(frame).map(|(place, frame)| copy(place, frame)).ok_or(Fault::Damaged)
}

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
    let (rules, shape @ [_, heads, ..]) = (&call.settings::<Attend>()?.rules, call.head().sizes());
    if !call.observer.wants_weights(call.site(rules.layer)) {
        return Ok(());
    }
    let ring = Ring::new(call.frame, rules.keys as usize)?;
    let row = carve(&mut core::mem::take(&mut call.scratch), ring.filled)?;
    for [batch, head, _] in places(shape) {
        attention(call, batch)?.weights(head, 0, row)?;
        ring.show(call, rules.layer, batch * heads + head, row);
    }
    Ok(())
}

#[inline(never)]
fn attention<'a>(call: &Call<'a>, batch: usize) -> Done<Attention<'a>> {
    let (Attend { queries, keys, values, mask, rules }, memory) = (call.settings()?, &call.memory);
    let [query_shape, key_shape, value_shape] = rules.shapes(call.head());
    let ring = Ring::new(call.frame, key_shape.rows)?;
    let attention = Attention::new(
        memory.heads(queries, batch, query_shape)?,
        memory.heads(keys, batch, Shape { rows: ring.filled, ..key_shape })?,
        memory.heads(values, batch, Shape { rows: ring.filled, ..value_shape })?,
    )?
    .with_options(Options::new().scale(rules.scale).softcap(rules.softcap));
    Ok(ring
        .bias(call, mask, batch)?
        .map_or(Ok(attention), |bias| attention.with_mask(Mask::Additive(bias)))?)
}
