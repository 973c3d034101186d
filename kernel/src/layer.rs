//! A multi-head attention layer whose shapes are known at run time.
//!
//! [`Layer::run`] does it all for a window of frames, and [`Layer::stream`] for frames that arrive
//! one by one. A caller with work to do between the stages, such as turning queries and keys by
//! their position, calls [`project`](Layer::project), [`split`](Layer::split),
//! [`attend`](Layer::attend) and [`finish`](Layer::finish) itself.
//!
//! ```
//! use attnscope_kernel::layer::{Layer, Projections};
//! use attnscope_kernel::{Linear, Matrix, MatrixMut, Options, Orientation, Weights, scratch_len};
//!
//! let linear = |weights| Linear::new(Weights::from_f32(weights), 2, 2, Orientation::OutputMajor);
//! let (zero, same) = (linear(&[0.0; 4])?, linear(&[1.0, 0.0, 0.0, 1.0])?);
//! let projections = Projections { query: zero, key: zero, value: same, output: same };
//! let layer = Layer::new(projections, 2)?.with_options(Options::new().causal());
//!
//! // With equal scores, each frame becomes the mean of those so far.
//! let frames = Matrix::from_rows(&[[2.0, 10.0], [4.0, 30.0]]);
//! let mut means = [[0.0; 2]; 2];
//! let mut work = [0.0; 4 * 2 * 2 + scratch_len(1, 1)];
//! let mut buffers = layer.buffers(&mut work, 2, 2)?;
//! layer.run(frames, frames, None, MatrixMut::from_rows(&mut means), &mut buffers)?;
//! assert_eq!(means, [[2.0, 10.0], [3.0, 20.0]]);
//! # Ok::<(), attnscope_kernel::Error>(())
//! ```

mod stages;

pub use stages::{Piece, Stages, Step};

use crate::{
    Attention, Error, KvCache, Linear, MIN_SCRATCH_LEN, Mask, Matrix, MatrixMut, Options, Shape,
    Storage, Tensor, TensorMut,
};

/// A layer's weights.
#[derive(Clone, Copy, Debug)]
pub struct Projections<'a> {
    /// From a frame to its queries, heads side by side.
    pub query: Linear<'a>,
    /// From a frame of the memory to its keys. Fewer keys than queries make grouped heads.
    pub key: Linear<'a>,
    /// From a frame of the memory to its values.
    pub value: Linear<'a>,
    /// From the heads' outputs, side by side, to the layer's.
    pub output: Linear<'a>,
}

/// Where a layer keeps each stage, as `[frames][heads][dimension]`. After a call they can be read.
#[derive(Debug)]
pub struct Buffers<'a> {
    /// The projected queries.
    pub queries: &'a mut [f32],
    /// The projected keys.
    pub keys: &'a mut [f32],
    /// The projected values.
    pub values: &'a mut [f32],
    /// The heads' outputs, before the output projection.
    pub joined: &'a mut [f32],
    /// The scratch for [`Attention::run`].
    pub scratch: &'a mut [f32],
}

/// Q, K and V projections, attention and an output projection, over borrowed weights: PyTorch's
/// `nn.MultiheadAttention`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Layer<'a> {
    projections: Projections<'a>,
    heads: usize,
    kv_heads: usize,
    key_dim: usize,
    value_dim: usize,
    options: Options,
}

impl<'a> Layer<'a> {
    /// A layer of `heads` query heads. Its other sizes follow from the projections'.
    #[inline(always)]
    pub fn new(projections: Projections<'a>, heads: usize) -> Result<Self, Error> {
        let Projections { query, key, value, output } = &projections;
        let key_dim = share("the query projection's width", query.outputs(), heads)?;
        let kv_heads = share("the key projection's width", key.outputs(), key_dim)?;
        let value_dim = share("the value projection's width", value.outputs(), kv_heads)?;
        if !heads.is_multiple_of(kv_heads) {
            return Err(Error::Groups { heads, kv_heads });
        }
        let joined = heads.checked_mul(value_dim).ok_or(Error::Overflow)?;
        Error::unless_equal("the output projection's input width", joined, output.inputs())?;
        Error::unless_equal("the value projection's input width", key.inputs(), value.inputs())?;
        Ok(Self { projections, heads, kv_heads, key_dim, value_dim, options: Options::new() })
    }

    /// Replaces the default [`Options`]. The projections run on their back end too.
    pub const fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The options.
    pub const fn options(&self) -> Options {
        self.options
    }

    /// The number of query heads.
    pub const fn heads(&self) -> usize {
        self.heads
    }

    /// The size of one head's query or key.
    pub const fn head_dim(&self) -> usize {
        self.key_dim
    }

    /// The shape of the queries of this many frames.
    const fn query_shape(&self, frames: usize) -> Shape {
        Shape::new(self.heads, frames, self.key_dim)
    }

    /// The shape of the keys of this many frames, or of a cache for them.
    pub const fn key_shape(&self, frames: usize) -> Shape {
        Shape::new(self.kv_heads, frames, self.key_dim)
    }

    /// The shape of the values of this many frames, or of a cache for them.
    pub const fn value_shape(&self, frames: usize) -> Shape {
        Shape::new(self.kv_heads, frames, self.value_dim)
    }

    /// The `f32`s that [`buffers`](Self::buffers) needs to run at full speed. It saturates rather
    /// than overflowing.
    pub const fn work_len(&self, frames: usize, memory_frames: usize) -> usize {
        let scratch = crate::scratch_len(self.key_dim, self.value_dim);
        total(self.stage_lens(frames, memory_frames), scratch)
    }

    /// Divides `work` among the stages. What they leave is scratch, of which there must be at least
    /// [`MIN_SCRATCH_LEN`].
    pub fn buffers<'w>(
        &self,
        mut work: &'w mut [f32],
        frames: usize,
        memory_frames: usize,
    ) -> Result<Buffers<'w>, Error> {
        let lens = self.stage_lens(frames, memory_frames);
        let needed = total(lens, MIN_SCRATCH_LEN);
        Error::unless_holds("the layer's work buffer", needed, work.len())?;
        let mut take = |len| work.split_off_mut(..len).unwrap_or_default();
        let [queries, keys, values, joined] = lens;
        let (queries, keys, values, joined) =
            (take(queries), take(keys), take(values), take(joined));
        Ok(Buffers { queries, keys, values, joined, scratch: work })
    }

    /// Lets each frame of `input` attend to the frames of `memory`. For self-attention, give the
    /// same frames as both.
    pub fn run(
        &self,
        input: Matrix<'_>,
        memory: Matrix<'_>,
        mask: Option<Mask<'_>>,
        output: MatrixMut<'_>,
        buffers: &mut Buffers<'_>,
    ) -> Result<(), Error> {
        self.project(input, memory, buffers)?;
        // Taking the attention out of its `Result` would leave two copies on the stack.
        match &self.masked_attention(buffers.queries, buffers.keys, buffers.values, &mask) {
            Ok(attention) => self.attend(attention, buffers.joined, buffers.scratch)?,
            Err(error) => return Err(*error),
        }
        self.finish(buffers.joined, output)
    }

    #[inline(never)]
    fn masked_attention<'b>(
        &self,
        queries: &'b [f32],
        keys: &'b [f32],
        values: &'b [f32],
        mask: &Option<Mask<'b>>,
    ) -> Result<Attention<'b>, Error> {
        let attention = self.attention(queries, keys, values)?;
        mask.map_or(Ok(attention), |mask| attention.with_mask(mask))
    }

    /// Causal self-attention through a ring cache, as in [`KvCache::stream`]: each new frame sees
    /// itself and the `capacity − 1` before it. A refused call leaves the cache as it was.
    pub fn stream<T: Storage>(
        &self,
        input: Matrix<'_>,
        cache: &mut KvCache<'_, T>,
        output: MatrixMut<'_>,
        buffers: &mut Buffers<'_>,
    ) -> Result<(), Error> {
        Error::unless_equal("the output width", self.projections.output.outputs(), output.cols())?;
        Error::unless_equal("the number of output rows", input.rows(), output.rows())?;
        self.project(input, input, buffers)?;
        let joined = Shape::new(self.heads, input.rows(), self.value_dim);
        match &self.split(buffers.queries, buffers.keys, buffers.values) {
            Ok(new) => {
                let joined = &mut TensorMut::interleaved(buffers.joined, joined)?;
                let work = &mut cache.workspace(buffers.scratch)?;
                cache.stream_in(new, joined, &self.options, work)?;
            }
            Err(error) => return Err(*error),
        }
        self.finish(buffers.joined, output)
    }

    /// The first stage: fills the buffers' queries from `input`, and their keys and values from
    /// `memory`. Either may have no frames, as when a cache already holds the memory's.
    pub fn project(
        &self,
        input: Matrix<'_>,
        memory: Matrix<'_>,
        buffers: &mut Buffers<'_>,
    ) -> Result<(), Error> {
        let apply = |linear: &Linear<'_>, from: Matrix<'_>, to: &mut [f32]| {
            let to = MatrixMut::new(to, from.rows(), linear.outputs())?;
            linear.apply_on(self.options.chosen_backend(), from, to)
        };
        apply(&self.projections.query, input, buffers.queries)?;
        apply(&self.projections.key, memory, buffers.keys)?;
        apply(&self.projections.value, memory, buffers.values)
    }

    /// Views projected queries, keys and values by head, as a [`KvCache`] takes them.
    pub fn split<'b>(
        &self,
        queries: &'b [f32],
        keys: &'b [f32],
        values: &'b [f32],
    ) -> Result<[Tensor<'b>; 3], Error> {
        let frames = queries.len().checked_div(self.projections.query.outputs()).unwrap_or(0);
        let memory_frames = keys.len().checked_div(self.projections.key.outputs()).unwrap_or(0);
        Ok([
            Tensor::interleaved(queries, self.query_shape(frames))?,
            Tensor::interleaved(keys, self.key_shape(memory_frames))?,
            Tensor::interleaved(values, self.value_shape(memory_frames))?,
        ])
    }

    /// The attention among projected queries, keys and values, with the layer's options: the way to
    /// its [`weights`](Attention::weights).
    pub fn attention<'b>(
        &self,
        queries: &'b [f32],
        keys: &'b [f32],
        values: &'b [f32],
    ) -> Result<Attention<'b>, Error> {
        let [queries, keys, values] = self.split(queries, keys, values)?;
        Ok(Attention::new(queries, keys, values)?.with_options(self.options))
    }

    /// The second stage: runs `attention`, and writes the heads' outputs side by side.
    pub fn attend<T: Storage>(
        &self,
        attention: &Attention<'_, T>,
        joined: &mut [f32],
        scratch: &mut [f32],
    ) -> Result<(), Error> {
        let shape = Shape::new(self.heads, attention.output_shape().rows, self.value_dim);
        attention.run(TensorMut::interleaved(joined, shape)?, scratch)
    }

    /// The last stage: the output projection.
    pub fn finish(&self, joined: &[f32], output: MatrixMut<'_>) -> Result<(), Error> {
        let linear = &self.projections.output;
        let joined = Matrix::new(joined, output.rows(), linear.inputs())?;
        linear.apply_on(self.options.chosen_backend(), joined, output)
    }

    const fn stage_lens(&self, frames: usize, memory_frames: usize) -> [usize; 4] {
        let Projections { query, key, value, output } = &self.projections;
        [
            frames.saturating_mul(query.outputs()),
            memory_frames.saturating_mul(key.outputs()),
            memory_frames.saturating_mul(value.outputs()),
            frames.saturating_mul(output.inputs()),
        ]
    }
}

const fn total([queries, keys, values, joined]: [usize; 4], scratch: usize) -> usize {
    queries
        .saturating_add(keys)
        .saturating_add(values)
        .saturating_add(joined)
        .saturating_add(scratch)
}

/// `total / parts`, if that is a whole number above 0.
fn share(what: &'static str, total: usize, parts: usize) -> Result<usize, Error> {
    let each = total.checked_div(parts).ok_or(Error::Groups { heads: 0, kv_heads: 0 })?.max(1);
    Error::unless_equal(what, each.saturating_mul(parts), total)?;
    Ok(each)
}
