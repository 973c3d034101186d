//! An integer attention call whose shapes are known at run time.

use core::ops::Range;

use super::bias::Bias;
use super::call::Call;
use super::fused;
use super::input::{IfWide, Input};
use super::limits::{MAX_KEY_DIM, MAX_KEYS, MAX_WIDE_KEY_DIM};
use super::multiplier::Multiplier;
use super::options::Options;
use super::output::Output;
use super::scratch::Workspace;
use crate::window::Window;
use crate::{Error, Mask, Shape, Tensor, TensorMut};

/// Queries, keys and values whose shapes agree, ready to [`run`](Self::run) or
/// [`inspect`](Self::inspect).
///
/// Queries are `[heads, queries, key_dim]`, keys `[kv_heads, keys, key_dim]` and values
/// `[kv_heads, keys, value_dim]`. Head `h` uses key-value head `h / (heads / kv_heads)`.
///
/// `Q` is the queries' type. `B` is room for a bias, and follows from `Q`: leave it out.
///
/// ```
/// use attnscope_kernel::int8::{Attention, Multiplier, Options, scratch_len};
/// use attnscope_kernel::{Shape, Tensor, TensorMut};
///
/// let query = Tensor::new(&[0; 4], Shape::new(1, 1, 4))?;
/// let keys = Tensor::new(&[1; 8], Shape::new(1, 2, 4))?;
/// let values = Tensor::new(&[2, 7], Shape::new(1, 2, 1))?;
/// let attention = Attention::new(query, keys, values, Options::new(Multiplier::ONE))?;
///
/// let mut output = [0_i16];
/// let mut scratch = [0; scratch_len(4, 1)];
/// attention.run(TensorMut::new(&mut output, attention.output_shape())?, &mut scratch)?;
/// assert_eq!(f32::from(output[0]) / 256.0, 4.5);
/// # Ok::<(), attnscope_kernel::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Attention<'a, Q: Input = i8, B = IfWide<Q, Bias<'a>>>(pub(super) Call<'a, Q, B>);

impl<'a> Attention<'a> {
    /// Checks that the shapes agree, and are within the limits.
    #[inline]
    pub fn new(
        queries: Tensor<'a, i8>,
        keys: Tensor<'a, i8>,
        values: Tensor<'a, i8>,
        options: Options,
    ) -> Result<Self, Error> {
        Self::for_queries(queries, keys, values, options)
    }
}

impl<'a> Attention<'a, i16> {
    /// Adds `bias · unit` to the scaled scores. `i16::MIN` hides a key, as −∞ does. The bias's shape
    /// is `[heads, queries, keys]`, where any size may be 1 to apply to all.
    ///
    /// The sum is kept to 2⁻²⁶ of the most that the scales let a dot product or a bias reach. Scales
    /// that let one pass 2²⁰ are refused, since that would be too coarse for a softmax.
    ///
    /// ```
    /// use attnscope_kernel::Tensor;
    /// use attnscope_kernel::int8::{Attention, Multiplier, Options, WEIGHT_ONE};
    ///
    /// let query = Tensor::from_heads(&[[[8192_i16]]]);
    /// let keys = Tensor::from_heads(&[[[64], [0], [127]]]);
    /// // The scores are 1, 0 and nearly 2. The bias adds 1 to the second, and hides the third.
    /// let options = Options::new(Multiplier::power_of_two(-19));
    /// let bias = Tensor::from_heads(&[[[0, 256, i16::MIN]]]);
    /// let attention = Attention::for_queries(query, keys, keys, options)?;
    /// let mut row = [0; 3];
    /// attention.with_bias(bias, Multiplier::power_of_two(-8))?.weights(0, 0, &mut row, &mut [0])?;
    /// assert_eq!(row.map(|weight| (weight + WEIGHT_ONE / 200) / (WEIGHT_ONE / 100)), [50, 50, 0]);
    /// # Ok::<(), attnscope_kernel::Error>(())
    /// ```
    #[inline]
    pub fn with_bias(self, bias: Tensor<'a, i16>, unit: Multiplier) -> Result<Self, Error> {
        let (scores, shape) = (self.weights_shape(), bias.shape());
        let broadcasts = |what, expected, found| match found {
            1 => Ok(()),
            _ => Error::unless_equal(what, expected, found),
        };
        broadcasts("the bias's number of heads", scores.heads, shape.heads)?;
        broadcasts("the bias's number of queries", scores.rows, shape.rows)?;
        broadcasts("the bias's number of keys", scores.cols, shape.cols)?;
        let bias = Bias::new(bias, unit, self.0.options.scores, self.0.keys.shape().cols)?;
        Ok(Self(Call { bias: Some(bias), ..self.0 }))
    }
}

impl<'a, Q: Input> Attention<'a, Q> {
    /// Like [`new`](Attention::new), for queries of 8 bits or 16. With 16, keys can be 256 wide.
    #[cfg_attr(optimize_size, inline)]
    #[cfg_attr(not(optimize_size), inline(always))]
    pub fn for_queries(
        queries: Tensor<'a, Q>,
        keys: Tensor<'a, i8>,
        values: Tensor<'a, i8>,
        options: Options,
    ) -> Result<Self, Error> {
        let widest = if Q::WIDE { MAX_WIDE_KEY_DIM } else { MAX_KEY_DIM };
        let group = queries.shape().group(keys.shape(), values.shape())?;
        Error::unless_within("the key width", keys.shape().cols, widest)?;
        Error::unless_within("the number of keys", keys.shape().rows, MAX_KEYS)?;
        Ok(Self(Call {
            queries,
            keys,
            values,
            mask: None,
            bias: Default::default(),
            options,
            group,
            oldest: 0,
        }))
    }

    /// Applies a mask, on top of the options' window. `true` means attend. Its shape is
    /// `[heads, queries, keys]`, where any size may be 1 to apply to all.
    #[inline]
    pub fn with_mask(self, mask: Tensor<'a, bool>) -> Result<Self, Error> {
        Mask::Boolean(mask).check(self.weights_shape())?;
        Ok(Self(Call { mask: Some(mask), ..self.0 }))
    }

    /// `[heads, queries, value_dim]`.
    pub const fn output_shape(&self) -> Shape {
        Shape { cols: self.0.values.shape().cols, ..self.0.queries.shape() }
    }

    /// `[heads, queries, keys]`.
    pub const fn weights_shape(&self) -> Shape {
        Shape { cols: self.0.keys.shape().rows, ..self.0.queries.shape() }
    }

    /// What one unit of a score is worth at [`Stage::Masked`](crate::Stage::Masked). For 8-bit
    /// queries, it is always the options' multiplier.
    pub fn score_scale(&self) -> Multiplier {
        self.0.score_scale()
    }

    /// The keys that the options' window lets a query see. A mask may hide more.
    pub fn allowed_keys(&self, query: usize) -> Range<usize> {
        self.0.window().allowed(query.min(Window::LIMIT))
    }

    /// Computes the output tile by tile, never holding a whole row of weights.
    ///
    /// [`scratch_len`](super::scratch_len) sizes `scratch`. Its contents do not matter.
    pub fn run<O: Output>(
        &self,
        mut output: TensorMut<'_, O>,
        scratch: &mut [i32],
    ) -> Result<(), Error> {
        self.output_shape().check_output(output.shape())?;
        fused::run(&self.0, &mut output, &mut self.workspace(scratch)?);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn workspace<'s>(&self, scratch: &'s mut [i32]) -> Result<Workspace<'s>, Error> {
        Workspace::new(scratch, self.0.keys.shape().cols, self.0.values.shape().cols)
    }
}
