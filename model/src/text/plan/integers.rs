//! How much memory a pass in integers needs, and how it divides that memory.

use attnscope_kernel::int8::{linear_scratch_len, scratch_len};
use bytemuck::{Pod, try_cast_slice_mut};

use crate::{Config, Kind};

/// The length of each part of a [`Memory`], in its own elements. It is the same on every target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Layout {
    /// The keys of one attention, or its values.
    pub half_cache: usize,
    pub caches: usize,
    pub vectors: usize,
    pub bytes: usize,
    pub wide: usize,
    pub row: usize,
    pub scratch: usize,
}

/// A buffer, divided by use.
pub(crate) struct Memory<'a> {
    /// For each of a decoder's layers its keys and then its values. Other layers share one such.
    pub cache: &'a mut [i8],
    pub half_cache: usize,
    /// The vector of each token in the batch, from layer to layer.
    pub stream: &'a mut [i16],
    /// What one step of a layer reads from the stream, and then what it adds to it.
    pub branch: &'a mut [i16],
    /// A linear layer's input, and after it any queries.
    pub bytes: &'a mut [i8],
    /// In turn what RoPE turns, the heads' outputs, the inner vectors, and the head's results.
    pub wide: &'a mut [f32],
    /// One vector or one row of weights, for the observer.
    pub row: &'a mut [f32],
    /// The kernel's.
    pub scratch: &'a mut [i32],
}

impl Layout {
    /// For a text of up to `tokens` tokens, of which `batch` run at once.
    pub fn of_text(config: &Config, tokens: usize, batch: usize) -> Self {
        let blocks = Self::of_blocks(config, tokens, batch);
        // The logits are widened to floats where they lie.
        let wide = blocks.wide.max(config.vocab.saturating_mul(2));
        Self { caches: config.layers(Kind::Decoder).max(1), wide, ..blocks }
    }

    pub fn of_blocks(config: &Config, tokens: usize, batch: usize) -> Self {
        let (Config { width, inner, head_dim, gated, .. }, queries) =
            (*config, config.query_width());
        let widest = width.max(inner).max(queries);
        Self {
            half_cache: product(tokens, config.kv_width()),
            caches: 1,
            vectors: product(batch, width),
            bytes: product(batch, width.saturating_add(queries).max(inner)),
            wide: product(batch, queries.max(product(inner, 1 + usize::from(gated)))),
            row: widest.max(tokens),
            scratch: scratch_len(head_dim, head_dim).max(linear_scratch_len(widest)),
        }
    }

    /// The 32-bit words of the keys and values.
    fn cache_words(&self) -> usize {
        product(self.half_cache, self.caches).div_ceil(2)
    }

    /// The 32-bit words of it all.
    pub fn words(&self) -> usize {
        self.parts().into_iter().fold(0, usize::saturating_add)
    }

    /// `buffer` has at least [`words`](Self::words).
    pub fn divide<'a>(&self, mut buffer: &'a mut [f32]) -> Memory<'a> {
        let [cache, stream, branch, bytes, wide, row, scratch] = self.parts();
        let mut take = |words| buffer.split_off_mut(..words).unwrap_or_default();
        Memory {
            cache: cast(take(cache))
                .get_mut(..2 * self.half_cache * self.caches)
                .unwrap_or_default(),
            half_cache: self.half_cache,
            stream: cast(take(stream)),
            branch: cast(take(branch)),
            bytes: cast(take(bytes)),
            wide: take(wide),
            row: take(row),
            scratch: cast(take(scratch)),
        }
    }

    #[inline(never)]
    fn parts(&self) -> [usize; 7] {
        let Self { vectors, bytes, wide, row, scratch, .. } = *self;
        let (vectors, bytes, wide) = (vectors.div_ceil(2), bytes.div_ceil(4), wide.div_ceil(2));
        [self.cache_words(), vectors, vectors, bytes, wide, row, scratch]
    }
}

/// Words as integers of their own size or a smaller one, which cannot fail.
#[inline(always)]
pub(crate) fn cast<T: Pod>(words: &mut [f32]) -> &mut [T] {
    try_cast_slice_mut(words).unwrap_or_default()
}

// A core with no long multiplication takes many instructions for each of these.
#[inline(never)]
pub(crate) fn product(a: usize, b: usize) -> usize {
    a.saturating_mul(b)
}
