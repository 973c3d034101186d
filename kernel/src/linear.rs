//! The linear layer, on the same micro-kernels as attention.

use core::ops::Range;

use crate::backend::Write;
use crate::backend::tile::{LINEAR_DEPTH, LINEAR_ROWS};
use crate::matrix::{ALL, pieces};
use crate::weights::{Held, with_elements};
use crate::{Backend, Error, Matrix, MatrixMut, Orientation, Weights};

/// `y = W·x + b`, over borrowed weights. It needs no scratch.
///
/// ```
/// use attnscope_kernel::{Linear, Matrix, MatrixMut, Orientation, Weights};
///
/// let weights = Weights::from_f32(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
/// let linear = Linear::new(weights, 3, 2, Orientation::OutputMajor)?
///     .with_bias(Weights::from_f32(&[0.5, 0.5]))?;
///
/// let mut y = [0.0; 2];
/// linear.apply(Matrix::from_row(&[1.0, 0.0, 1.0]), MatrixMut::from_row(&mut y))?;
/// assert_eq!(y, [4.5, 10.5]);
/// # Ok::<(), attnscope_kernel::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Linear<'a> {
    weights: Weights<'a>,
    bias: Option<Weights<'a>>,
    inputs: usize,
    outputs: usize,
    stride: usize,
    orientation: Orientation,
    accumulate: Accumulate,
}

/// Adds `W·x` to the output. A layer picks this when it is made, where a program often knows the
/// type and the orientation of its weights, so that the loops for the others are not linked.
type Accumulate = fn(&Linear<'_>, Backend, Matrix<'_>, MatrixMut<'_>) -> Result<(), Error>;

impl<'a> Linear<'a> {
    /// A layer without a bias, from exactly `inputs * outputs` weights.
    #[inline(always)]
    pub const fn new(
        weights: Weights<'a>,
        inputs: usize,
        outputs: usize,
        orientation: Orientation,
    ) -> Result<Self, Error> {
        let Some(len) = inputs.checked_mul(outputs) else { return Err(Error::Overflow) };
        match Error::unless_equal("the number of weights", len, weights.len()) {
            Ok(()) => Ok(Self::unchecked(weights, inputs, outputs, orientation)),
            Err(error) => Err(error),
        }
    }

    /// [`new`](Self::new), for weights whose type gives their number.
    #[inline(always)]
    pub(crate) const fn unchecked(
        weights: Weights<'a>,
        inputs: usize,
        outputs: usize,
        orientation: Orientation,
    ) -> Self {
        #[inline(always)]
        const fn choose<T: Held>(_: &[T], orientation: Orientation) -> Accumulate {
            match orientation {
                Orientation::OutputMajor => accumulate::<T, true>,
                Orientation::InputMajor => accumulate::<T, false>,
            }
        }

        let stride = match orientation {
            Orientation::OutputMajor => inputs,
            Orientation::InputMajor => outputs,
        };
        let accumulate = with_elements!(weights, |slice, _| choose(slice, orientation));
        Self { weights, bias: None, inputs, outputs, stride, orientation, accumulate }
    }

    /// Adds one number to each output.
    pub const fn with_bias(self, bias: Weights<'a>) -> Result<Self, Error> {
        match Error::unless_equal("the bias's length", self.outputs, bias.len()) {
            Ok(()) => Ok(self.with_unchecked_bias(bias)),
            Err(error) => Err(error),
        }
    }

    pub(crate) const fn with_unchecked_bias(self, bias: Weights<'a>) -> Self {
        Self { bias: Some(bias), ..self }
    }

    /// The length of an input row.
    pub const fn inputs(&self) -> usize {
        self.inputs
    }

    /// The length of an output row.
    pub const fn outputs(&self) -> usize {
        self.outputs
    }

    /// The layer that computes only these outputs: the keys of a packed Q, K and V projection, say,
    /// or one thread's share. Cuts at multiples of [`SPLIT_STEP`](crate::SPLIT_STEP) change no bit.
    pub fn select_outputs(&self, outputs: Range<usize>) -> Result<Self, Error> {
        Error::unless_holds("the layer's output", outputs.end.max(outputs.start), self.outputs)?;
        let bias = self.bias.map(|bias| bias.slice(outputs.clone())).transpose()?;
        let weights = self.skip(outputs.start, Orientation::OutputMajor)?;
        Ok(Self { weights, bias, outputs: outputs.len(), ..*self })
    }

    /// The layer that reads only these inputs, without the bias: one head's share of an output
    /// projection, say.
    pub fn select_inputs(&self, inputs: Range<usize>) -> Result<Self, Error> {
        Error::unless_holds("the layer's input", inputs.end.max(inputs.start), self.inputs)?;
        let weights = self.skip(inputs.start, Orientation::InputMajor)?;
        Ok(Self { weights, bias: None, inputs: inputs.len(), ..*self })
    }

    /// The weights after `count` steps along the axis that is the major one in `axis`.
    fn skip(&self, count: usize, axis: Orientation) -> Result<Weights<'a>, Error> {
        let step = if axis == self.orientation { self.stride } else { 1 };
        let len = self.weights.len();
        self.weights.slice(count.saturating_mul(step).min(len)..len)
    }

    /// Maps each row of `input` to the same row of `output`.
    pub fn apply(&self, input: Matrix<'_>, output: MatrixMut<'_>) -> Result<(), Error> {
        self.apply_on(Backend::best(), input, output)
    }

    /// Like [`apply`](Self::apply), on the given back end.
    pub fn apply_on(
        &self,
        backend: Backend,
        input: Matrix<'_>,
        mut output: MatrixMut<'_>,
    ) -> Result<(), Error> {
        Error::unless_equal("the input width", self.inputs, input.cols())?;
        Error::unless_equal("the output width", self.outputs, output.cols())?;
        Error::unless_equal("the number of output rows", input.rows(), output.rows())?;
        for row in 0..output.rows() {
            match &self.bias {
                Some(bias) => bias.read(output.row(row))?,
                None => output.row(row).fill(0.0),
            }
        }
        (self.accumulate)(self, backend, input, output)
    }
}

fn accumulate<T: Held, const OUTPUT_MAJOR: bool>(
    layer: &Linear<'_>,
    backend: Backend,
    input: Matrix<'_>,
    mut output: MatrixMut<'_>,
) -> Result<(), Error> {
    let Linear { inputs, outputs, stride, .. } = *layer;
    let (rows, cols) = if OUTPUT_MAJOR { (outputs, inputs) } else { (inputs, outputs) };
    let weights = Matrix::strided(T::of(layer.weights), rows, cols, stride)?;
    for rows in pieces(0..input.rows(), LINEAR_ROWS) {
        for inputs in pieces(0..inputs, LINEAR_DEPTH) {
            let (x, y) = (input.part(rows.clone(), inputs.clone()), output.part(rows.clone(), ALL));
            if OUTPUT_MAJOR {
                backend.dots(x, weights.part(ALL, inputs), y, Write::Add);
            } else {
                backend.product(x, weights.part(inputs, ALL), y, Write::Add);
            }
        }
    }
    Ok(())
}
