//! Linear layers in every format, orientation and alignment.

use alloc::vec;
use alloc::vec::Vec;

use attnscope_kernel::{Backend, Dtype, Linear, Matrix, MatrixMut, Orientation, Weights, f16};
use fastrand::Rng;
use half::bf16;

use super::{Effort, assert_close, random};

/// Rounds `values` to `dtype` in place, and returns their bytes after `padding` others.
fn encode(values: &mut [f32], dtype: Dtype, padding: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(padding + values.len() * dtype.size());
    bytes.resize(padding, 0xff);
    for value in values {
        match dtype {
            Dtype::F16 => {
                *value = f16::from_f32(*value).to_f32();
                bytes.extend(f16::from_f32(*value).to_le_bytes());
            }
            Dtype::Bf16 => {
                *value = bf16::from_f32(*value).to_f32();
                bytes.extend(bf16::from_f32(*value).to_le_bytes());
            }
            _ => bytes.extend(value.to_le_bytes()),
        }
    }
    bytes
}

pub fn linear(backend: Backend, effort: Effort) {
    for seed in 0..effort.cases {
        let rng = &mut Rng::with_seed(seed);
        let dtype = [Dtype::F32, Dtype::F16, Dtype::Bf16][rng.usize(..3)];
        let orientation = [Orientation::OutputMajor, Orientation::InputMajor][rng.usize(..2)];
        let rows = if rng.bool() { 1 } else { rng.usize(..=effort.rows) };
        let (long, short) = (rng.usize(..=effort.width), rng.usize(..=effort.width.min(80)));
        let (inputs, outputs) = if rng.bool() { (long, short) } else { (short, long) };
        let padding = if rng.bool() { 0 } else { rng.usize(..4) };

        let (mut w, mut b) = (random(rng, inputs * outputs), random(rng, outputs));
        let bytes = [encode(&mut w, dtype, padding), encode(&mut b, dtype, padding)];
        let view = |index: usize| Weights::from_le_bytes(dtype, &bytes[index][padding..]).unwrap();
        let mut layer = Linear::new(view(0), inputs, outputs, orientation).unwrap();
        layer = layer.with_bias(view(1)).unwrap();

        let (mut read, mut written) = (0..inputs, 0..outputs);
        if rng.u8(..4) == 0 {
            written = rng.usize(..=outputs / 2)..rng.usize(outputs / 2..=outputs);
            layer = layer.select_outputs(written.clone()).unwrap();
        }
        if rng.u8(..4) == 0 {
            read = rng.usize(..=inputs / 2)..rng.usize(inputs / 2..=inputs);
            layer = layer.select_inputs(read.clone()).unwrap();
            b.fill(0.0);
        }

        let x: Vec<f32> = random(rng, rows * inputs);
        let x = Matrix::new(&x, rows, inputs).unwrap();
        let mut y = vec![f32::NAN; rows * written.len()];
        let mut y = MatrixMut::new(&mut y, rows, written.len()).unwrap();
        layer.apply_on(backend, x.part(0..rows, read.clone()), y.reborrow()).unwrap();

        let weight = |output: usize, input: usize| match orientation {
            Orientation::OutputMajor => f64::from(w[output * inputs + input]),
            Orientation::InputMajor => f64::from(w[input * outputs + output]),
        };
        for row in 0..rows {
            let sum =
                |o| read.clone().map(|i| weight(o, i) * f64::from(x.row(row)[i])).sum::<f64>();
            let expected: Vec<f64> = written.clone().map(|o| sum(o) + f64::from(b[o])).collect();
            let tolerance = 4e-7 * (inputs + 1) as f64;
            assert_close(y.row(row), &expected, tolerance, (backend, seed, dtype, orientation));
        }
    }
}
