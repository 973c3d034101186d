//! The key-value cache.

use core::ffi::c_void;

use attnscope_kernel::internal::{MAX_KEY_DIM, MAX_KEYS};
use attnscope_kernel::{Cursor, KvCache, Shape, Storage, TensorMut, f16};

use crate::memory::{Call, State, bytes};
use crate::options::attnscope_options;
use crate::status::*;
use crate::tensor::*;

/// The bookkeeping of a key-value cache, whose keys and values lie in memory that you give to
/// `attnscope_cache_init`. It needs no clean-up.
#[repr(C)]
pub struct attnscope_cache {
    /// Not for reading or writing.
    pub opaque: [usize; 16],
}

pub(crate) struct Cache {
    dtype: attnscope_dtype,
    memory: *mut c_void,
    keys: Shape,
    values: Shape,
    cursor: Cursor,
}

impl State for Cache {
    type Home = attnscope_cache;
    const TAG: usize = 0xa775_cac1;
}

impl Cache {
    fn new(dtype: attnscope_dtype, keys: Shape, value_dim: usize) -> Result<Self> {
        let sizes = [keys.heads, keys.rows, keys.cols, value_dim];
        require(sizes.iter().all(|&size| size > 0), ATTNSCOPE_ERROR_SHAPE)?;
        let (memory, values) = (core::ptr::null_mut(), Shape { cols: value_dim, ..keys });
        Ok(Self { dtype, memory, keys, values, cursor: Cursor::EMPTY })
    }

    fn elements(&self) -> Result<usize> {
        let both = self.keys.elements()?.checked_add(self.values.elements()?);
        both.ok_or(Failure(ATTNSCOPE_ERROR_OVERFLOW))
    }

    fn size(&self) -> Result<usize> {
        match self.dtype {
            ATTNSCOPE_F32 => bytes::<f32>(self.elements()?),
            ATTNSCOPE_F16 => bytes::<f16>(self.elements()?),
            ATTNSCOPE_I8 if self.keys.cols > MAX_KEY_DIM || self.keys.rows > MAX_KEYS => {
                Err(Failure(ATTNSCOPE_ERROR_TOO_LARGE))
            }
            ATTNSCOPE_I8 => bytes::<i8>(self.elements()?),
            _ => Err(Failure(ATTNSCOPE_ERROR_DTYPE)),
        }
    }

    /// Lends the keys, the values and the cursor, if the cache holds `T`.
    #[inline(always)]
    pub fn parts<'a, T: Element>(&'a mut self, call: &mut Call<'a>) -> Result<Parts<'a, T>> {
        require(self.dtype == T::DTYPE, ATTNSCOPE_ERROR_DTYPE)?;
        let memory = call.write(self.memory.cast::<T>(), self.elements()?)?;
        let (keys, values) = memory.split_at_mut_checked(self.keys.elements()?).unwrap_or_default();
        Ok((
            TensorMut::new(keys, self.keys)?,
            TensorMut::new(values, self.values)?,
            &mut self.cursor,
        ))
    }

    fn open<'a, T: Storage + Element>(&'a mut self, call: &mut Call<'a>) -> Result<KvCache<'a, T>> {
        let (keys, values, cursor) = self.parts(call)?;
        Ok(KvCache::new(keys, values, cursor)?)
    }
}

type Parts<'a, T> = (TensorMut<'a, T>, TensorMut<'a, T>, &'a mut Cursor);

/// The kernel's cache, of either storage type.
pub(crate) enum Opened<'a> {
    F32(KvCache<'a, f32>),
    F16(KvCache<'a, f16>),
}

impl<'a> Call<'a> {
    pub fn cache(&mut self, cache: *mut attnscope_cache) -> Result<Opened<'a>> {
        let state = self.state::<Cache>(cache)?;
        match state.dtype {
            ATTNSCOPE_F32 => state.open(self).map(Opened::F32),
            ATTNSCOPE_F16 => state.open(self).map(Opened::F16),
            _ => Err(Failure(ATTNSCOPE_ERROR_DTYPE)),
        }
    }
}

/// Evaluates `$body` with `$cache`, an `&mut Opened`, rebound to the cache inside it. A cache that is
/// not of `$types` is refused.
macro_rules! with_cache {
    ($types:ty, $cache:ident, $body:expr) => {
        match $cache {
            $crate::cache::Opened::F32($cache) if <$types>::F32 => Ok($body?),
            $crate::cache::Opened::F16($cache) if <$types>::F16 => Ok($body?),
            _ => Err(Failure(ATTNSCOPE_ERROR_DTYPE)),
        }
    };
}

/// Sets `*size` to the bytes of memory that a cache of `ATTNSCOPE_F32`, `ATTNSCOPE_F16` or
/// `ATTNSCOPE_I8` needs for `capacity` tokens. `ATTNSCOPE_CACHE_LEN` gives it at compile time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_cache_size(
    dtype: attnscope_dtype,
    kv_heads: usize,
    capacity: usize,
    key_dim: usize,
    value_dim: usize,
    size: *mut usize,
) -> attnscope_status {
    entry!(|call| {
        let state = Cache::new(dtype, Shape::new(kv_heads, capacity, key_dim), value_dim)?;
        call.answer(size, state.size()?)
    })
}

/// Makes an empty cache over `memory`, which must outlive it and be aligned for `dtype`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_cache_init(
    cache: *mut attnscope_cache,
    dtype: attnscope_dtype,
    kv_heads: usize,
    capacity: usize,
    key_dim: usize,
    value_dim: usize,
    memory: *mut c_void,
    memory_size: usize,
) -> attnscope_status {
    entry!(|call| {
        let state = Cache::new(dtype, Shape::new(kv_heads, capacity, key_dim), value_dim)?;
        require(state.size()? <= memory_size, ATTNSCOPE_ERROR_TOO_SMALL)?;
        match dtype {
            ATTNSCOPE_I8 => call.write(memory.cast::<i8>(), state.elements()?).map(drop),
            ATTNSCOPE_F16 => call.write(memory.cast::<f16>(), state.elements()?).map(drop),
            _ => call.write(memory.cast::<f32>(), state.elements()?).map(drop),
        }?;
        call.initialize(cache, Cache { memory, ..state })
    })
}

/// Forgets every token.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_cache_clear(cache: *mut attnscope_cache) -> attnscope_status {
    entry!(|call| call.state::<Cache>(cache).map(|state| state.cursor = Cursor::EMPTY))
}

/// Sets `*tokens` to the number of tokens held.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_cache_tokens(
    cache: *mut attnscope_cache,
    tokens: *mut usize,
) -> attnscope_status {
    entry!(|call| {
        let held = call.state::<Cache>(cache)?.cursor.len();
        call.answer(tokens, held)
    })
}

/// Stores `float` keys and values of `[kv_heads][tokens][...]`. If they do not all fit, it stores
/// none and gives `ATTNSCOPE_ERROR_FULL`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_cache_append(
    cache: *mut attnscope_cache,
    keys: *const attnscope_tensor,
    values: *const attnscope_tensor,
) -> attnscope_status {
    entry!(|call| {
        let (keys, values) = (call.tensor(keys)?, call.tensor(values)?);
        let cache = &mut call.cache(cache)?;
        with_cache!(Either, cache, cache.append(keys, values))
    })
}

/// Like `attnscope_cache_append`, but a full cache is a ring, and forgets its oldest tokens.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_cache_slide(
    cache: *mut attnscope_cache,
    keys: *const attnscope_tensor,
    values: *const attnscope_tensor,
) -> attnscope_status {
    entry!(|call| {
        let (keys, values) = (call.tensor(keys)?, call.tensor(values)?);
        let cache = &mut call.cache(cache)?;
        with_cache!(Either, cache, cache.slide(keys, values))
    })
}

/// Like `attnscope_attend_f32`, with the tokens held as the keys and values, oldest first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_cache_attend(
    cache: *mut attnscope_cache,
    queries: *const attnscope_tensor,
    options: *const attnscope_options,
    output: *const attnscope_output,
    scratch: *mut f32,
    scratch_size: usize,
) -> attnscope_status {
    entry!(|call| {
        let (queries, rules) = (call.tensor(queries)?, call.rules(options)?);
        let (output, scratch) = (call.tensor_mut(output)?, call.scratch(scratch, scratch_size)?);
        let cache = &mut call.cache(cache)?;
        with_cache!(
            Either,
            cache,
            rules.apply(&mut cache.attention(queries)?)?.run(output, scratch)
        )
    })
}

/// Like `attnscope_weights_f32`, with the tokens held as the keys, oldest first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_cache_weights(
    cache: *mut attnscope_cache,
    queries: *const attnscope_tensor,
    options: *const attnscope_options,
    head: usize,
    query: usize,
    row: *mut f32,
    row_size: usize,
) -> attnscope_status {
    entry!(|call| {
        let (queries, rules) = (call.tensor(queries)?, call.rules(options)?);
        let cache = &mut call.cache(cache)?;
        with_cache!(Either, cache, {
            call.weights(rules.apply(&mut cache.attention(queries)?)?, head, query, row, row_size)
        })
    })
}

/// Slides in any number of new tokens, and lets each attend to itself and the `capacity - 1`
/// before it. The attention is always causal, ignores `offset` and takes no mask.
/// `ATTNSCOPE_MIN_SCRATCH_LEN` floats of scratch are full speed for one token at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_cache_stream(
    cache: *mut attnscope_cache,
    queries: *const attnscope_tensor,
    keys: *const attnscope_tensor,
    values: *const attnscope_tensor,
    options: *const attnscope_options,
    output: *const attnscope_output,
    scratch: *mut f32,
    scratch_size: usize,
) -> attnscope_status {
    // SAFETY: these are the caller's arguments, under the header's contract.
    unsafe {
        stream::<Either>(cache, queries, keys, values, options, output, scratch, scratch_size)
    }
}

/// Like `attnscope_cache_stream`, for a cache of `ATTNSCOPE_F32`. It links only that type's loops.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_cache_stream_f32(
    cache: *mut attnscope_cache,
    queries: *const attnscope_tensor,
    keys: *const attnscope_tensor,
    values: *const attnscope_tensor,
    options: *const attnscope_options,
    output: *const attnscope_output,
    scratch: *mut f32,
    scratch_size: usize,
) -> attnscope_status {
    // SAFETY: these are the caller's arguments, under the header's contract.
    unsafe { stream::<f32>(cache, queries, keys, values, options, output, scratch, scratch_size) }
}

/// Like `attnscope_cache_stream`, for a cache of `ATTNSCOPE_F16`. It links only that type's loops.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_cache_stream_f16(
    cache: *mut attnscope_cache,
    queries: *const attnscope_tensor,
    keys: *const attnscope_tensor,
    values: *const attnscope_tensor,
    options: *const attnscope_options,
    output: *const attnscope_output,
    scratch: *mut f32,
    scratch_size: usize,
) -> attnscope_status {
    // SAFETY: these are the caller's arguments, under the header's contract.
    unsafe { stream::<f16>(cache, queries, keys, values, options, output, scratch, scratch_size) }
}

#[inline(always)]
#[expect(clippy::too_many_arguments, reason = "they are those of the C function")]
unsafe fn stream<T: Types>(
    cache: *mut attnscope_cache,
    queries: *const attnscope_tensor,
    keys: *const attnscope_tensor,
    values: *const attnscope_tensor,
    options: *const attnscope_options,
    output: *const attnscope_output,
    scratch: *mut f32,
    scratch_size: usize,
) -> attnscope_status {
    entry!(
        |call| {
            let inputs = [call.tensor(queries)?, call.tensor(keys)?, call.tensor(values)?];
            let options = call.rules(options)?.without_mask()?;
            let (output, scratch) =
                (call.tensor_mut(output)?, call.scratch(scratch, scratch_size)?);
            Ok((inputs, options, output, scratch, call.cache(cache)?))
        },
        |([q, k, v], options, output, scratch, cache)| {
            with_cache!(T, cache, cache.stream(*q, *k, *v, output.reborrow(), *options, scratch))
        },
    )
}
