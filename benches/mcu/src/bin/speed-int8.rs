//! The integer kernel's pieces of work, each checked against the plain loops.

#![no_std]
#![no_main]

#[path = "../pieces.rs"]
mod pieces;

use core::hint::black_box;

use attnscope_kernel::int8::*;
use attnscope_kernel::{Matrix, MatrixMut, Shape, Tensor, TensorMut};
use fastrand::Rng;

#[derive(Clone, Copy)]
enum Work {
    Attention { queries: usize, keys: usize, dim: usize, causal: bool },
    Linear { rows: usize, width: usize },
}

const PIECES: [(&str, Work); 6] = [
    ("decode", Work::Attention { queries: 1, keys: 128, dim: 32, causal: false }),
    ("prefill", Work::Attention { queries: 32, keys: 32, dim: 32, causal: false }),
    ("causal", Work::Attention { queries: 64, keys: 64, dim: 16, causal: true }),
    ("linear", Work::Linear { rows: 1, width: WIDTH }),
    ("linear32", Work::Linear { rows: 32, width: WIDTH }),
    ("ragged", Work::Attention { queries: 25, keys: 25, dim: 12, causal: false }),
];

/// Those of the pieces that run again with 16-bit rows, and give 16-bit outputs.
const WIDE_PIECES: [(&str, Work); 5] = [
    ("decode-16", PIECES[0].1),
    ("prefill-16", PIECES[1].1),
    ("linear-16", PIECES[3].1),
    ("linear32-16", PIECES[4].1),
    ("ragged-16", PIECES[5].1),
];

const WIDTH: usize = 64;
/// The most elements in the keys, the values or the weights, and in the queries or the output.
const STORED: usize = 4096;
const ROWS: usize = 2048;

/// Scores then spread as a trained model's do, by about ±1, so no weight is skipped as too small.
const SCALE: f32 = 0.014;
const RESCALE: Multiplier = Multiplier::new(1.5).unwrap();

struct Operands<T> {
    rows: [T; ROWS],
    row_scale: f32,
    /// Keys and values. The keys are also the linear layer's weights.
    stored: [[i8; STORED]; 2],
    multipliers: [Multiplier; WIDTH],
    bias: [i32; WIDTH],
}

impl<T: Input + Output + Default + PartialEq> Operands<T> {
    /// Measures each piece, and then holds it to the plain loops.
    fn check<const N: usize>(&self, pieces: [(&str, Work); N]) {
        let zeros = [T::default(); ROWS];
        let mut outputs = [zeros; N];
        for (piece, output) in pieces.into_iter().zip(&mut outputs) {
            self.run(piece, Backend::best(), output);
        }
        for (piece, found) in pieces.into_iter().zip(&outputs) {
            let mut expected = zeros;
            self.run(piece, Backend::PLAIN, &mut expected);
            assert!(
                *found == expected && expected != zeros,
                "{} differs from the plain path",
                piece.0
            );
        }
    }

    /// Every size is hidden from the compiler. Only the best back end is measured.
    #[inline(never)]
    fn run(&self, (name, work): (&str, Work), backend: Backend, output: &mut [T; ROWS]) {
        let mut scratch = [0; scratch_len(32, 32)];
        let (scratch, backend) = black_box((scratch.as_mut_slice(), backend));
        macro_rules! perform {
            ($call:expr) => {
                match backend {
                    Backend::PLAIN => $call.unwrap(),
                    _ => pieces::measure(name, "int8", || $call.unwrap()),
                }
            };
        }
        match black_box(work) {
            Work::Attention { queries, keys, dim, causal } => {
                let (few, many) = (Shape::new(1, queries, dim), Shape::new(1, keys, dim));
                let q = Tensor::new(&self.rows[..queries * dim], few).unwrap();
                let [k, v] = self
                    .stored
                    .each_ref()
                    .map(|all| Tensor::new(&all[..keys * dim], many).unwrap());
                let options =
                    Options::new(Multiplier::for_scores(self.row_scale, SCALE, dim).unwrap());
                let options = options.rescale(RESCALE).backend(backend);
                let options = if causal { options.causal() } else { options };
                let attention = black_box(Attention::for_queries(q, k, v, options).unwrap());
                let output = black_box(TensorMut::new(&mut output[..queries * dim], few).unwrap());
                perform!(attention.run(output, scratch));
            }
            Work::Linear { rows, width } => {
                let weights = Matrix::new(&self.stored[0], width, width).unwrap();
                let layer = Linear::new(weights, &self.multipliers).unwrap().with_bias(&self.bias);
                let x = Matrix::new(&self.rows[..rows * width], rows, width).unwrap();
                let y = MatrixMut::new(&mut output[..rows * width], rows, width).unwrap();
                let (layer, x, y) = black_box((layer.unwrap().for_input(), x, y));
                perform!(layer.apply_on(backend, x, y, scratch));
            }
        }
    }
}

fn main() {
    pieces::start_clock();
    let mut rng = Rng::with_seed(1);
    let mut operands = Operands {
        rows: [0; _],
        row_scale: SCALE,
        stored: [[0; _]; _],
        multipliers: [(); _].map(|()| Multiplier::new(0.0005 + 0.001 * rng.f32()).unwrap()),
        bias: [(); _].map(|()| rng.i32(-20_000..20_000)),
    };
    for numbers in [&mut operands.rows[..], operands.stored.as_flattened_mut()] {
        numbers.as_chunks_mut().0.fill_with(|| rng.u64(..).to_le_bytes().map(u8::cast_signed));
    }
    operands.check(PIECES);

    let Operands { rows, stored, multipliers, bias, .. } = operands;
    let rows = rows.map(|high| i16::from_le_bytes([rng.u8(..), high.cast_unsigned()]));
    let bias = bias.map(|bias| bias * 256);
    Operands { rows, row_scale: SCALE / 256.0, stored, multipliers, bias }.check(WIDE_PIECES);
}

emulated_runtime::entry!(main);
