//! The fixed-size integer linear layer.

use core::marker::PhantomData;

use crate::int8::backend::{Backend, Channels};
use crate::int8::lanes::Lanes;
use crate::int8::limits::MAX_INPUTS;
use crate::int8::linear::{Linear as View, Work};
use crate::int8::multiplier::Multiplier;
use crate::int8::output::Output;
use crate::int8::scratch;
use crate::{Matrix, MatrixMut};

/// A [linear layer](View) from `INPUTS` numbers to `OUTPUTS`, whose weights can stay in flash.
///
/// ```
/// use attnscope_kernel::int8::{Multiplier, fixed::Linear};
///
/// const LAYER: Linear<3, 2> =
///     Linear::new(&[[1, 2, 3], [4, 5, 6]], &[Multiplier::ONE; 2]).with_bias(&[5, 900]);
/// assert_eq!(LAYER.apply::<i16>(&[10, 0, 10]), [45, 1000]);
/// assert_eq!(LAYER.apply::<i8>(&[10, 0, 10]), [45, 127]);
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Linear<'a, const INPUTS: usize, const OUTPUTS: usize>(View<'a>);

impl<'a, const INPUTS: usize, const OUTPUTS: usize> Linear<'a, INPUTS, OUTPUTS> {
    /// A layer without a bias.
    pub const fn new(
        weights: &'a [[i8; INPUTS]; OUTPUTS],
        multipliers: &'a [Multiplier; OUTPUTS],
    ) -> Self {
        const { assert!(INPUTS <= MAX_INPUTS, "there are more inputs than int8::MAX_INPUTS") };
        let channels = Channels { multipliers, bias: None };
        Self(View { weights: Matrix::from_rows(weights), channels, input: PhantomData })
    }

    /// Adds one number to each sum.
    pub const fn with_bias(mut self, bias: &'a [i32; OUTPUTS]) -> Self {
        self.0.channels.bias = Some(bias);
        self
    }

    /// Maps one row. Its scratch, `4 · INPUTS + 256` bytes, is on the stack.
    pub fn apply<O: Output>(&self, input: &[i8; INPUTS]) -> [O; OUTPUTS] {
        let mut output = [O::ZERO; OUTPUTS];
        let (packed, sums) = (&mut [0; INPUTS], &mut [0; scratch::OUTPUTS]);
        let work = &mut Work { backend: Backend::best(), lanes: Lanes::One, packed, sums };
        self.0.run(&Matrix::from_row(input), &mut MatrixMut::from_row(&mut output), work);
        output
    }

    /// The run-time-shaped layer, which takes many rows at once and the caller's scratch.
    pub const fn view(&self) -> View<'a> {
        self.0
    }
}
