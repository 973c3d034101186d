//! Streaming weights and tensors to `attnscope live`.

use core::ffi::{CStr, c_char, c_void};

use attnscope_kernel::f16;
use attnscope_kernel::int8::WEIGHT_ONE;
use attnscope_wire::{Begin, Description, RowId, Sender};
use embedded_io::{ErrorKind, ErrorType, Write};

use crate::memory::{Call, State};
use crate::status::*;
use crate::tensor::attnscope_f16;

/// Sends all `size` bytes, at most 256, to a serial port, and returns whether it could.
/// It must not call this library with the buffers of the call that it serves.
pub type attnscope_write =
    Option<unsafe extern "C" fn(context: *mut c_void, bytes: *const u8, size: usize) -> bool>;

/// Frames weights and tensors for `attnscope live`, through 256 bytes of stack.
///
/// A run is `attnscope_send_description`, `attnscope_send_begin`, any rows and tensors, then
/// `attnscope_send_end`. Describing the board before every run lets the explorer join at any time.
#[repr(C)]
pub struct attnscope_sender {
    /// Not for reading or writing.
    pub opaque: [usize; 12],
}

struct Port {
    write: unsafe extern "C" fn(*mut c_void, *const u8, usize) -> bool,
    context: *mut c_void,
}

impl ErrorType for Port {
    type Error = ErrorKind;
}

impl Write for Port {
    fn write(&mut self, bytes: &[u8]) -> core::result::Result<usize, ErrorKind> {
        // SAFETY: the caller gave this function for this context, and the bytes are a live slice.
        let sent = unsafe { (self.write)(self.context, bytes.as_ptr(), bytes.len()) };
        if sent { Ok(bytes.len()) } else { Err(ErrorKind::Other) }
    }

    fn flush(&mut self) -> core::result::Result<(), ErrorKind> {
        Ok(())
    }
}

impl State for Sender<Port> {
    type Home = attnscope_sender;
    const TAG: usize = 0xa775_5e4d;
}

impl<'a> Call<'a> {
    fn sender(&mut self, sender: *mut attnscope_sender) -> Result<&'a mut Sender<Port>> {
        self.state(sender)
    }

    fn text(&mut self, text: *const c_char) -> Result<&'a str> {
        require(!text.is_null(), ATTNSCOPE_ERROR_NULL)?;
        // SAFETY: it is not null, and the header asks for a string that ends in a zero.
        let len = unsafe { CStr::from_ptr(text) }.count_bytes();
        str::from_utf8(self.read(text.cast(), len)?).map_err(|_| Failure(ATTNSCOPE_ERROR_INVALID))
    }
}

/// Makes a sender that hands its frames to `write`, along with `context`, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_sender_init(
    sender: *mut attnscope_sender,
    write: attnscope_write,
    context: *mut c_void,
) -> attnscope_status {
    entry!(|call| {
        let write = write.ok_or(Failure(ATTNSCOPE_ERROR_NULL))?;
        call.initialize(sender, Sender::new(Port { write, context }))
    })
}

/// Says what the board and its model are. The names are UTF-8, and are cut to 64 bytes.
/// `positions` is the most queries, and the most keys, in a run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_send_description(
    sender: *mut attnscope_sender,
    board: *const c_char,
    model: *const c_char,
    layers: u16,
    heads: u16,
    positions: u16,
    causal: bool,
) -> attnscope_status {
    entry!(|call| {
        let about =
            Description::new(call.text(board)?, call.text(model)?, layers, heads, positions);
        Ok(call.sender(sender)?.describe(&about.with_causal(causal))?)
    })
}

/// Starts a run: one window of time steps, or one sequence of tokens.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_send_begin(
    sender: *mut attnscope_sender,
    positions: u16,
) -> attnscope_status {
    entry!(|call| Ok(call.sender(sender)?.begin(Begin::new(positions))?))
}

/// Labels a position, with up to 64 bytes of UTF-8. Without labels, the explorer numbers them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_send_token(
    sender: *mut attnscope_sender,
    position: u16,
    id: u32,
    label: *const c_char,
) -> attnscope_status {
    entry!(|call| Ok(call.sender(sender)?.token(position, id, call.text(label)?)?))
}

/// Sends one query's `len` weights, as f16, for the explorer to draw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_send_row(
    sender: *mut attnscope_sender,
    layer: u16,
    head: u16,
    query: u16,
    weights: *const f32,
    len: usize,
) -> attnscope_status {
    entry!(|call| {
        Ok(call.sender(sender)?.row(RowId { layer, head, query }, call.read(weights, len)?)?)
    })
}

/// Like `attnscope_send_row`, for a row from `attnscope_int8_weights`. It does no float arithmetic.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_int8_send_row(
    sender: *mut attnscope_sender,
    layer: u16,
    head: u16,
    query: u16,
    weights: *const i32,
    len: usize,
) -> attnscope_status {
    entry!(|call| {
        let (id, weights) = (RowId { layer, head, query }, call.read(weights, len)?);
        Ok(call.sender(sender)?.row_of(id, weights, |&weight| share(weight))?)
    })
}

/// `weight / WEIGHT_ONE`, from 0 to 1, put together from its bits.
fn share(weight: i32) -> f32 {
    let weight = weight.clamp(0, WEIGHT_ONE).cast_unsigned();
    let Some(top) = weight.checked_ilog2() else { return 0.0 };
    let fraction = weight << (31 - top) << 1 >> 9;
    f32::from_bits((127 + top - WEIGHT_ONE.ilog2()) << 23 | fraction)
}

/// Sends `len` values of a row-major tensor of up to 4 dimensions, from the index `offset` on.
///
/// Parts may come in any order. `attnscope live --expect` compares the tensors by `name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_send_tensor_f32(
    sender: *mut attnscope_sender,
    name: *const c_char,
    shape: *const u16,
    rank: usize,
    offset: u32,
    values: *const f32,
    len: usize,
) -> attnscope_status {
    entry!(|call| {
        let (name, shape) = (call.text(name)?, call.read(shape, rank)?);
        Ok(call.sender(sender)?.tensor_part(name, shape, offset, call.read(values, len)?)?)
    })
}

/// Like `attnscope_send_tensor_f32`, with f16 values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_send_tensor_f16(
    sender: *mut attnscope_sender,
    name: *const c_char,
    shape: *const u16,
    rank: usize,
    offset: u32,
    values: *const attnscope_f16,
    len: usize,
) -> attnscope_status {
    entry!(|call| {
        let (name, shape) = (call.text(name)?, call.read(shape, rank)?);
        let values = call.read(values.cast::<f16>(), len)?;
        Ok(call.sender(sender)?.tensor_part(name, shape, offset, values)?)
    })
}

/// Says that computing `positions` positions took `micros` microseconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_send_timing(
    sender: *mut attnscope_sender,
    positions: u16,
    micros: u32,
) -> attnscope_status {
    entry!(|call| Ok(call.sender(sender)?.timing(positions, micros)?))
}

/// Ends a run that had `positions` positions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_send_end(
    sender: *mut attnscope_sender,
    positions: u16,
) -> attnscope_status {
    entry!(|call| Ok(call.sender(sender)?.end(positions)?))
}
