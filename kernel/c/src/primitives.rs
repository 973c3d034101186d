//! The steps of attention, on their own.

use attnscope_kernel::{Backend, causal_mask, dot, exp, f16, narrow, softmax, widen};

use crate::memory::check_holds;
use crate::status::*;
use crate::tensor::{attnscope_f16, attnscope_output};

/// Writes the name of the back end in use, such as "avx2" or "cortex-m", with its final zero.
/// 16 bytes are enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_backend_name(
    name: *mut core::ffi::c_char,
    name_size: usize,
) -> attnscope_status {
    entry!(|call| {
        let text = Backend::best().name();
        check_holds::<u8>(name_size, text.len() + 1)?;
        let name = call.write(name.cast::<u8>(), text.len() + 1)?;
        name.iter_mut().zip(text.bytes().chain([0])).for_each(|(to, byte)| *to = byte);
        Ok(())
    })
}

/// Sets `*result` to the dot product of two vectors of `len` elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_dot_f32(
    a: *const f32,
    b: *const f32,
    len: usize,
    result: *mut f32,
) -> attnscope_status {
    entry!(|call| {
        let sum = dot(call.read(a, len)?, call.read(b, len)?)?;
        call.answer(result, sum)
    })
}

/// Like `attnscope_dot_f32`, where `b` is f16. The sum is `float`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_dot_f16(
    a: *const f32,
    b: *const attnscope_f16,
    len: usize,
    result: *mut f32,
) -> attnscope_status {
    entry!(|call| {
        let sum = dot(call.read(a, len)?, call.read(b.cast::<f16>(), len)?)?;
        call.answer(result, sum)
    })
}

/// Turns `len` scores of any size into weights that sum to 1, in place.
/// `-INFINITY` gives exactly 0, and a row of nothing else gives zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_softmax(scores: *mut f32, len: usize) -> attnscope_status {
    entry!(|call| call.write(scores, len).map(softmax))
}

/// Replaces each of `len` values `x <= 0` with `exp(x)`: the softmax's own `exp`.
/// Its relative error is under 1e-6 down to -87. What it gives above 0 is unspecified.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_exp(values: *mut f32, len: usize) -> attnscope_status {
    entry!(|call| call.write(values, len).map(exp))
}

/// Sets to `-INFINITY` the score of every key `j > i + offset` in each row `i` of one head.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_causal_mask(
    scores: *const attnscope_output,
    offset: isize,
) -> attnscope_status {
    entry!(|call| call.matrix_mut(scores).map(|scores| causal_mask(scores, offset)))
}

/// Rounds `len` floats to the nearest f16. Those beyond 65504 in size saturate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_narrow(
    from: *const f32,
    to: *mut attnscope_f16,
    len: usize,
) -> attnscope_status {
    entry!(|call| Ok(narrow(call.read(from, len)?, call.write(to.cast(), len)?)?))
}

/// Converts `len` f16 numbers to floats, exactly.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_widen(
    from: *const attnscope_f16,
    to: *mut f32,
    len: usize,
) -> attnscope_status {
    entry!(|call| Ok(widen(call.read(from.cast(), len)?, call.write(to, len)?)?))
}
