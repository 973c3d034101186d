//! An int8 key-value cache over the caller's buffers.

use core::marker::PhantomData;

use super::attention::Attention;
use super::call::Call;
use super::fused;
use super::input::Input;
use super::limits::{MAX_KEY_DIM, MAX_KEYS};
use super::options::Options;
use super::output::Output;
use super::scratch::Workspace;
use crate::checks::check_tokens;
use crate::{Cursor, Error, Tensor, TensorMut};

/// The keys and values of past tokens, a byte a number. All keys share one scale, and all values
/// another.
///
/// [`append`](Self::append) refuses tokens when the cache is full. [`slide`](Self::slide) and
/// [`stream`](Self::stream) treat it as a ring, and forget the oldest.
///
/// ```
/// use attnscope_kernel::int8::{KvCache, Multiplier, Options, scratch_len};
/// use attnscope_kernel::{Cursor, Tensor, TensorMut};
///
/// // One head, room for two tokens, one number each.
/// let (mut keys, mut values, mut cursor) = ([[[0]; 2]], [[[0]; 2]], Cursor::EMPTY);
/// let (keys, values) = (TensorMut::from_heads(&mut keys), TensorMut::from_heads(&mut values));
/// let mut cache = KvCache::new(keys, values, &mut cursor)?;
///
/// // With equal keys, attention is a moving average.
/// let zeros = Tensor::from_heads(&[[[0]; 3]]);
/// let samples = Tensor::from_heads(&[[[2], [4], [8]]]);
/// let mut means = [[[0_i8]; 3]];
/// let (output, options) = (TensorMut::from_heads(&mut means), Options::new(Multiplier::ONE));
/// cache.stream(zeros, zeros, samples, output, options, &mut [0; scratch_len(1, 1)])?;
/// assert_eq!(means, [[[2], [3], [6]]]);
/// # Ok::<(), attnscope_kernel::Error>(())
/// ```
#[derive(Debug)]
pub struct KvCache<'a, Q = i8> {
    pub(super) keys: TensorMut<'a, i8>,
    pub(super) values: TensorMut<'a, i8>,
    pub(super) cursor: &'a mut Cursor,
    pub(super) queries: PhantomData<Q>,
}

impl<'a> KvCache<'a> {
    /// A cache over `[kv_heads, capacity, key_dim]` keys and `[kv_heads, capacity, value_dim]`
    /// values, holding what `cursor` says that they hold.
    pub fn new(
        keys: TensorMut<'a, i8>,
        values: TensorMut<'a, i8>,
        cursor: &'a mut Cursor,
    ) -> Result<Self, Error> {
        cursor.check(keys.shape(), values.shape())?;
        Error::unless_within("the key width", keys.shape().cols, MAX_KEY_DIM)?;
        Error::unless_within("the cache's capacity", keys.shape().rows, MAX_KEYS)?;
        Ok(Self { keys, values, cursor, queries: PhantomData })
    }

    /// The same cache, for queries of type `Q`. See [`Attention::for_queries`].
    pub const fn for_queries<Q: Input>(self) -> KvCache<'a, Q> {
        KvCache { keys: self.keys, values: self.values, cursor: self.cursor, queries: PhantomData }
    }
}

impl<Q: Input> KvCache<'_, Q> {
    /// The number of tokens held.
    pub const fn len(&self) -> usize {
        self.cursor.len()
    }

    /// Whether no token is held.
    pub const fn is_empty(&self) -> bool {
        self.cursor.is_empty()
    }

    /// The number of tokens that fit.
    pub const fn capacity(&self) -> usize {
        self.keys.shape().rows
    }

    /// Forgets every token.
    pub const fn clear(&mut self) {
        *self.cursor = Cursor::EMPTY;
    }

    /// Stores `[kv_heads, tokens, _]` keys and values, or none of them if they do not all fit.
    pub fn append(&mut self, keys: Tensor<'_, i8>, values: Tensor<'_, i8>) -> Result<(), Error> {
        if keys.shape().rows > self.room() {
            return Err(Error::Full { capacity: self.capacity() });
        }
        self.slide(keys, values)
    }

    /// Stores `[kv_heads, tokens, _]` keys and values, over the oldest ones once the cache is full.
    pub fn slide(&mut self, keys: Tensor<'_, i8>, values: Tensor<'_, i8>) -> Result<(), Error> {
        self.check(keys, values)?;
        self.store(keys, values);
        Ok(())
    }

    /// Attention from `queries` to the tokens held, oldest first.
    pub fn attention<'s>(
        &'s self,
        queries: Tensor<'s, Q>,
        options: Options,
    ) -> Result<Attention<'s, Q>, Error> {
        let [keys, values] = [&self.keys, &self.values].map(|all| all.view().rows(0..self.len()));
        let Attention(call) = Attention::for_queries(queries, keys, values, options)?;
        Ok(Attention(Call { oldest: self.cursor.oldest, ..call }))
    }

    /// Slides in any number of new tokens, and lets each attend to itself and the `capacity − 1`
    /// before it, with the same bits as if they had come one at a time.
    ///
    /// The attention is always causal, and the options' offset is not used.
    pub fn stream<O: Output>(
        &mut self,
        queries: Tensor<'_, Q>,
        keys: Tensor<'_, i8>,
        values: Tensor<'_, i8>,
        output: TensorMut<'_, O>,
        options: Options,
        scratch: &mut [i32],
    ) -> Result<(), Error> {
        let work = &mut self.attention(queries, options)?.workspace(scratch)?;
        self.stream_in(queries, [keys, values], output, options, work)
    }

    pub(super) fn stream_in<O: Output>(
        &mut self,
        queries: Tensor<'_, Q>,
        [keys, values]: [Tensor<'_, i8>; 2],
        mut output: TensorMut<'_, O>,
        options: Options,
        work: &mut Workspace<'_>,
    ) -> Result<(), Error> {
        let (tokens, options) =
            (keys.shape().rows, Options { reach: options.reach.streaming(), ..options });
        self.check(keys, values)?;
        Error::unless_equal("the number of queries", tokens, queries.shape().rows)?;
        self.attention(queries, options)?.output_shape().check_output(output.shape())?;

        let mut done = 0;
        while done < tokens {
            // Once the ring is full, a token overwrites one that the token before it still needs.
            let batch = done..done + self.room().max(1).min(tokens - done);
            done = batch.end;
            self.store(keys.rows(batch.clone()), values.rows(batch.clone()));
            let Attention(call) = self.attention(queries.rows(batch.clone()), options)?;
            fused::run(&call, &mut output.rows(batch), work);
        }
        Ok(())
    }

    const fn room(&self) -> usize {
        self.capacity() - self.len()
    }

    fn check(&self, keys: Tensor<'_, i8>, values: Tensor<'_, i8>) -> Result<(), Error> {
        check_tokens([self.keys.shape(), self.values.shape()], keys.shape(), values.shape())
    }

    fn store(&mut self, keys: Tensor<'_, i8>, values: Tensor<'_, i8>) {
        for token in 0..keys.shape().rows {
            let row = self.cursor.advance(self.capacity());
            for (from, to) in [(keys, &mut self.keys), (values, &mut self.values)] {
                for head in 0..from.shape().heads {
                    let numbers = to.row(head, row).iter_mut().zip(from.row(head, token));
                    numbers.for_each(|(to, from)| *to = *from);
                }
            }
        }
    }
}
