//! A whole network, from the flash image that `attnscope convert` makes.

use core::ffi::c_void;

use attnscope_model::{Error, Network};

use crate::memory::{Call, bytes, check_holds};
use crate::status::*;

/// The sizes of a network.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct attnscope_network_info {
    /// The input is `[frames][channels]`.
    pub frames: usize,
    /// The numbers in one frame.
    pub channels: usize,
    /// The output is `[output_rows][outputs]`. A network that pools has one row.
    pub output_rows: usize,
    /// The numbers in one row of the output, such as a score for each class.
    pub outputs: usize,
    /// The bytes of work that run it at full speed.
    pub work_size: usize,
    /// Whether it is for `attnscope_network_run_int8`, rather than `attnscope_network_run_f32`.
    pub integers: bool,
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
        let network = Network::parse(call.image(image, image_size)?)?;
        let design = network.design();
        let found = attnscope_network_info {
            frames: design.frames,
            channels: design.channels,
            output_rows: design.output_rows(),
            outputs: design.outputs,
            work_size: bytes::<f32>(network.words())?,
            integers: network.has_integers(),
        };
        call.answer(info, found)
    })
}

/// Runs a network of `f32` or `f16` weights on one window.
///
/// - `image`: at a multiple of 4 bytes. Its checksum is not read, so a damaged weight gives a wrong
///   output: see `attnscope_network_check`.
/// - `input`: `[frames][channels]`.
/// - `output`: `[output_rows][outputs]`.
/// - `work`: as much as its header or `attnscope_network_check` says. Its contents do not matter.
///
/// An image of the other kind gives `ATTNSCOPE_ERROR_DTYPE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_network_run_f32(
    image: *const c_void,
    image_size: usize,
    input: *const f32,
    input_size: usize,
    output: *mut f32,
    output_size: usize,
    work: *mut f32,
    work_size: usize,
) -> attnscope_status {
    entry!(
        move |call| call.run_buffers(
            (image, image_size),
            (input, input_size),
            (output, output_size),
            (work, work_size)
        ),
        |buffers| buffers.run(|network, input, output, work| network.run_floats(
            input,
            output,
            work,
            &mut ()
        )),
    )
}

/// Like `attnscope_network_run_f32`, for a network of `--store int8`. It does no float arithmetic,
/// even on the input and the output, and gives the same bits on every processor. An input that is not
/// finite gives `ATTNSCOPE_ERROR_INVALID`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_network_run_int8(
    image: *const c_void,
    image_size: usize,
    input: *const f32,
    input_size: usize,
    output: *mut f32,
    output_size: usize,
    work: *mut f32,
    work_size: usize,
) -> attnscope_status {
    entry!(
        move |call| call.run_buffers(
            (image, image_size),
            (input, input_size),
            (output, output_size),
            (work, work_size)
        ),
        |buffers| buffers.run(|network, input, output, work| network.run_integers(
            input,
            output,
            work,
            &mut ()
        )),
    )
}

/// Like `attnscope_network_run_int8`, for a program with no floats at all. The input and the output
/// have the scales that `attnscope_network_scales` gives, so the largest output is the class.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_network_run_i16(
    image: *const c_void,
    image_size: usize,
    input: *const i16,
    input_size: usize,
    output: *mut i16,
    output_size: usize,
    work: *mut i32,
    work_size: usize,
) -> attnscope_status {
    entry!(
        move |call| call.run_buffers(
            (image, image_size),
            (input, input_size),
            (output, output_size),
            (work, work_size)
        ),
        |buffers| buffers.run(|network, input, output, work| network.run_i16(
            input,
            output,
            work,
            &mut ()
        )),
    )
}

/// For a network of `--store int8`, writes the scale of each input channel, and that of the outputs.
/// An integer stands for itself times its scale.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_network_scales(
    image: *const c_void,
    image_size: usize,
    input_scales: *mut f32,
    input_scales_size: usize,
    output_scale: *mut f32,
) -> attnscope_status {
    entry!(|call| {
        let network = Network::parse_trusted(call.image(image, image_size)?)?;
        let channels = network.design().channels;
        require(network.has_integers(), ATTNSCOPE_ERROR_DTYPE)?;
        check_holds::<f32>(input_scales_size, channels)?;
        let input_scales = call.write(input_scales, channels)?;
        // If the last channel has a scale, they all have.
        let last = channels.checked_sub(1).and_then(|last| network.input_scale(last));
        let scale = last.and(network.output_scale()).ok_or(Failure(ATTNSCOPE_ERROR_IMAGE))?;
        call.answer(output_scale, scale.get())?;
        for (channel, to) in input_scales.iter_mut().enumerate() {
            *to = network.input_scale(channel).map_or(0.0, |scale| scale.get());
        }
        Ok(())
    })
}

/// What a run reads and writes. `T` is the type of its input and output, and `W` of its work.
struct Buffers<'a, T, W> {
    image: &'a [u8],
    input: &'a [T],
    output: &'a mut [T],
    work: &'a mut [W],
}

impl<T, W> Buffers<'_, T, W> {
    #[inline(always)]
    fn run(
        &mut self,
        pass: impl FnOnce(&Network<'_>, &[T], &mut [T], &mut [W]) -> core::result::Result<(), Error>,
    ) -> Result {
        // Taking the network out of its `Result` would leave two copies on the stack.
        let network = &Network::parse_trusted(self.image);
        let network = network.as_ref().map_err(|error| *error)?;
        let (design, too_small) = (network.design(), Failure(ATTNSCOPE_ERROR_TOO_SMALL));
        let input = self.input.get(..design.input_len());
        let (input, output) =
            input.zip(self.output.get_mut(..design.output_len())).ok_or(too_small)?;
        pass(network, input, output, self.work).map_err(|error| match error {
            Error::Arena { .. } => Failure(ATTNSCOPE_ERROR_TOO_SMALL),
            Error::Integers | Error::Floats => Failure(ATTNSCOPE_ERROR_DTYPE),
            Error::InputNotFinite(_) => Failure(ATTNSCOPE_ERROR_INVALID),
            _ => Failure(ATTNSCOPE_ERROR_IMAGE),
        })
    }
}

impl<'a> Call<'a> {
    fn image(&mut self, image: *const c_void, size: usize) -> Result<&'a [u8]> {
        self.read(image.cast(), size)
    }

    #[inline(always)]
    fn run_buffers<T, W>(
        &mut self,
        image: (*const c_void, usize),
        input: (*const T, usize),
        output: (*mut T, usize),
        work: (*mut W, usize),
    ) -> Result<Buffers<'a, T, W>> {
        Ok(Buffers {
            image: self.image(image.0, image.1)?,
            input: self.read(input.0, input.1 / size_of::<T>())?,
            output: self.scratch(output.0, output.1)?,
            work: self.scratch(work.0, work.1)?,
        })
    }
}
