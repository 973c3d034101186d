//! An attention call whose shapes are known at run time.

use core::ops::Range;

use crate::call::Call;
use crate::scratch::{Workspace, carve};
use crate::window::Window;
use crate::{Error, Mask, Options, Shape, Storage, Tensor, TensorMut};

/// Queries, keys and values whose shapes agree, ready to [`run`](Self::run) or
/// [`inspect`](Self::inspect).
///
/// Queries are `[heads, queries, key_dim]`, keys `[kv_heads, keys, key_dim]` and values
/// `[kv_heads, keys, value_dim]`. Head `h` uses key-value head `h / (heads / kv_heads)`.
///
/// ```
/// use attnscope_kernel::{Attention, Shape, Tensor, TensorMut, scratch_len};
///
/// let query = Tensor::new(&[0.0; 4], Shape::new(1, 1, 4))?;
/// let keys = Tensor::new(&[1.0; 8], Shape::new(1, 2, 4))?;
/// let values = Tensor::new(&[2.0, 6.0], Shape::new(1, 2, 1))?;
/// let attention = Attention::new(query, keys, values)?;
///
/// let mut output = [0.0];
/// let mut scratch = [0.0; scratch_len(4, 1)];
/// attention.run(TensorMut::new(&mut output, attention.output_shape())?, &mut scratch)?;
/// assert_eq!(output, [4.0]);
/// # Ok::<(), attnscope_kernel::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Attention<'a, T = f32>(pub(crate) Call<'a, T>);

impl<'a, T: Storage> Attention<'a, T> {
    /// Checks that the shapes agree.
    pub fn new(
        queries: Tensor<'a>,
        keys: Tensor<'a, T>,
        values: Tensor<'a, T>,
    ) -> Result<Self, Error> {
        let group = queries.shape().group(keys.shape(), values.shape())?;
        let options = Options::new();
        Ok(Self(Call { queries, keys, values, mask: None, options, group, oldest: 0 }))
    }

    /// Replaces the default [`Options`].
    #[inline(always)]
    pub const fn with_options(self, options: Options) -> Self {
        Self(Call { options, ..self.0 })
    }

    /// Applies a mask, on top of the options' window.
    #[inline(always)]
    pub fn with_mask(self, mask: Mask<'a>) -> Result<Self, Error> {
        mask.check(self.weights_shape())?;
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

    /// The keys that the options' window lets a query see. A [`Mask`] may hide more.
    pub fn allowed_keys(&self, query: usize) -> Range<usize> {
        self.0.window().allowed(query.min(Window::LIMIT))
    }

    /// The part of the call that computes only these heads, for a thread of its own.
    ///
    /// The range must hold whole groups of the heads that share keys, or lie within one. Whole
    /// groups give the same bits as they do in the whole call.
    ///
    /// ```
    /// use attnscope_kernel::{Attention, MIN_SCRATCH_LEN, Tensor, TensorMut};
    ///
    /// let zeros = Tensor::from_heads(&[[[0.0]]; 2]);
    /// let attention = Attention::new(zeros, zeros, Tensor::from_heads(&[[[3.0]], [[5.0]]]))?;
    /// let mut output = [[[0.0]]; 2];
    /// let (first, second) = TensorMut::from_heads(&mut output).split_heads(1)?;
    /// let run = |heads, output| attention.select_heads(heads)?.run(output, &mut [0.0; MIN_SCRATCH_LEN]);
    /// std::thread::scope(|scope| {
    ///     let other = scope.spawn(|| run(1..2, second));
    ///     run(0..1, first).and(other.join().unwrap())
    /// })?;
    /// assert_eq!(output, [[[3.0]], [[5.0]]]);
    /// # Ok::<(), attnscope_kernel::Error>(())
    /// ```
    pub fn select_heads(&self, heads: Range<usize>) -> Result<Self, Error> {
        let shape = self.0.queries.shape();
        Error::unless_holds("the call's list of heads", heads.end.max(heads.start), shape.heads)?;
        let whole = self.0.group.max(1);
        let first = heads.start / whole;
        let shared = first..heads.end.div_ceil(whole).max(first + 1);
        let group = if shared.len() == 1 { heads.len() } else { whole };
        if group.checked_mul(shared.len()) != Some(heads.len()) {
            return Err(Error::Groups { heads: heads.len(), kv_heads: shared.len() });
        }
        Ok(Self(Call {
            queries: self.0.queries.heads(heads.clone()),
            keys: self.0.keys.heads(shared.clone()),
            values: self.0.values.heads(shared),
            mask: self.0.mask.map(|mask| mask.select(heads, 0..shape.rows)),
            group,
            ..self.0
        }))
    }

    /// The part of the call that computes only these queries, for a thread of its own. They keep
    /// their positions and their rows of the mask, so set the options first.
    ///
    /// A call that is cut at multiples of [`SPLIT_STEP`](crate::SPLIT_STEP) gives the same bits as
    /// the whole one. Any other cut may change the rounding.
    pub fn select_queries(&self, queries: Range<usize>) -> Result<Self, Error> {
        let shape = self.weights_shape();
        let needed = queries.end.max(queries.start);
        Error::unless_holds("the call's list of queries", needed, shape.rows)?;
        let offset = self.0.options.reach.first_position(shape.rows, shape.cols);
        let offset = offset.checked_add_unsigned(queries.start).ok_or(Error::Overflow)?;
        Ok(Self(Call {
            queries: self.0.queries.rows(queries.clone()),
            options: self.0.options.offset(offset),
            mask: self.0.mask.map(|mask| mask.select(0..shape.heads, queries)),
            ..self.0
        }))
    }

    /// Computes the output tile by tile, never holding a whole row of weights.
    ///
    /// `scratch` needs at least [`MIN_SCRATCH_LEN`](crate::MIN_SCRATCH_LEN) elements, and
    /// [`scratch_len`](crate::scratch_len) for full speed. Its contents do not matter.
    #[inline]
    pub fn run(&self, output: TensorMut<'_>, scratch: &mut [f32]) -> Result<(), Error> {
        self.check_output(output.shape())?;
        T::fuse(&self.0, output, self.workspace(scratch)?);
        Ok(())
    }

    pub(crate) fn check_output(&self, found: Shape) -> Result<(), Error> {
        self.output_shape().check_output(found)
    }

    fn workspace<'s>(&self, scratch: &'s mut [f32]) -> Result<Workspace<'s>, Error> {
        carve(scratch, self.0.keys.shape().cols, self.0.values.shape().cols)
    }
}
