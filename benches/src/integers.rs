//! The same work in integers, and a linear layer in both kinds of number.

use std::hint::black_box;

use attnscope_kernel::int8::{self, Input, Multiplier, Output};
use attnscope_kernel::{
    Backend, Linear, Matrix, MatrixMut, Orientation, Tensor, TensorMut, Weights,
};

use crate::data::Aligned;
use crate::work::MaskKind;
use crate::{Case, Random, Work};

/// The type of the queries or inputs, and of the outputs.
pub trait Activation: Input + Output + Random {
    /// Adds a bias to the scores, if such queries can have one.
    fn biased<'a>(
        attention: int8::Attention<'a, Self>,
        bias: Tensor<'a, i16>,
    ) -> Option<int8::Attention<'a, Self>>;
}

impl Activation for i8 {
    fn biased<'a>(_: int8::Attention<'a>, _: Tensor<'a, i16>) -> Option<int8::Attention<'a>> {
        None
    }
}

impl Activation for i16 {
    fn biased<'a>(
        attention: int8::Attention<'a, Self>,
        bias: Tensor<'a, i16>,
    ) -> Option<int8::Attention<'a, Self>> {
        Some(attention.with_bias(bias, const { Multiplier::new(Self::UNIT).unwrap() }).unwrap())
    }
}

impl Case {
    /// One whole call in integers, unless it has an additive mask and the queries have 8 bits.
    pub fn integer_work<A: Activation>(&self, backend: int8::Backend) -> Option<Work<'static>> {
        if self.mask_kind == Some(MaskKind::Additive) && size_of::<A>() == 1 {
            return None;
        }
        let [narrow, long] = self.shapes();
        let ((q, k, v), mask) = (self.inputs::<A, i8>(), self.mask::<i16>());
        let mut output = Aligned::<A>::zeros(q.len());
        let mut scratch = Aligned::zeros(int8::scratch_len(narrow.cols, narrow.cols));
        let scores = Multiplier::for_scores(A::UNIT, i8::UNIT, narrow.cols).unwrap();
        let options = int8::Options::new(scores).window_of(self.window()).backend(backend);
        Some(Box::new(move || {
            let [k, v] = [&k, &v].map(|data| Tensor::new(data, long).unwrap());
            let q = Tensor::new(&q, narrow).unwrap();
            let mut attention = int8::Attention::for_queries(q, k, v, options).unwrap();
            if let Some(flags) = mask.flags() {
                attention = attention.with_mask(flags).unwrap();
            } else if let Some(bias) = mask.bias() {
                attention = A::biased(attention, bias).unwrap();
            }
            let output = TensorMut::new(black_box(&mut output), narrow).unwrap();
            attention.run(output, &mut scratch).unwrap();
        }))
    }
}

/// A square linear layer with a bias, and the rows that go through it.
#[derive(Clone, Copy)]
pub struct Layer {
    /// The number of inputs, and of outputs.
    pub width: usize,
    /// The number of rows in a call.
    pub rows: usize,
}

impl Layer {
    /// One call in `f32`.
    pub fn work(self, backend: Backend) -> Work<'static> {
        let Self { width, rows } = self;
        let [input, weights, bias] = [rows, width, 1].map(|len| f32::random(1, len * width));
        let mut output = Aligned::zeros(input.len());
        Box::new(move || {
            let layer =
                Linear::new(Weights::from_f32(&weights), width, width, Orientation::OutputMajor);
            let layer = layer.unwrap().with_bias(Weights::from_f32(&bias)).unwrap();
            let output = MatrixMut::new(black_box(&mut output), rows, width).unwrap();
            layer.apply_on(backend, Matrix::new(&input, rows, width).unwrap(), output).unwrap();
        })
    }

    /// One call in integers.
    pub fn integer_work<A: Activation>(self, backend: int8::Backend) -> Work<'static> {
        let Self { width, rows } = self;
        let (input, weights) = (A::random(1, rows * width), i8::random(2, width * width));
        let bias: Vec<i32> = i16::random(3, width).iter().map(|&bias| bias.into()).collect();
        // The outputs are about half as large as the inputs, so few of them saturate.
        let multipliers =
            vec![Multiplier::new(i8::UNIT / (4.0 * width as f32).sqrt()).unwrap(); width];
        let mut output = Aligned::<A>::zeros(input.len());
        let mut scratch = Aligned::zeros(int8::linear_scratch_len(width));
        Box::new(move || {
            let layer =
                int8::Linear::new(Matrix::new(&weights, width, width).unwrap(), &multipliers);
            let layer = layer.unwrap().with_bias(&bias).unwrap().for_input();
            let input = Matrix::new(&input, rows, width).unwrap();
            let output = MatrixMut::new(black_box(&mut output), rows, width).unwrap();
            layer.apply_on(backend, input, output, &mut scratch).unwrap();
        })
    }
}
