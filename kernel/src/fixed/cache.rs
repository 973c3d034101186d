//! The fixed-size key-value cache.

use super::Groups;
use crate::call::Call;
use crate::scratch::{FixedScratch, Workspace};
use crate::{Attention, Cursor, Error, Options, Storage, Tensor, TensorMut};

/// The keys and values of the last `CAPACITY` tokens, stored as `T`, with the scratch to attend to
/// them.
///
/// [`try_step`](Self::try_step) reports a full cache; [`step`](Self::step) and
/// [`stream`](Self::stream) slide over the oldest token.
///
/// A key of the wrong width does not compile:
///
/// ```compile_fail,E0308
/// # use attnscope_kernel::{Options, fixed::KvCache};
/// KvCache::<f32, 1, 8, 4>::new().step(&[[0.0; 4]], &[[0.0; 5]], &[[0.0; 4]], Options::new());
/// ```
///
/// Nor does a cache without room:
///
/// ```compile_fail,E0080
/// # use attnscope_kernel::fixed::KvCache;
/// let cache = KvCache::<f32, 1, 0, 4>::new();
/// ```
#[derive(Debug)]
pub struct KvCache<
    T: Storage,
    const KV_HEADS: usize,
    const CAPACITY: usize,
    const D: usize,
    const DV: usize = D,
> {
    keys: [[[T; D]; CAPACITY]; KV_HEADS],
    values: [[[T; DV]; CAPACITY]; KV_HEADS],
    cursor: Cursor,
    scratch: FixedScratch<0, 0>,
}

impl<T: Storage, const KV_HEADS: usize, const CAPACITY: usize, const D: usize, const DV: usize>
    KvCache<T, KV_HEADS, CAPACITY, D, DV>
{
    /// An empty cache, fit for a `static`.
    pub const fn new() -> Self {
        const { assert!(CAPACITY > 0, "a cache needs room for at least one token") };
        Self {
            keys: [[[T::ZERO; _]; _]; _],
            values: [[[T::ZERO; _]; _]; _],
            cursor: Cursor::EMPTY,
            scratch: FixedScratch::new(),
        }
    }

    /// The number of tokens held.
    pub const fn len(&self) -> usize {
        self.cursor.len()
    }

    /// Whether no token is held.
    pub const fn is_empty(&self) -> bool {
        self.cursor.is_empty()
    }

    /// Whether the next token would push out the oldest.
    pub const fn is_full(&self) -> bool {
        self.len() == CAPACITY
    }

    /// Forgets every token.
    pub const fn clear(&mut self) {
        self.cursor = Cursor::EMPTY;
    }

    /// Adds one token, forgetting the oldest if need be, and returns its attention output. Every
    /// array is `[head][dimension]`.
    pub fn step<const HEADS: usize>(
        &mut self,
        query: &[[f32; D]; HEADS],
        key: &[[f32; D]; KV_HEADS],
        value: &[[f32; DV]; KV_HEADS],
        options: Options,
    ) -> [[f32; DV]; HEADS] {
        let mut output = [[0.0; DV]; HEADS];
        let one_token = TensorMut::from_heads(output.as_chunks_mut::<1>().0);
        self.slide::<HEADS>([token(query), token(key), token(value)], one_token, options);
        output
    }

    /// Like [`step`](Self::step), but a full cache gives [`Error::Full`] and stays as it is.
    pub fn try_step<const HEADS: usize>(
        &mut self,
        query: &[[f32; D]; HEADS],
        key: &[[f32; D]; KV_HEADS],
        value: &[[f32; DV]; KV_HEADS],
        options: Options,
    ) -> Result<[[f32; DV]; HEADS], Error> {
        if self.is_full() {
            return Err(Error::Full { capacity: CAPACITY });
        }
        Ok(self.step(query, key, value, options))
    }

    /// Like [`step`](Self::step) for each of several tokens. Every array is
    /// `[head][token][dimension]`.
    pub fn stream<const HEADS: usize, const TOKENS: usize>(
        &mut self,
        queries: &[[[f32; D]; TOKENS]; HEADS],
        keys: &[[[f32; D]; TOKENS]; KV_HEADS],
        values: &[[[f32; DV]; TOKENS]; KV_HEADS],
        output: &mut [[[f32; DV]; TOKENS]; HEADS],
        options: Options,
    ) {
        let inputs =
            [Tensor::from_heads(queries), Tensor::from_heads(keys), Tensor::from_heads(values)];
        self.slide::<HEADS>(inputs, TensorMut::from_heads(output), options);
    }

    /// Attention from one token's `query` to the tokens held, oldest first: the way to its
    /// [`weights`](Attention::weights).
    pub fn attention<'a, const HEADS: usize>(
        &'a self,
        query: &'a [[f32; D]; HEADS],
    ) -> Attention<'a, T> {
        let () = Groups::<HEADS, KV_HEADS>::CHECK;
        Attention(Call {
            queries: token(query),
            keys: Tensor::from_heads(&self.keys).rows(0..self.len()),
            values: Tensor::from_heads(&self.values).rows(0..self.len()),
            mask: None,
            options: Options::new(),
            group: HEADS / KV_HEADS,
            oldest: self.cursor.oldest,
        })
    }

    /// The run-time-shaped cache over this one's memory.
    pub fn view(&mut self) -> crate::KvCache<'_, T> {
        self.split().0
    }

    pub(crate) fn split(&mut self) -> (crate::KvCache<'_, T>, Workspace<'_>) {
        let cache = crate::KvCache {
            keys: TensorMut::from_heads(&mut self.keys),
            values: TensorMut::from_heads(&mut self.values),
            cursor: &mut self.cursor,
        };
        (cache, self.scratch.workspace())
    }

    fn slide<const HEADS: usize>(
        &mut self,
        new: [Tensor<'_>; 3],
        mut output: TensorMut<'_>,
        options: Options,
    ) {
        let () = Groups::<HEADS, KV_HEADS>::CHECK;
        let (mut cache, mut work) = self.split();
        // The types have ruled out every error.
        let _ = cache.stream_in(&new, &mut output, &options, &mut work);
    }
}

impl<T: Storage, const KV_HEADS: usize, const CAPACITY: usize, const D: usize, const DV: usize>
    Default for KvCache<T, KV_HEADS, CAPACITY, D, DV>
{
    fn default() -> Self {
        Self::new()
    }
}

/// Views one vector a head as `[heads, 1, N]`.
pub fn token<T, const N: usize>(heads: &[[T; N]]) -> Tensor<'_, T> {
    Tensor::from_heads(heads.as_chunks::<1>().0)
}
