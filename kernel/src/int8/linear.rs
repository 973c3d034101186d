//! The integer linear layer, on the same micro-kernels as attention.

use core::marker::PhantomData;
use core::ops::Range;

use super::backend::{Backend, Channels};
use super::input::Input;
use super::lanes::Lanes;
use super::limits::MAX_INPUTS;
use super::long_sums;
use super::multiplier::Multiplier;
use super::output::Output;
use super::scratch::{self, linear_scratch_len};
use crate::matrix::{ALL, pieces};
use crate::{Error, Matrix, MatrixMut};

/// `y = (W·x + b) · m`, over borrowed weights, with a multiplier `m` for each output.
///
/// An output's multiplier is `input_scale · weight_scale / output_scale`, and its bias has the
/// scale `input_scale · weight_scale`. Sums are exact, and are rounded once. Adding the bias
/// saturates, and so does the output.
///
/// ```
/// use attnscope_kernel::int8::{Linear, Multiplier, linear_scratch_len};
/// use attnscope_kernel::{Matrix, MatrixMut};
///
/// const MULTIPLIERS: [Multiplier; 2] = [Multiplier::ONE, Multiplier::new(0.25).unwrap()];
/// let weights = Matrix::from_rows(&[[1, 2, 3], [4, 5, 6]]);
/// let linear = Linear::new(weights, &MULTIPLIERS)?.with_bias(&[5, 20])?;
///
/// let (mut y, mut scratch) = ([0_i8; 2], [0; linear_scratch_len(3)]);
/// linear.apply(Matrix::from_row(&[10, 0, 10]), MatrixMut::from_row(&mut y), &mut scratch)?;
/// assert_eq!(y, [45, 30]);
/// # Ok::<(), attnscope_kernel::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Linear<'a, I = i8> {
    pub(super) weights: Matrix<'a, i8>,
    pub(super) channels: Channels<'a>,
    pub(super) input: PhantomData<I>,
}

impl<'a> Linear<'a> {
    /// A layer without a bias, from `[outputs, inputs]` weights as in PyTorch's `nn.Linear`.
    #[inline]
    pub fn new(weights: Matrix<'a, i8>, multipliers: &'a [Multiplier]) -> Result<Self, Error> {
        Error::unless_equal("the number of multipliers", weights.rows(), multipliers.len())?;
        Error::unless_within("the number of inputs", weights.cols(), MAX_INPUTS)?;
        Ok(Self { weights, channels: Channels { multipliers, bias: None }, input: PhantomData })
    }

    /// The same layer, for inputs of type `I`.
    ///
    /// With `i16`, the sum and its bias are exact however large they are, so only the output
    /// saturates. A layer is fastest while `inputs · 2²² + 2 · |bias|` is under 2³¹, which allows
    /// 511 inputs. Past that it sums in runs, and rounds in 64 bits.
    ///
    /// ```
    /// use attnscope_kernel::int8::{Linear, Multiplier, linear_scratch_len};
    /// use attnscope_kernel::{Matrix, MatrixMut};
    ///
    /// let multipliers = [Multiplier::power_of_two(-20)];
    /// let linear = Linear::new(Matrix::from_row(&[64; 4096]), &multipliers)?.for_input::<i16>();
    ///
    /// let (mut y, mut scratch) = ([0_i16], [0; linear_scratch_len(4096)]);
    /// linear.apply(Matrix::from_row(&[30_000; 4096]), MatrixMut::from_row(&mut y), &mut scratch)?;
    /// assert_eq!(y, [7500]);
    /// # Ok::<(), attnscope_kernel::Error>(())
    /// ```
    pub const fn for_input<I: Input>(self) -> Linear<'a, I> {
        Linear { weights: self.weights, channels: self.channels, input: PhantomData }
    }
}

impl<'a, I: Input> Linear<'a, I> {
    /// Adds one number to each sum.
    #[inline]
    pub fn with_bias(self, bias: &'a [i32]) -> Result<Self, Error> {
        Error::unless_equal("the bias's length", self.outputs(), bias.len())?;
        Ok(Self { channels: Channels { bias: Some(bias), ..self.channels }, ..self })
    }

    /// The length of an input row.
    pub const fn inputs(&self) -> usize {
        self.weights.cols()
    }

    /// The length of an output row.
    pub const fn outputs(&self) -> usize {
        self.weights.rows()
    }

    /// The layer that computes only these outputs, with the same bits.
    #[inline]
    pub fn select_outputs(&self, outputs: Range<usize>) -> Result<Self, Error> {
        Error::unless_holds("the layer's output", outputs.end.max(outputs.start), self.outputs())?;
        Ok(self.part(outputs))
    }

    #[inline(always)]
    fn part(&self, outputs: Range<usize>) -> Self {
        let channels = self.channels.part(outputs.clone());
        Self { weights: self.weights.part(outputs, ALL), channels, input: PhantomData }
    }

    /// Maps each row of `input` to the same row of `output`.
    ///
    /// [`linear_scratch_len`] sizes `scratch`. Its contents do not matter.
    #[inline]
    pub fn apply<O: Output>(
        &self,
        input: Matrix<'_, I>,
        output: MatrixMut<'_, O>,
        scratch: &mut [i32],
    ) -> Result<(), Error> {
        self.apply_on(Backend::best(), input, output, scratch)
    }

    /// Like [`apply`](Self::apply), on the given back end.
    pub fn apply_on<O: Output>(
        &self,
        backend: Backend,
        input: Matrix<'_, I>,
        mut output: MatrixMut<'_, O>,
        scratch: &mut [i32],
    ) -> Result<(), Error> {
        Error::unless_equal("the input width", self.inputs(), input.cols())?;
        Error::unless_equal("the output width", self.outputs(), output.cols())?;
        Error::unless_equal("the number of output rows", input.rows(), output.rows())?;
        let lanes = scratch::lanes(scratch.len(), linear_scratch_len(self.inputs()))?;
        if I::WIDE && long_sums::needed(backend, self.inputs(), self.channels.bias) {
            let layer = (&self.weights, &self.channels);
            #[cfg(int8_vectors)]
            if let Some(vectors) = backend.vectors() {
                super::blocks::linear::map_long(vectors, layer, &input, &mut output);
                return Ok(());
            }
            long_sums::map(layer, (backend, lanes), &input, &mut output, scratch);
            return Ok(());
        }
        let (packed, sums) =
            scratch.split_at_mut_checked(self.inputs() * lanes.count()).unwrap_or_default();
        self.run(&input, &mut output, &mut Work { backend, lanes, packed, sums });
        Ok(())
    }

    /// The shapes must agree, and 16-bit inputs must not need [`long_sums`].
    #[inline(always)]
    pub(super) fn run<O: Output>(
        &self,
        input: &Matrix<'_, I>,
        output: &mut MatrixMut<'_, O>,
        work: &mut Work<'_>,
    ) {
        #[cfg(int8_vectors)]
        if let Some(vectors) = work.backend.vectors() {
            let layer = (&self.weights, &self.channels);
            return super::blocks::linear::map(vectors, layer, input, output);
        }
        // A step of decoding is a small call, which the loops around it would slow by a tenth.
        if !cfg!(optimize_size) && input.rows() == 1 && self.outputs() <= work.sums.len() {
            return self.map_lanes(input, output, work);
        }
        self.map_all(input, output, work);
    }

    /// Takes all rows through a few outputs at a time, whose weights can then stay in a cache.
    #[inline(never)]
    fn map_all<O: Output>(
        &self,
        input: &Matrix<'_, I>,
        output: &mut MatrixMut<'_, O>,
        work: &mut Work<'_>,
    ) {
        let most = work.lanes.filled_by(input.rows());
        for outputs in pieces(0..self.outputs(), most.within(work.sums.len())) {
            let (part, mut done) = (self.part(outputs.clone()), 0);
            while done < input.rows() {
                let rows = done..done + most.filled_by(input.rows() - done).count();
                done = rows.end;
                part.map_lanes(
                    &input.part(rows.clone(), ALL),
                    &mut output.part(rows, outputs.clone()),
                    work,
                );
            }
        }
    }

    /// Maps one row or four, whose sums all fit.
    #[inline(always)]
    fn map_lanes<O: Output>(
        &self,
        input: &Matrix<'_, I>,
        output: &mut MatrixMut<'_, O>,
        work: &mut Work<'_>,
    ) {
        work.backend.pack(input, work.packed);
        work.backend.dots(input, work.packed, &self.weights, work.sums);
        work.backend.round_channels::<I, O>(work.sums, &self.channels, output);
    }
}

/// What a layer works with: room for an input row, and for some sums, in each of `lanes`.
pub struct Work<'a> {
    pub backend: Backend,
    pub lanes: Lanes,
    pub packed: &'a mut [i32],
    pub sums: &'a mut [i32],
}
