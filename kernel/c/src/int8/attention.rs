//! Integer attention over whole tensors.

use attnscope_kernel::int8::{self, Attention, Output};

use super::options::attnscope_int8_options;
use crate::memory::{Call, check_holds};
use crate::status::*;
use crate::tensor::{Element, attnscope_output, attnscope_tensor};

/// In a row of integer weights, that of a key which has all of the query's attention.
pub const ATTNSCOPE_INT8_WEIGHT_ONE: i32 = 16_777_216;

const _: () = assert!(ATTNSCOPE_INT8_WEIGHT_ONE == int8::WEIGHT_ONE);

/// Attention over `ATTNSCOPE_I8` queries, keys and values, into an `ATTNSCOPE_I8` output, which
/// saturates. It needs no FPU, and gives the same bits on every processor.
///
/// - The shapes are those of `attnscope_attend_f32`, up to `ATTNSCOPE_INT8_MAX_KEY_DIM` and
///   `ATTNSCOPE_INT8_MAX_KEYS`.
/// - `options`: holds the scales, so it may not be null.
/// - `scratch`: see `ATTNSCOPE_INT8_SCRATCH_LEN`. Its contents do not matter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_int8_attend(
    queries: *const attnscope_tensor,
    keys: *const attnscope_tensor,
    values: *const attnscope_tensor,
    options: *const attnscope_int8_options,
    output: *const attnscope_output,
    scratch: *mut i32,
    scratch_size: usize,
) -> attnscope_status {
    // SAFETY: these are the caller's arguments, under the header's contract.
    unsafe { attend::<i8>(queries, keys, values, options, output, scratch, scratch_size) }
}

/// Like `attnscope_int8_attend`, with an output of `ATTNSCOPE_I16`. That is 256 times as fine as
/// the `int8_t` output: divide its scale by 256.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_int8_attend16(
    queries: *const attnscope_tensor,
    keys: *const attnscope_tensor,
    values: *const attnscope_tensor,
    options: *const attnscope_int8_options,
    output: *const attnscope_output,
    scratch: *mut i32,
    scratch_size: usize,
) -> attnscope_status {
    // SAFETY: these are the caller's arguments, under the header's contract.
    unsafe { attend::<i16>(queries, keys, values, options, output, scratch, scratch_size) }
}

/// Writes one query's weights to `row`, one for each key. They sum to `ATTNSCOPE_INT8_WEIGHT_ONE`, up
/// to rounding. `scratch` needs `key_dim` elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_int8_weights(
    queries: *const attnscope_tensor,
    keys: *const attnscope_tensor,
    options: *const attnscope_int8_options,
    head: usize,
    query: usize,
    row: *mut i32,
    row_size: usize,
    scratch: *mut i32,
    scratch_size: usize,
) -> attnscope_status {
    entry!(|call| {
        let attention = call.integer_attention([queries, keys, keys], options)?;
        let scratch = call.scratch(scratch, scratch_size)?;
        Ok(attention.weights(head, query, call.row_for(&attention, row, row_size)?, scratch)?)
    })
}

#[inline(always)]
unsafe fn attend<O: Output + Element>(
    queries: *const attnscope_tensor,
    keys: *const attnscope_tensor,
    values: *const attnscope_tensor,
    options: *const attnscope_int8_options,
    output: *const attnscope_output,
    scratch: *mut i32,
    scratch_size: usize,
) -> attnscope_status {
    entry!(
        |call| {
            let attention = call.integer_attention([queries, keys, values], options)?;
            Ok((attention, call.tensor_mut::<O>(output)?, call.scratch(scratch, scratch_size)?))
        },
        |(attention, output, scratch)| Ok(attention.run(output.reborrow(), scratch)?),
    )
}

impl<'a> Call<'a> {
    #[inline(always)]
    fn integer_attention(
        &mut self,
        [queries, keys, values]: [*const attnscope_tensor; 3],
        options: *const attnscope_int8_options,
    ) -> Result<Attention<'a>> {
        let rules = self.integer_rules(options)?;
        let (queries, keys, values) =
            (self.tensor(queries)?, self.tensor(keys)?, self.tensor(values)?);
        rules.mask(Attention::new(queries, keys, values, rules.options)?)
    }

    /// Lends a row with an element for each key.
    pub fn row_for(
        &mut self,
        attention: &Attention<'_>,
        row: *mut i32,
        size: usize,
    ) -> Result<&'a mut [i32]> {
        let keys = attention.weights_shape().cols;
        check_holds::<i32>(size, keys)?;
        self.write(row, keys)
    }
}
