//! The operators that take in a whole row, or a whole window, for each result.

use bytemuck::Contiguous;

use super::range::{HIDDEN, check};
use crate::Norm;
use crate::ops::function::{Reduction, first_largest};
use crate::ops::int8::fixed::{logarithm, saturate, shift, to_fixed, to_float};
use crate::ops::int8::{Normaliser, Scale, Softmax};
use crate::program::call::{Call, Done, Fault, carve};
use crate::program::format::{Head, View};
use crate::program::settings::{Map, Normalise, Pool, Reduce};
use crate::program::sliding::each_tap;

/// The PC leaves its result room for the most that a norm can give, so it never saturates.
pub(in crate::program) fn norm(call: &mut Call<'_>) -> Done {
    let Normalise { input, is_centred, floor, gains, biases, epsilon: [low, high], shift } =
        call.settings()?;
    let gains = call.memory.constants(*gains)?;
    let normaliser =
        Normaliser::new(if *is_centred == 1 { Norm::Layer } else { Norm::Rms }, gains, *shift)
            .with_biases(call.memory.constants(*biases)?)
            .with_epsilon(u64::from(*high) << 32 | u64::from(*low));
    if call.head().sizes()[3] != gains.len() {
        return Err(Fault::Damaged);
    }
    let (floor, mut is_faint) = (u32::from(*floor).pow(2).wrapping_mul(gains.len() as u32), false);
    call.map_rows(input, &mut |row, _| {
        is_faint |= normaliser.apply_to_one(row, floor);
        Ok(())
    })?;
    call.is_out_of_range = is_faint;
    Ok(())
}

fn softmax_of(row: &[i16], input: &View) -> Softmax {
    Softmax::new(row, Scale::at_least(to_float(1, input.exponent.into())))
}

pub(in crate::program) fn softmax(call: &mut Call<'_>) -> Done {
    let (Map { input, .. }, output) = (call.settings()?, call.head().output.exponent.into());
    let (needs_keys, mut is_blind) = (call.head().flags & Head::NEEDS_KEYS != 0, false);
    call.map_rows(input, &mut |row, _| {
        is_blind |= needs_keys && row.iter().all(|&x| x == HIDDEN);
        let softmax = softmax_of(row, input);
        row.iter_mut().for_each(|x| *x = saturate(to_fixed(softmax.probability(*x), output)));
        Ok(())
    })?;
    call.is_out_of_range |= is_blind;
    Ok(())
}

pub(in crate::program) fn log_softmax(call: &mut Call<'_>) -> Done {
    let (Map { input, .. }, output) = (call.settings()?, i32::from(call.head().output.exponent));
    call.map_rows::<i16>(input, &mut |row, _| {
        let largest = row.iter().copied().max().unwrap_or(0);
        let first = shift(logarithm(softmax_of(row, input).probability(largest)), -15 - output);
        for x in row {
            let below =
                shift(i32::from(*x) - i32::from(largest), i32::from(input.exponent) - output);
            *x = saturate(first.saturating_add(below));
        }
        Ok(())
    })?;
    check(call)
}

pub(in crate::program) fn reduce(call: &mut Call<'_>) -> Done {
    let (Reduce { input, len, function }, memory) = (call.settings()?, call.memory);
    let reduction = Reduction::from_integer(*function).ok_or(Fault::Damaged)?;
    let [unit, output] = [input, &call.head().output].map(|view| i32::from(view.exponent));
    let input = memory.rows::<i16>(input);
    call.each_row::<i16>(&mut |to, place| {
        let values = input.at(place).first(*len as usize)?.map(i32::from);
        let (count, exponent) = match reduction {
            Reduction::Sum => (values.fold(0, i32::saturating_add), unit),
            Reduction::Mean => {
                let sum = values.fold(0, i32::saturating_add);
                let room = sum.unsigned_abs().leading_zeros().saturating_sub(1);
                let mean = sum.wrapping_shl(room).checked_div(len.cast_signed());
                (mean.ok_or(Fault::Damaged)?, unit - room.cast_signed())
            }
            Reduction::Max => (values.fold(i32::MIN, i32::max), unit),
            Reduction::Min => (values.fold(i32::MAX, i32::min), unit),
            Reduction::ArgMax => (first_largest(values) as i32, 0),
            Reduction::Product => return Err(Fault::Damaged),
        };
        to.fill(saturate(shift(count, exponent - output)));
        Ok(())
    })?;
    check(call)
}

pub(in crate::program) fn pool(call: &mut Call<'_>) -> Done {
    let (Pool { sliding, function }, memory) = (call.settings()?, call.memory);
    let is_sum = *function == Reduction::Sum as u32;
    let by = i32::from(sliding.input.exponent) - i32::from(call.head().output.exponent);
    let totals = carve::<i32>(&mut core::mem::take(&mut call.scratch), call.head().sizes()[3])?;
    let input = memory.rows::<i16>(&sliding.input);
    call.each_row::<i16>(&mut |to, place| {
        totals.fill(if is_sum { 0 } else { i32::MIN });
        each_tap(&input, sliding, place, |_, row| match is_sum {
            // The PC keeps the taps few enough that no sum wraps.
            true => row.zip(totals, |total, x| *total = total.wrapping_add(x.into())),
            false => row.zip(totals, |total, x| *total = (*total).max(x.into())),
        })?;
        to.iter_mut().zip(&*totals).for_each(|(to, &total)| *to = saturate(shift(total, by)));
        Ok(())
    })?;
    check(call)
}
