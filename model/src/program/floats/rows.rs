//! The operators that take in a whole row, or a whole window, for each result.

use attnscope_kernel::Backend;
use bytemuck::Contiguous;

use crate::Norm;
use crate::ops::function::Reduction;
use crate::ops::norm::normalise_each;
use crate::ops::vector::add;
use crate::program::call::{Call, Done, Fault};
use crate::program::settings::{Map, Normalise, Pool, Reduce};
use crate::program::sliding::each_tap;

pub(in crate::program) fn norm(call: &mut Call<'_>) -> Done {
    let Normalise { input, is_centred, gains, biases, epsilon: [epsilon, _], .. } =
        call.settings()?;
    let (gains, biases) = (call.memory.constants(*gains)?, call.memory.constants(*biases)?);
    let norm = if *is_centred == 1 { Norm::Layer } else { Norm::Rms };
    call.map_rows(input, &mut |row, _| {
        normalise_each(Backend::best(), row, gains, norm, f32::from_bits(*epsilon));
        add(row, biases);
        (row.len() == gains.len()).then_some(()).ok_or(Fault::Damaged)
    })
}

pub(in crate::program) fn softmax(call: &mut Call<'_>) -> Done {
    let Map { input, .. } = call.settings()?;
    call.map_rows(input, &mut |row, _| {
        attnscope_kernel::softmax(row);
        Ok(())
    })
}

pub(in crate::program) fn log_softmax(call: &mut Call<'_>) -> Done {
    let Map { input, .. } = call.settings()?;
    call.map_rows::<f32>(input, &mut |row, _| {
        let largest = row.iter().copied().fold(f32::MIN, f32::max);
        let logarithm = libm::logf(row.iter().map(|&x| libm::expf(x - largest)).sum());
        row.iter_mut().for_each(|x| *x = *x - largest - logarithm);
        Ok(())
    })
}

pub(in crate::program) fn reduce(call: &mut Call<'_>) -> Done {
    let (Reduce { input, len, function }, memory) = (call.settings()?, call.memory);
    let reduction = Reduction::from_integer(*function).ok_or(Fault::Damaged)?;
    call.each_row::<f32>(&mut |to, place| {
        to.fill(reduction.of(memory.row(input, place).first(*len as usize)?));
        Ok(())
    })
}

pub(in crate::program) fn pool(call: &mut Call<'_>) -> Done {
    let (Pool { sliding, function }, memory) = (call.settings()?, call.memory);
    let (is_sum, input) = (*function == Reduction::Sum as u32, memory.rows::<f32>(&sliding.input));
    call.each_row::<f32>(&mut |to, place| {
        to.fill(if is_sum { 0.0 } else { f32::NEG_INFINITY });
        each_tap(&input, sliding, place, |_, row| {
            row.zip(to, |to, x| *to = if is_sum { *to + x } else { to.max(x) })
        })
    })
}
