//! A whole network, from the flash image that `attnscope convert` makes.

use core::ffi::c_void;

use attnscope_model::internal::Outline;
use attnscope_model::program::{Cell, Input, Operator, Output};
use attnscope_model::{Error, Network};

use crate::memory::{Call, bytes};
use crate::operators::{attnscope_operator, listed};
use crate::status::*;

/// The sizes of a network.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct attnscope_network_info {
    /// The frames in the first input.
    pub frames: usize,
    /// The numbers in one frame.
    pub channels: usize,
    /// The first output is `[output_rows][outputs]`. A network that pools has one row.
    pub output_rows: usize,
    /// The numbers in one row of it, such as a score for each class.
    pub outputs: usize,
    /// The bytes of work that it needs.
    pub work_size: usize,
    /// Whether it was converted with `--store int8`.
    pub integers: bool,
    /// The bytes of all of its inputs.
    pub input_size: usize,
    /// The bytes of all of its outputs.
    pub output_size: usize,
    /// Whether it was converted with `--stream`.
    pub is_stream: bool,
}

/// Checks all of a network's image, with its checksum, and describes it. An image that arrives at run
/// time needs this once. One that `attnscope convert -o network.h` wrote has its sizes beside it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_network_check(
    image: *const c_void,
    image_size: usize,
    info: *mut attnscope_network_info,
) -> attnscope_status {
    entry!(|call| {
        let network = Network::parse_to_describe(call.read(image.cast(), image_size)?)?;
        let (timeline, [inputs, outputs]) = (Outline(network).timeline(), Outline(network).ends());
        let first = network.outputs().next().ok_or(Failure(ATTNSCOPE_ERROR_IMAGE))?;
        let width = first.shape().last().map_or(1, |&size| size as usize);
        let found = attnscope_network_info {
            frames: timeline.frames,
            channels: timeline.planes.saturating_mul(timeline.channels),
            output_rows: first.size().checked_div(width).unwrap_or(0),
            outputs: width,
            work_size: bytes::<f32>(network.words())?,
            integers: network.has_integers(),
            input_size: bytes::<f32>(inputs)?,
            output_size: bytes::<f32>(outputs)?,
            is_stream: network.is_stream(),
        };
        call.answer(info, found)
    })
}

/// Runs a network on one sample. In int8 it does no float arithmetic, even on the input and the
/// output, and gives the same bits on every processor.
///
/// - `image`: at a multiple of 4 bytes. Its checksum is not read, so a damaged weight gives a wrong
///   output: see `attnscope_network_check`.
/// - `operators`: those that it may use, and then `NULL`. Only these are linked. A generated header
///   has its network's list, and `attnscope_all_operators` runs any.
/// - `input`, `output`: all of its inputs, or outputs, one after another. Real numbers are `float`s,
///   and ids and flags are `int32_t`s.
/// - `work`: as much as its header or `attnscope_network_check` says. Its contents do not matter.
///
/// A network of `--stream` takes one frame, and keeps its state in `work`. Fill that with zeros to
/// start. `ATTNSCOPE_ERROR_FULL` says that its positions have run out.
///
/// `ATTNSCOPE_ERROR_RANGE` says that the sample is too far from the example for int8. The output is
/// still written. An id outside its table gives `ATTNSCOPE_ERROR_INDEX`, and in int8 an input that is
/// not finite gives `ATTNSCOPE_ERROR_INVALID`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_network_run(
    image: *const c_void,
    image_size: usize,
    operators: *const *const attnscope_operator,
    input: *const c_void,
    input_size: usize,
    output: *mut c_void,
    output_size: usize,
    work: *mut f32,
    work_size: usize,
) -> attnscope_status {
    entry!(
        move |call| call.run_buffers::<Cell>(
            (image, image_size, operators),
            (input.cast(), input_size),
            (output.cast(), output_size),
            (work, work_size)
        ),
        Buffers::run,
    )
}

/// Like `attnscope_network_run`, for a program with no floats at all. In int8, a real number is given
/// and taken as a count of the unit that `attnscope_network_exponent` gives. An output has one unit
/// for all of its values, so the largest is the class.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_network_run_integers(
    image: *const c_void,
    image_size: usize,
    operators: *const *const attnscope_operator,
    input: *const i32,
    input_size: usize,
    output: *mut i32,
    output_size: usize,
    work: *mut f32,
    work_size: usize,
) -> attnscope_status {
    entry!(
        move |call| call.run_buffers(
            (image, image_size, operators),
            (input, input_size),
            (output, output_size),
            (work, work_size)
        ),
        Buffers::run,
    )
}

/// For the value at `index` of the input or, with `is_output`, of the output: one unit of its
/// `int32_t` is 2 to the power of `exponent`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_network_exponent(
    image: *const c_void,
    image_size: usize,
    is_output: bool,
    index: usize,
    exponent: *mut i32,
) -> attnscope_status {
    entry!(|call| {
        let network = Network::in_program(call.read(image.cast(), image_size)?, &[])?;
        let (inputs, mut index) = (network.inputs().filter(|_| !is_output), index);
        for port in inputs.chain(network.outputs().filter(|_| is_output)) {
            let Some(rest) = index.checked_sub(port.size()) else {
                return call.answer(exponent, port.exponent(index));
            };
            index = rest;
        }
        Err(Failure(ATTNSCOPE_ERROR_INDEX))
    })
}

/// What a run reads and writes.
struct Buffers<'a, T> {
    network: Network<'a>,
    input: &'a [T],
    output: &'a mut [T],
    work: &'a mut [f32],
}

impl<T: Input + Output> Buffers<'_, T> {
    #[inline(always)]
    fn run(&mut self) -> Result {
        self.network.run(self.input, self.output, self.work, &mut ()).map_err(|error| {
            Failure(match error {
                Error::InputOutOfRange(_) | Error::OutOfRange(_) => ATTNSCOPE_ERROR_RANGE,
                Error::Arena { .. } => ATTNSCOPE_ERROR_TOO_SMALL,
                Error::InputNotFinite(_) | Error::InputNotWhole(_) => ATTNSCOPE_ERROR_INVALID,
                Error::Full(_) => ATTNSCOPE_ERROR_FULL,
                Error::Id { .. } => ATTNSCOPE_ERROR_INDEX,
                Error::NotLinked(_) => ATTNSCOPE_ERROR_OPERATOR,
                _ => ATTNSCOPE_ERROR_IMAGE,
            })
        })
    }
}

impl<'a> Call<'a> {
    #[inline(always)]
    fn run_buffers<T>(
        &mut self,
        (image, image_size, operators): (*const c_void, usize, *const *const attnscope_operator),
        input: (*const T, usize),
        output: (*mut T, usize),
        work: (*mut f32, usize),
    ) -> Result<Buffers<'a, T>> {
        let operators: &[&Operator] = listed(self, operators)?;
        let network = Network::in_program(self.read(image.cast(), image_size)?, operators)?;
        let [inputs, outputs] = Outline(network).ends();
        let output = self.scratch(output.0, output.1)?.get_mut(..outputs);
        Ok(Buffers {
            network,
            input: self.sized(input.0, input.1, inputs)?,
            output: output.ok_or(Failure(ATTNSCOPE_ERROR_TOO_SMALL))?,
            work: self.scratch(work.0, work.1)?,
        })
    }
}
