//! The fixed-size int8 key-value cache.

use core::marker::PhantomData;

use super::sizes::{Keys, call};
use crate::fixed::{Groups, token};
use crate::int8::attention::Attention;
use crate::int8::cache::KvCache as View;
use crate::int8::call::Call;
use crate::int8::options::Options;
use crate::int8::output::Output;
use crate::int8::scratch::{FixedScratch, Workspace};
use crate::{Cursor, Error, Tensor, TensorMut};

/// The keys and values of the last `CAPACITY` tokens, with the scratch to attend to them from one
/// token at a time.
///
/// [`try_step`](Self::try_step) reports a full cache, and [`step`](Self::step) slides over the
/// oldest token.
#[derive(Debug)]
pub struct KvCache<
    const KV_HEADS: usize,
    const CAPACITY: usize,
    const D: usize,
    const DV: usize = D,
> {
    keys: [[[i8; D]; CAPACITY]; KV_HEADS],
    values: [[[i8; DV]; CAPACITY]; KV_HEADS],
    cursor: Cursor,
    scratch: FixedScratch<1, D, DV>,
}

impl<const KV_HEADS: usize, const CAPACITY: usize, const D: usize, const DV: usize>
    KvCache<KV_HEADS, CAPACITY, D, DV>
{
    /// An empty cache, fit for a `static`.
    pub const fn new() -> Self {
        const { assert!(CAPACITY > 0, "a cache needs room for at least one token") };
        let () = Keys::<CAPACITY, D>::CHECK;
        let (keys, values) = ([[[0; _]; _]; _], [[[0; _]; _]; _]);
        Self { keys, values, cursor: Cursor::EMPTY, scratch: FixedScratch::new() }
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
    pub fn step<O: Output, const HEADS: usize>(
        &mut self,
        query: &[[i8; D]; HEADS],
        key: &[[i8; D]; KV_HEADS],
        value: &[[i8; DV]; KV_HEADS],
        options: Options,
    ) -> [[O; DV]; HEADS] {
        let () = Groups::<HEADS, KV_HEADS>::CHECK;
        let mut output = [[O::ZERO; DV]; HEADS];
        let one_token = TensorMut::from_heads(output.as_chunks_mut::<1>().0);
        let (mut cache, mut work) = self.split();
        // The types have ruled out every error.
        let _ = cache.stream_in(
            token(query),
            [token(key), token(value)],
            one_token,
            options,
            &mut work,
        );
        output
    }

    /// Like [`step`](Self::step), but a full cache gives [`Error::Full`] and stays as it is.
    pub fn try_step<O: Output, const HEADS: usize>(
        &mut self,
        query: &[[i8; D]; HEADS],
        key: &[[i8; D]; KV_HEADS],
        value: &[[i8; DV]; KV_HEADS],
        options: Options,
    ) -> Result<[[O; DV]; HEADS], Error> {
        if self.is_full() {
            return Err(Error::Full { capacity: CAPACITY });
        }
        Ok(self.step(query, key, value, options))
    }

    /// Attention from one token's `query` to the tokens held, oldest first: the way to its
    /// [`weights`](Attention::weights).
    pub fn attention<'a, const HEADS: usize>(
        &'a self,
        query: &'a [[i8; D]; HEADS],
        options: Options,
    ) -> Attention<'a> {
        let keys = Tensor::from_heads(&self.keys).rows(0..self.len());
        let values = Tensor::from_heads(&self.values).rows(0..self.len());
        let call = call::<HEADS, KV_HEADS>([token(query), keys, values], options);
        Attention(Call { oldest: self.cursor.oldest, ..call })
    }

    /// The run-time-shaped cache over this one's memory, which takes many tokens at once.
    pub fn view(&mut self) -> View<'_> {
        self.split().0
    }

    fn split(&mut self) -> (View<'_>, Workspace<'_>) {
        let keys = TensorMut::from_heads(&mut self.keys);
        let values = TensorMut::from_heads(&mut self.values);
        (
            View { keys, values, cursor: &mut self.cursor, queries: PhantomData },
            self.scratch.workspace(),
        )
    }
}

impl<const KV_HEADS: usize, const CAPACITY: usize, const D: usize, const DV: usize> Default
    for KvCache<KV_HEADS, CAPACITY, D, DV>
{
    fn default() -> Self {
        Self::new()
    }
}
