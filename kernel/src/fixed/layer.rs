//! The fixed-size front of the attention layer.

use super::KvCache;
use crate::layer::{self, Buffers, Projections, Stages, Step};
use crate::{
    Error, Linear, Mask, Matrix, MatrixMut, Options, Orientation, Storage, Tensor, TensorMut,
    Weights, f16, scratch_len,
};

/// `y = W·x + b`, with `W` as `[OUTPUTS][INPUTS]`, the way PyTorch's `nn.Linear` stores it.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Projection<'a, const INPUTS: usize, const OUTPUTS: usize>(Linear<'a>);

impl<'a, const INPUTS: usize, const OUTPUTS: usize> Projection<'a, INPUTS, OUTPUTS> {
    /// Borrows `f32` weights.
    pub const fn from_f32(weights: &'a [[f32; INPUTS]; OUTPUTS]) -> Self {
        Self::new(Weights::from_f32(weights.as_flattened()))
    }

    /// Borrows `f16` weights, which take half the flash. Every sum is still `f32`.
    pub const fn from_f16(weights: &'a [[f16; INPUTS]; OUTPUTS]) -> Self {
        Self::new(Weights::from_f16(weights.as_flattened()))
    }

    /// Adds one number to each output.
    pub const fn with_bias(self, bias: &'a [f32; OUTPUTS]) -> Self {
        Self(self.0.with_unchecked_bias(Weights::from_f32(bias)))
    }

    #[inline(always)]
    const fn new(weights: Weights<'a>) -> Self {
        Self(Linear::unchecked(weights, INPUTS, OUTPUTS, Orientation::OutputMajor))
    }
}

/// PyTorch's `nn.MultiheadAttention(WIDTH, HEADS, kdim=MEMORY, vdim=MEMORY)`, over borrowed weights.
///
/// ```
/// use attnscope_kernel::fixed::{KvCache, Layer, Projection};
/// use attnscope_kernel::Options;
///
/// const ZERO: Projection<2, 2> = Projection::from_f32(&[[0.0; 2]; 2]);
/// const SAME: Projection<2, 2> = Projection::from_f32(&[[1.0, 0.0], [0.0, 1.0]]);
/// const MEAN: Layer<2, 1> = Layer::new(ZERO, ZERO, SAME, SAME).with_options(Options::new().causal());
///
/// // With equal scores, each frame becomes the mean of those so far.
/// let frames = [[2.0, 10.0], [4.0, 30.0]];
/// let (mut means, mut work) = ([[0.0; 2]; 2], [0.0; Layer::<2, 1>::work_len(2, 2)]);
/// MEAN.run(&frames, &mut means, &mut work);
/// assert_eq!(means, [[2.0, 10.0], [3.0, 20.0]]);
///
/// // The same, a frame at a time.
/// let mut cache = KvCache::<f32, 1, 8, 2>::new();
/// assert_eq!(frames.map(|frame| MEAN.step(&frame, &mut cache)), means);
/// ```
///
/// The heads must divide the width:
///
/// ```compile_fail,E0080
/// # use attnscope_kernel::fixed::{Layer, Projection};
/// # let four = Projection::from_f32(&[[0.0; 4]; 4]);
/// let layer = Layer::<4, 3>::new(four, four, four, four);
/// ```
///
/// A projection that is not square cannot be given transposed:
///
/// ```compile_fail,E0308
/// # use attnscope_kernel::fixed::{Layer, Projection};
/// # let four = Projection::from_f32(&[[0.0; 4]; 4]);
/// let transposed = Projection::from_f32(&[[0.0; 4]; 6]);
/// let layer = Layer::<4, 2, 6>::new(four, transposed, transposed, four);
/// ```
///
/// The work buffer must be long enough for the window:
///
/// ```compile_fail,E0080
/// # use attnscope_kernel::fixed::{Layer, Projection};
/// # let four = Projection::from_f32(&[[0.0; 4]; 4]);
/// let mut work = [0.0; Layer::<4, 2>::work_len(8, 8)];
/// Layer::<4, 2>::new(four, four, four, four).run(&[[0.0; 4]; 9], &mut [[0.0; 4]; 9], &mut work);
/// ```
///
/// And the cache's heads must be as wide as the layer's:
///
/// ```compile_fail,E0080
/// # use attnscope_kernel::fixed::{KvCache, Layer, Projection};
/// # let four = Projection::from_f32(&[[0.0; 4]; 4]);
/// Layer::<4, 2>::new(four, four, four, four).step(&[0.0; 4], &mut KvCache::<f32, 2, 8, 4>::new());
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Layer<'a, const WIDTH: usize, const HEADS: usize, const MEMORY: usize = WIDTH> {
    query: Projection<'a, WIDTH, WIDTH>,
    key: Projection<'a, MEMORY, WIDTH>,
    value: Projection<'a, MEMORY, WIDTH>,
    output: Projection<'a, WIDTH, WIDTH>,
    options: Options,
}

impl<'a, const WIDTH: usize, const HEADS: usize, const MEMORY: usize>
    Layer<'a, WIDTH, HEADS, MEMORY>
{
    /// The size of one head's query, key or value.
    pub const HEAD_DIM: usize = {
        assert!(HEADS > 0 && WIDTH > 0 && MEMORY > 0, "a layer needs a head and a width");
        assert!(WIDTH.is_multiple_of(HEADS), "the heads must divide the layer's width");
        WIDTH / HEADS
    };

    /// A layer in which every frame sees every other.
    pub const fn new(
        query: Projection<'a, WIDTH, WIDTH>,
        key: Projection<'a, MEMORY, WIDTH>,
        value: Projection<'a, MEMORY, WIDTH>,
        output: Projection<'a, WIDTH, WIDTH>,
    ) -> Self {
        let _ = Self::HEAD_DIM;
        Self { query, key, value, output, options: Options::new() }
    }

    /// Replaces the default [`Options`].
    pub const fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The length of the work buffer for `frames` frames that attend to `memory_frames`. In
    /// self-attention the two are the same.
    pub const fn work_len(frames: usize, memory_frames: usize) -> usize {
        let stages = frames.saturating_add(memory_frames).saturating_mul(2 * WIDTH);
        let scratch = scratch_len(Self::HEAD_DIM, Self::HEAD_DIM);
        // Afterwards the scratch holds a row of weights, for the `Stages`.
        stages.saturating_add(if scratch < memory_frames { memory_frames } else { scratch })
    }

    /// Cross-attention: lets each frame of `input` attend to the frames of `memory`.
    ///
    /// The result can be dropped. Reading it shows how `output` came about.
    pub fn cross<'w, const FRAMES: usize, const KEYS: usize, const WORK: usize>(
        &self,
        input: &[[f32; WIDTH]; FRAMES],
        memory: &[[f32; MEMORY]; KEYS],
        output: &'w mut [[f32; WIDTH]; FRAMES],
        work: &'w mut [f32; WORK],
    ) -> Stages<'w> {
        self.window(input, memory, None, output, work)
    }

    /// Like [`cross`](Self::cross), with a mask. For self-attention, give `input` as `memory` too.
    ///
    /// `allowed[i][j]` is true where frame `i` may attend to frame `j`: the opposite of
    /// `nn.MultiheadAttention`'s `attn_mask`.
    pub fn masked<'w, const FRAMES: usize, const KEYS: usize, const WORK: usize>(
        &self,
        input: &[[f32; WIDTH]; FRAMES],
        memory: &[[f32; MEMORY]; KEYS],
        allowed: &'w [[bool; KEYS]; FRAMES],
        output: &'w mut [[f32; WIDTH]; FRAMES],
        work: &'w mut [f32; WORK],
    ) -> Stages<'w> {
        let mask = Mask::Boolean(Tensor::from_heads(core::slice::from_ref(allowed)));
        self.window(input, memory, Some(mask), output, work)
    }

    fn window<'w, const FRAMES: usize, const KEYS: usize, const WORK: usize>(
        &self,
        input: &[[f32; WIDTH]; FRAMES],
        memory: &[[f32; MEMORY]; KEYS],
        mask: Option<Mask<'w>>,
        output: &'w mut [[f32; WIDTH]; FRAMES],
        work: &'w mut [f32; WORK],
    ) -> Stages<'w> {
        const { assert!(WORK >= Self::work_len(FRAMES, KEYS), "`work` is shorter than `work_len`") };
        let stages = self.view().and_then(|layer| {
            let mut buffers = layer.buffers(work, FRAMES, KEYS)?;
            let (input, memory) = (Matrix::from_rows(input), Matrix::from_rows(memory));
            layer.run(input, memory, mask, MatrixMut::from_rows(output), &mut buffers)?;
            layer.stages(buffers, mask, Matrix::from_rows(output))
        });
        // The types have ruled out every error.
        stages.unwrap_or_else(|_| Stages::none())
    }

    fn view(&self) -> Result<layer::Layer<'a>, Error> {
        let projections = Projections {
            query: self.query.0,
            key: self.key.0,
            value: self.value.0,
            output: self.output.0,
        };
        Ok(layer::Layer::new(projections, HEADS)?.with_options(self.options))
    }
}

impl<const WIDTH: usize, const HEADS: usize> Layer<'_, WIDTH, HEADS> {
    /// Self-attention over a window of frames.
    ///
    /// The result can be dropped. Reading it shows how `output` came about.
    pub fn run<'w, const FRAMES: usize, const WORK: usize>(
        &self,
        input: &[[f32; WIDTH]; FRAMES],
        output: &'w mut [[f32; WIDTH]; FRAMES],
        work: &'w mut [f32; WORK],
    ) -> Stages<'w> {
        self.cross(input, input, output, work)
    }

    /// Causal self-attention for one frame, which sees itself and the `CAPACITY − 1` before it.
    /// It keeps five frames' worth of stages on the stack.
    pub fn step<T: Storage, const CAPACITY: usize, const D: usize>(
        &self,
        frame: &[f32; WIDTH],
        cache: &mut KvCache<T, HEADS, CAPACITY, D>,
    ) -> [f32; WIDTH] {
        let (mut stages, mut output) = ([[0.0; WIDTH]; 4], [0.0; WIDTH]);
        // The types have ruled out every error.
        let _ = self.advance(frame, cache, &mut buffers(&mut stages, &mut []), &mut output);
        output
    }

    /// Like [`step`](Self::step), but also shows `inspect` how the output came about, and returns
    /// what it returns.
    pub fn inspect_step<T: Storage, const CAPACITY: usize, const D: usize, R>(
        &self,
        frame: &[f32; WIDTH],
        cache: &mut KvCache<T, HEADS, CAPACITY, D>,
        inspect: impl FnOnce(Step<'_, T>) -> R,
    ) -> ([f32; WIDTH], R) {
        let (mut stages, mut row, mut output) = ([[0.0; WIDTH]; 4], [0.0; CAPACITY], [0.0; WIDTH]);
        let mut buffers = buffers(&mut stages, &mut row);
        let layer = self.advance(frame, cache, &mut buffers, &mut output);
        let cache = cache.view();
        let step = layer.and_then(|it| it.step_stages(buffers, &cache, Matrix::from_row(&output)));
        (output, inspect(step.unwrap_or_else(|_| Step(Stages::none()))))
    }

    /// [`layer::Layer::stream`], in the scratch that the cache owns.
    fn advance<T: Storage, const CAPACITY: usize, const D: usize>(
        &self,
        frame: &[f32; WIDTH],
        cache: &mut KvCache<T, HEADS, CAPACITY, D>,
        buffers: &mut Buffers<'_>,
        output: &mut [f32; WIDTH],
    ) -> Result<layer::Layer<'_>, Error> {
        const { assert!(D == Self::HEAD_DIM, "the cache's heads must be as wide as the layer's") };
        let (layer, frame) = (self.view()?, Matrix::from_row(frame));
        layer.project(frame, frame, buffers)?;
        let new @ [query, ..] = layer.split(buffers.queries, buffers.keys, buffers.values)?;
        let mut joined = TensorMut::new(buffers.joined, query.shape())?;
        let (mut cache, mut work) = cache.split();
        cache.stream_in(&new, &mut joined, &self.options, &mut work)?;
        layer.finish(buffers.joined, MatrixMut::from_row(output))?;
        Ok(layer)
    }
}

fn buffers<'a, const WIDTH: usize>(
    [queries, keys, values, joined]: &'a mut [[f32; WIDTH]; 4],
    scratch: &'a mut [f32],
) -> Buffers<'a> {
    Buffers { queries, keys, values, joined, scratch }
}
