//! The integer linear layer, against exact arithmetic.

use alloc::vec;
use alloc::vec::Vec;

use attnscope_kernel::int8::*;
use attnscope_kernel::{Matrix, MatrixMut};
use fastrand::Rng;

use super::multiplier::{any, exact};
use super::{Number, hash, scale, size};
use crate::oracle::Effort;

/// Returns a hash of the outputs.
pub fn linear<I: Number>(effort: Effort) -> u32 {
    tall_linear::<I>(effort, 9)
}

/// The same, with up to this many rows in a call.
pub fn tall_linear<I: Number>(effort: Effort, rows: usize) -> u32 {
    (0..effort.cases).fold(0, |digest, seed| {
        layer::<I, i16>(seed, (effort, rows), layer::<I, i8>(seed, (effort, rows), digest))
    })
}

fn layer<I: Number, O: Output + From<i8> + Into<i32>>(
    seed: u64,
    (effort, most_rows): (Effort, usize),
    digest: u32,
) -> u32 {
    let rng = &mut Rng::with_seed(seed);
    let (rows, inputs, outputs) =
        (size(rng, most_rows), size(rng, 4 * effort.width), size(rng, effort.rows));
    // Input rows may overlap, as those of a convolution do.
    let (step, stride) = (size(rng, inputs + 2), inputs + size(rng, 3) - 1);
    let (input, weights) =
        (I::random(rng, rows * step + inputs), i8::random(rng, outputs * stride));
    let input = Matrix::strided(&input, rows, inputs, step).unwrap();
    let weights = Matrix::strided(&weights, outputs, inputs, stride).unwrap();
    // Stored multipliers may hold any bits at all.
    let (wild, usual) = (rng.u8(0..4) == 0, 8 * size_of::<O>() as i32 - 24 - I::EXTRA_BITS);
    let multiplier = |_| match wild {
        true => Multiplier::from_bits(rng.u32(..) & !(rng.u32(0..2) * 0x60)),
        false => scale(rng, usual..usual + 12).1,
    };
    let multipliers: Vec<_> = (0..outputs).map(multiplier).collect();
    // A single large bias sends a layer of 16-bit inputs the long way, so half have none.
    let smaller = if I::EXTRA_BITS > 0 && rng.bool() { 4 } else { 0 };
    let bias: Option<Vec<_>> =
        rng.bool().then(|| (0..outputs).map(|_| any(rng) >> smaller).collect());
    let layer = Linear::new(weights, &multipliers).unwrap().for_input::<I>();
    let layer = bias.as_ref().map_or(layer, |bias| layer.with_bias(bias).unwrap());

    let most = f64::from(1 << (8 * size_of::<O>() - 1));
    let expected = |at: usize| {
        // The last column of each row is a gap, which must stay as it was.
        let (row, col) = (at / (outputs + 1), at % (outputs + 1));
        let Some(&multiplier) = multipliers.get(col) else { return 77 };
        let terms = input.row(row).iter().zip(weights.row(col));
        let sum: i64 = terms.map(|(&a, &b)| i64::from(a.into() * i32::from(b))).sum();
        let sum = sum + bias.as_ref().map_or(0, |bias| i64::from(bias[col]));
        // With 8-bit inputs, adding the bias saturates.
        let sum = if I::EXTRA_BITS > 0 { sum } else { sum.clamp(i32::MIN.into(), i32::MAX.into()) };
        let product = match i32::try_from(sum) {
            Ok(sum) if wild => multiplier.apply(sum).into(),
            _ => exact(sum, multiplier),
        };
        product.clamp(-most, most - 1.0) as i32
    };
    let expected: Vec<i32> = (0..rows * (outputs + 1)).map(expected).collect();
    for (backend, part) in Backend::available().flat_map(|backend| [(backend, 1), (backend, 4)]) {
        let mut found = vec![O::from(77); expected.len()];
        let output = MatrixMut::strided(&mut found, rows, outputs, outputs + 1).unwrap();
        let scratch = &mut vec![i32::MAX; linear_scratch_len(inputs) / part];
        layer.apply_on(backend, input, output, scratch).unwrap();
        let found: Vec<i32> = found.into_iter().map(O::into).collect();
        assert_eq!(found, expected, "{backend}, with 1/{part} of the scratch: seed {seed}");
    }
    hash(digest, expected)
}
