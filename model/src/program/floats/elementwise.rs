//! Functions of one value or of two. They are several operators, so that a network with a GELU and a
//! sum links no logarithm, sine or power.

use bytemuck::Contiguous;

use crate::Activation;
use crate::ops::function::{Arithmetic, Function};
use crate::program::call::{Call, Done, Fault};
use crate::program::settings::{Map, Pair};

pub(in crate::program) fn activation(call: &mut Call<'_>) -> Done {
    let Map { input, function } = call.settings()?;
    let activation: Activation =
        Function::from_integer(*function).and_then(Function::activation).ok_or(Fault::Damaged)?;
    call.map_rows(input, &mut |row, _| {
        activation.apply(row);
        Ok(())
    })
}

pub(in crate::program) fn function(call: &mut Call<'_>) -> Done {
    each_value(call, Function::plain)
}

pub(in crate::program) fn wave(call: &mut Call<'_>) -> Done {
    each_value(call, Function::wave)
}

type OfOneValue = fn(f32) -> f32;

#[inline(always)]
fn each_value(call: &mut Call<'_>, choose: fn(Function) -> Option<OfOneValue>) -> Done {
    let Map { input, function } = call.settings()?;
    let function = Function::from_integer(*function).and_then(choose).ok_or(Fault::Damaged)?;
    call.map_rows::<f32>(input, &mut |row, _| {
        row.iter_mut().for_each(|value| *value = function(*value));
        Ok(())
    })
}

pub(in crate::program) fn arithmetic(call: &mut Call<'_>) -> Done {
    let (Pair { left, right, function, .. }, memory) = (call.settings()?, call.memory);
    let function = Arithmetic::from_integer((*function).into()).ok_or(Fault::Damaged)?;
    let right = memory.rows::<f32>(right);
    call.map_rows::<f32>(left, &mut |row, place| {
        let right = right.at(place);
        // The usual ones have loops of their own, with no choice inside.
        match function {
            Arithmetic::Add => right.zip(row, |left, right| *left += right),
            Arithmetic::Multiply => right.zip(row, |left, right| *left *= right),
            _ => right.zip(row, |left, right| *left = function.of(*left, right)),
        }
    })
}

pub(in crate::program) fn power(call: &mut Call<'_>) -> Done {
    let (Pair { left, right, .. }, memory) = (call.settings()?, call.memory);
    call.map_rows::<f32>(left, &mut |row, place| {
        memory.row(right, place).zip(row, |base, power| *base = libm::powf(*base, power))
    })
}
