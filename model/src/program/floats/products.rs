//! Linear layers, products of two results, and convolutions.

use attnscope_kernel::{Matrix, MatrixMut, Orientation, Weights};

use super::stored::Stored;
use crate::ops::vector::copy;
use crate::program::call::{Call, Done, Fault};
use crate::program::matrices::{each_matrix, part};
use crate::program::settings::{Convolution, Linear};
use crate::program::sliding::{convolve, each_tap, group_sizes};

pub(in crate::program) fn linear<T: Stored>(call: &mut Call<'_>) -> Done {
    let (linear, memory) = (call.settings::<Linear>()?, call.memory);
    let biases = memory.constants(linear.finish.biases)?;
    each_matrix(call, linear, &mut |place, input, output, _| {
        multiply(memory.from::<T>(&linear.weights, place), biases, input, output)
    })
}

pub(in crate::program) fn convolution<T: Stored>(call: &mut Call<'_>) -> Done {
    let convolution = call.settings::<Convolution>()?;
    let weights = call.memory.from::<T>(&convolution.weights, [0; 3]);
    let biases = call.memory.constants(convolution.finish.biases)?;
    let [patch, outputs] = group_sizes(call, convolution)?;
    convolve(call, convolution, &mut |group, patches, output, _| {
        let weights = part(weights, group, outputs.saturating_mul(patch));
        multiply(weights, part(biases, group, outputs), patches, output)
    })
}

/// `weights` starts with `[outputs][inputs]`, and `biases` may be empty.
#[inline(never)]
fn multiply<T: Stored>(
    weights: &[T],
    biases: &[f32],
    input: Matrix<'_>,
    output: MatrixMut<'_>,
) -> Done {
    let (inputs, outputs) = (input.cols(), output.cols());
    let weights = T::weights(part(weights, 0, inputs.saturating_mul(outputs)));
    let mut layer =
        attnscope_kernel::Linear::new(weights, inputs, outputs, Orientation::OutputMajor)?;
    if !biases.is_empty() {
        layer = layer.with_bias(Weights::from_f32(biases))?;
    }
    Ok(layer.apply(input, output)?)
}

/// A convolution in which each channel has only itself as its input.
pub(in crate::program) fn depthwise(call: &mut Call<'_>) -> Done {
    let (Convolution { sliding, weights, finish, .. }, memory) = (call.settings()?, call.memory);
    let (weights, biases) = (memory.from::<f32>(weights, [0; 3]), memory.constants(finish.biases)?);
    let input = memory.rows::<f32>(&sliding.input);
    call.each_row::<f32>(&mut |sums, place| {
        sums.fill(0.0);
        copy(sums, biases);
        each_tap(&input, sliding, place, |tap, row| {
            let weights = part(weights, tap, sums.len());
            let mut weights =
                (weights.len() == sums.len()).then_some(weights).ok_or(Fault::Damaged)?.iter();
            row.zip(sums, |sum, x| *sum += x * weights.next().unwrap_or(&0.0))
        })
    })
}
