//! How much memory a pass in integers needs, and how it divides that memory.

use attnscope_kernel::int8::{linear_scratch_len, scratch_len};
use attnscope_kernel::internal::passes::most_weights_scratch_len;
use bytemuck::{Pod, try_cast_slice_mut};

use crate::ops::int8::narrowing::Range;
use crate::ops::vector::take;
use crate::{Config, Kind, Site};

/// The 32-bit words of each part of a [`Memory`]. They are the same on every target.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    parts: [usize; 6],
    /// Of the bytes of one [`Cache`], and of its ranges.
    cache: [usize; 2],
}

/// An arena, divided by use.
pub(crate) struct Memory<'a> {
    pub caches: Caches<'a>,
    /// The vector of each token in the batch, from layer to layer.
    pub stream: &'a mut [i16],
    /// What one step of a layer reads from the stream, and then what it adds to it.
    pub branch: &'a mut [i16],
    /// In turn an attention's stages, the inner vectors, and the logits.
    pub work: &'a mut [f32],
    /// One vector, for the observer.
    pub row: &'a mut [f32],
    /// The kernel's.
    pub scratch: &'a mut [i32],
}

/// The keys and the values of each of a decoder's layers. An encoder's layers all use the same place,
/// since none looks back at another's.
pub(crate) struct Caches<'a> {
    all: &'a mut [f32],
    each: [usize; 2],
}

/// The keys of one attention, or its values.
pub(crate) struct Cache<'a> {
    /// A row for each token.
    pub bytes: &'a mut [i8],
    /// What the bytes of each column stand for.
    pub ranges: &'a mut [Range],
}

impl Layout {
    /// For a text of up to `tokens` tokens, of which `batch` run at once.
    pub fn new(config: &Config, tokens: usize, batch: usize) -> Self {
        let Config { width, inner, head_dim, gated, vocab, .. } = *config;
        let (queries, keys) = (config.query_width(), config.kv_width());
        let widest = width.max(inner).max(queries);
        let cache = [product(tokens, keys).div_ceil(4), keys];
        let caches = product(cache[0].saturating_add(keys), 2 * config.decoder_layers.max(1));
        let vectors = product(batch, width).div_ceil(2);
        let work = queries.saturating_add(keys).max(if gated { inner } else { inner.div_ceil(2) });
        // The logits are widened to floats where they lie.
        let work = product(batch, work).max(vocab);
        let scratch = scratch_len(head_dim, head_dim).max(linear_scratch_len(widest));
        let scratch = scratch.max(most_weights_scratch_len(tokens, head_dim));
        Self { parts: [caches, vectors, vectors, work, widest, scratch], cache }
    }

    /// The words of it all.
    pub fn words(&self) -> usize {
        self.parts.into_iter().fold(0, usize::saturating_add)
    }

    /// `arena` has at least [`words`](Self::words).
    pub fn divide<'a>(&self, mut arena: &'a mut [f32]) -> Memory<'a> {
        let [all, stream, branch, work, row, scratch] = self.parts.map(|len| take(&mut arena, len));
        let (caches, [stream, branch]) =
            (Caches { all, each: self.cache }, [stream, branch].map(cast));
        Memory { caches, stream, branch, work, row, scratch: cast(scratch) }
    }
}

impl Caches<'_> {
    /// An attention's keys, and its values.
    #[inline(never)]
    pub fn of(&mut self, site: Site) -> [Cache<'_>; 2] {
        let ([bytes, ranges], mut rest) = (self.each, &mut *self.all);
        if site.kind == Kind::Decoder {
            take(&mut rest, 2 * (bytes + ranges) * site.layer);
        }
        let mut next =
            || Cache { bytes: cast(take(&mut rest, bytes)), ranges: cast(take(&mut rest, ranges)) };
        [next(), next()]
    }
}

/// Words as integers of their own size or a smaller one, which cannot fail.
#[inline(always)]
pub(crate) fn cast<T: Pod>(words: &mut [f32]) -> &mut [T] {
    try_cast_slice_mut(words).unwrap_or_default()
}

// A core with no long multiplication takes many instructions for each of these.
#[inline(never)]
fn product(a: usize, b: usize) -> usize {
    a.saturating_mul(b)
}
