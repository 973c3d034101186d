//! Shows an observer a program's stages and results, as floats whichever numbers it runs in.

use super::call::{Call, Done, Fault, Place, carve, cast, cast_mut, places, start};
use super::format::{Head, STAGES, View};
use super::settings::Show;
use crate::ops::int8::fixed::{saturate, to_fixed, to_float};
use crate::{Activations, ActivationsMut, Kind, Site};

/// The values of a result that are shown at once. They are on the stack.
const CHUNK: usize = 32;

/// Shows a stage a token at a time, and goes on from what the observer leaves in it.
pub(super) fn stage(call: &mut Call<'_>) -> Done {
    let (Show { layer, stage, constant }, head) = (call.settings()?, call.head());
    let (site, stage) = (call.site(*layer), *STAGES.get(*stage as usize).ok_or(Fault::Damaged)?);
    let [tokens, outer, inner, len] = head.sizes();
    let width = outer.saturating_mul(inner).saturating_mul(len);
    let values = carve::<f32>(&mut &mut *call.scratch, width)?;
    let is_constant = constant.place == View::IMAGE;
    let view = if is_constant { constant } else { &head.output };
    for first in 0..tokens {
        let indices =
            || places([1, outer, inner, len]).flat_map(|[_, j, k]| row(view, [first, j, k], len));
        let bytes = if is_constant { call.memory.from(view, [0; 3]) } else { &*call.output };
        for (value, index) in values.iter_mut().zip(indices()) {
            *value = read(view, head.flags, bytes, index)?;
        }
        if !is_constant {
            call.observer.replace(ActivationsMut { site, stage, first, width, values });
            values
                .iter()
                .zip(indices())
                .try_for_each(|(&value, index)| write(view, call.output, index, value))?;
        }
        call.observer.stage(Activations { site, stage, first, width, values });
    }
    Ok(())
}

/// Shows what the operation that has just run gave, in the order of its loops.
pub(super) fn result(call: &mut Call<'_>) -> Done {
    let (head, mut first) = (call.head(), 0);
    let mut indices =
        places(head.sizes()).flat_map(|place| row(&head.output, place, head.sizes()[3]));
    loop {
        let (mut chunk, mut len) = ([0.0; CHUNK], 0);
        for (value, index) in chunk.iter_mut().zip(&mut indices) {
            (*value, len) = (read(&head.output, head.flags, call.output, index)?, len + 1);
        }
        let Some(values @ [_, ..]) = chunk.get(..len) else { return Ok(()) };
        call.observer.operation(head.number as usize, first, values);
        first += len;
    }
}

/// As much of a query's weights as an observer is given: a causal row stops at the query.
pub(super) fn shown(site: Site, query: usize, row: &[f32]) -> &[f32] {
    row.get(..=query).filter(|_| site.kind == Kind::Decoder).unwrap_or(row)
}

/// Where each value of one row lies.
fn row(view: &View, place: Place, len: usize) -> impl Iterator<Item = usize> {
    let (first, [.., stride]) = (start(view, place), view.strides);
    (0..len).map(move |at| first.wrapping_add(at.wrapping_mul(stride as usize)))
}

#[inline(never)]
fn read(view: &View, flags: u8, bytes: &[u8], index: usize) -> Done<f32> {
    let value = match (view.is_integers, cast::<i16>(bytes).get(index)) {
        (0, _) => cast(bytes).get(index).copied(),
        (_, Some(&i16::MIN)) if flags & Head::HIDES != 0 => Some(f32::NEG_INFINITY),
        (_, value) => value.map(|&value| to_float(value.into(), view.exponent.into())),
    };
    value.ok_or(Fault::Damaged)
}

fn write(view: &View, bytes: &mut [u8], index: usize, value: f32) -> Done {
    let written = match view.is_integers {
        0 => cast_mut(bytes).get_mut(index).map(|to| *to = value),
        _ => {
            let value = saturate(to_fixed(value, view.exponent.into()));
            cast_mut(bytes).get_mut(index).map(|to| *to = value)
        }
    };
    written.ok_or(Fault::Damaged)
}
