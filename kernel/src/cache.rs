//! A key-value cache over the caller's buffers.

use core::ops::Range;

use crate::call::Call;
use crate::checks::check_tokens;
use crate::scratch::{Workspace, carve};
use crate::tensor::RowSet;
use crate::{Attention, Backend, Error, Options, Shape, Storage, Tensor, TensorMut};

/// How much of a [`KvCache`]'s buffers is in use. Keep it beside them between calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    len: usize,
    /// The row of the oldest token: 0 until the ring is full.
    pub(crate) oldest: usize,
}

impl Cursor {
    /// No tokens.
    pub const EMPTY: Self = Self::at(0);

    /// The buffers' first `len` rows hold tokens, oldest first.
    pub const fn at(len: usize) -> Self {
        Self { len, oldest: 0 }
    }

    /// The number of tokens held.
    pub const fn len(&self) -> usize {
        self.len
    }

    /// Whether no token is held.
    pub const fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Checks that buffers of these shapes can hold what the cursor says that they do.
    #[inline(always)]
    pub(crate) fn check(&self, keys: Shape, values: Shape) -> Result<(), Error> {
        Error::unless_equal("the number of value heads", keys.heads, values.heads)?;
        Error::unless_equal("the values' capacity", keys.rows, values.rows)?;
        Error::unless_holds("the cache", self.len.max(1), keys.rows)?;
        if self.oldest > 0 {
            Error::unless_equal("the wrapped ring's capacity", self.len, keys.rows)?;
            Error::unless_below("row", self.oldest, keys.rows)?;
        }
        Ok(())
    }

    /// Claims the row for one more token: the next free one, or else the oldest.
    pub(crate) fn advance(&mut self, capacity: usize) -> usize {
        if self.len < capacity {
            self.len += 1;
            return self.len - 1;
        }
        let row = self.oldest;
        self.oldest = if row + 1 < capacity { row + 1 } else { 0 };
        row
    }
}

/// The keys and values of past tokens, so that each is projected only once.
///
/// [`append`](Self::append) refuses tokens when the cache is full. [`slide`](Self::slide) and
/// [`stream`](Self::stream) treat it as a ring, and forget the oldest.
///
/// ```
/// use attnscope_kernel::{Cursor, KvCache, MIN_SCRATCH_LEN, Options, Shape, Tensor, TensorMut, f16};
///
/// let shape = Shape::new(1, 2, 1); // One head, room for two tokens, one number each.
/// let (mut keys, mut values, mut cursor) = ([f16::ZERO; 2], [f16::ZERO; 2], Cursor::EMPTY);
/// let (keys, values) = (TensorMut::new(&mut keys, shape)?, TensorMut::new(&mut values, shape)?);
/// let mut cache = KvCache::new(keys, values, &mut cursor)?;
///
/// // With equal keys, attention is a moving average.
/// let zeros = Tensor::from_heads(&[[[0.0]; 3]]);
/// let samples = Tensor::from_heads(&[[[2.0], [4.0], [8.0]]]);
/// let mut means = [[[0.0]; 3]];
/// let output = TensorMut::from_heads(&mut means);
/// cache.stream(zeros, zeros, samples, output, Options::new(), &mut [0.0; MIN_SCRATCH_LEN])?;
/// assert_eq!(means, [[[2.0], [3.0], [6.0]]]);
/// # Ok::<(), attnscope_kernel::Error>(())
/// ```
#[derive(Debug)]
pub struct KvCache<'a, T: Storage = f32> {
    pub(crate) keys: TensorMut<'a, T>,
    pub(crate) values: TensorMut<'a, T>,
    pub(crate) cursor: &'a mut Cursor,
}

impl<'a, T: Storage> KvCache<'a, T> {
    /// A cache over `[kv_heads, capacity, key_dim]` keys and `[kv_heads, capacity, value_dim]`
    /// values, holding what `cursor` says that they hold.
    pub fn new(
        keys: TensorMut<'a, T>,
        values: TensorMut<'a, T>,
        cursor: &'a mut Cursor,
    ) -> Result<Self, Error> {
        cursor.check(keys.shape(), values.shape())?;
        Ok(Self { keys, values, cursor })
    }

    /// The number of tokens held.
    pub const fn len(&self) -> usize {
        self.cursor.len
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
    pub fn append(&mut self, keys: Tensor<'_>, values: Tensor<'_>) -> Result<(), Error> {
        if keys.shape().rows > self.room() {
            return Err(Error::Full { capacity: self.capacity() });
        }
        self.slide(keys, values)
    }

    /// Stores `[kv_heads, tokens, _]` keys and values, over the oldest ones once the cache is full.
    pub fn slide(&mut self, keys: Tensor<'_>, values: Tensor<'_>) -> Result<(), Error> {
        self.check(keys, values)?;
        self.store(&keys, &values, 0..keys.shape().rows);
        Ok(())
    }

    /// Attention from `queries` to the tokens held, oldest first.
    pub fn attention<'s>(&'s self, queries: Tensor<'s>) -> Result<Attention<'s, T>, Error> {
        let (keys, values) = (self.keys.view(), self.values.view());
        let attention =
            Attention::new(queries, keys.rows(0..self.len()), values.rows(0..self.len()))?;
        Ok(Attention(Call { oldest: self.cursor.oldest, ..attention.0 }))
    }

    /// Slides in any number of new tokens, and lets each attend to itself and the `capacity − 1`
    /// before it, as if they had come one at a time.
    ///
    /// The attention is always causal, and the options' offset is not used.
    pub fn stream(
        &mut self,
        queries: Tensor<'_>,
        keys: Tensor<'_>,
        values: Tensor<'_>,
        mut output: TensorMut<'_>,
        options: Options,
        scratch: &mut [f32],
    ) -> Result<(), Error> {
        let work = &mut self.workspace(scratch)?;
        self.stream_in(&[queries, keys, values], &mut output, &options, work)
    }

    pub(crate) fn workspace<'s>(&self, scratch: &'s mut [f32]) -> Result<Workspace<'s>, Error> {
        carve(scratch, self.keys.shape().cols, self.values.shape().cols)
    }

    /// It borrows its arguments, since each copy of them would stay on the stack.
    #[inline(always)]
    pub(crate) fn stream_in(
        &mut self,
        new: &[Tensor<'_>; 3],
        output: &mut TensorMut<'_>,
        options: &Options,
        work: &mut Workspace<'_>,
    ) -> Result<(), Error> {
        let [queries, keys, values] = new;
        let group = self.check_stream(new, output.shape())?;
        let (mut done, tokens) = (0, keys.shape().rows);
        while done < tokens {
            // Once the ring is full, a token overwrites one that the token before it still needs.
            let batch = done..done + self.room().max(1).min(tokens - done);
            done = batch.end;
            self.store(keys, values, batch.clone());
            self.attend_newest((queries, group), batch, output, options, work);
        }
        Ok(())
    }

    /// Lets a `batch` of the queries attend as the newest tokens held. Out of line, the loop around
    /// it keeps none of its numbers on the stack.
    #[inline(never)]
    fn attend_newest(
        &self,
        (queries, group): (&Tensor<'_>, usize),
        batch: Range<usize>,
        output: &mut TensorMut<'_>,
        options: &Options,
        work: &mut Workspace<'_>,
    ) {
        let call = Call {
            queries: queries.rows(batch.clone()),
            keys: self.keys.view().rows(0..self.len()),
            values: self.values.view().rows(0..self.len()),
            mask: None,
            options: options.streaming(),
            group,
            oldest: self.cursor.oldest,
        };
        T::fuse(&call, output.rows(batch), work.reborrow());
    }

    /// Returns the number of query heads that share a key-value head.
    #[inline(never)]
    fn check_stream(
        &self,
        &[queries, keys, values]: &[Tensor<'_>; 3],
        output: Shape,
    ) -> Result<usize, Error> {
        let attention = self.attention(queries)?;
        self.check(keys, values)?;
        Error::unless_equal("the number of queries", keys.shape().rows, queries.shape().rows)?;
        attention.check_output(output).map(|()| attention.0.group)
    }

    const fn room(&self) -> usize {
        self.capacity() - self.len()
    }

    fn check(&self, keys: Tensor<'_>, values: Tensor<'_>) -> Result<(), Error> {
        check_tokens([self.keys.shape(), self.values.shape()], keys.shape(), values.shape())
    }

    #[inline(never)]
    fn store(&mut self, keys: &Tensor<'_>, values: &Tensor<'_>, tokens: Range<usize>) {
        for token in tokens {
            let row = self.cursor.advance(self.capacity());
            store_token(keys, token, &mut self.keys, row);
            store_token(values, token, &mut self.values, row);
        }
    }
}

#[inline(never)]
fn store_token<T: Storage>(from: &Tensor<'_>, token: usize, to: &mut TensorMut<'_, T>, row: usize) {
    let backend = Backend::best();
    for head in 0..from.shape().heads {
        if let Some(mut slot) = to.matrix(RowSet::down(head, row..row + 1)) {
            T::store(backend, from.row(head, token), slot.row(0));
        }
    }
}
