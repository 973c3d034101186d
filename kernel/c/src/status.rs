//! Error codes.

use core::ffi::c_char;

use attnscope_kernel::Error;
use attnscope_model::ImageError;
use attnscope_wire::SendError;

/// `ATTNSCOPE_OK`, or one of the `ATTNSCOPE_ERROR_` codes. Later versions may add codes.
pub type attnscope_status = i32;

/// The call did its work.
pub const ATTNSCOPE_OK: attnscope_status = 0;
/// A pointer that is needed is null.
pub const ATTNSCOPE_ERROR_NULL: attnscope_status = 1;
/// A pointer is not aligned for its type.
pub const ATTNSCOPE_ERROR_MISALIGNED: attnscope_status = 2;
/// Memory that the call writes overlaps another of its buffers, or itself through its strides.
pub const ATTNSCOPE_ERROR_OVERLAP: attnscope_status = 3;
/// A buffer is too small for its shape.
pub const ATTNSCOPE_ERROR_TOO_SMALL: attnscope_status = 4;
/// A size does not fit the address space.
pub const ATTNSCOPE_ERROR_OVERFLOW: attnscope_status = 5;
/// The shapes disagree, or there are no heads or no columns.
pub const ATTNSCOPE_ERROR_SHAPE: attnscope_status = 6;
/// A head, a query or a position is past the end.
pub const ATTNSCOPE_ERROR_INDEX: attnscope_status = 7;
/// A `dtype` is unknown, or is not one that this argument takes.
pub const ATTNSCOPE_ERROR_DTYPE: attnscope_status = 8;
/// A flag is unknown, an option is set without its flag, or a value is not one that is allowed.
pub const ATTNSCOPE_ERROR_INVALID: attnscope_status = 9;
/// A cache or a sender has not been through its `_init`.
pub const ATTNSCOPE_ERROR_UNINITIALIZED: attnscope_status = 10;
/// The cache, or a stream, has no room for the new tokens.
pub const ATTNSCOPE_ERROR_FULL: attnscope_status = 11;
/// The sender's `write` function failed. Some frames may have gone out.
pub const ATTNSCOPE_ERROR_PORT: attnscope_status = 12;
/// A size is past one of the `ATTNSCOPE_INT8_MAX_` limits, within which no sum can overflow.
pub const ATTNSCOPE_ERROR_TOO_LARGE: attnscope_status = 13;
/// The bytes are not a whole, undamaged image of a network.
pub const ATTNSCOPE_ERROR_IMAGE: attnscope_status = 14;
/// The image is of another version. `attnscope convert OLD.img -o NEW.img` migrates an older one.
pub const ATTNSCOPE_ERROR_VERSION: attnscope_status = 15;
/// In int8, an input or a result is far outside the example's range. The outputs may be wrong.
pub const ATTNSCOPE_ERROR_RANGE: attnscope_status = 16;
/// The network needs an operator that is not in the list.
pub const ATTNSCOPE_ERROR_OPERATOR: attnscope_status = 17;

/// A few words that explain a status, in static memory. Never null.
#[unsafe(no_mangle)]
pub extern "C" fn attnscope_status_text(status: attnscope_status) -> *const c_char {
    let text = match status {
        ATTNSCOPE_OK => c"ok",
        ATTNSCOPE_ERROR_NULL => c"a pointer is null",
        ATTNSCOPE_ERROR_MISALIGNED => c"a pointer is misaligned",
        ATTNSCOPE_ERROR_OVERLAP => c"a buffer that is written overlaps another",
        ATTNSCOPE_ERROR_TOO_SMALL => c"a buffer is too small (sizes are in bytes)",
        ATTNSCOPE_ERROR_OVERFLOW => c"a size overflows",
        ATTNSCOPE_ERROR_SHAPE => c"the shapes disagree",
        ATTNSCOPE_ERROR_INDEX => c"an index is past the end",
        ATTNSCOPE_ERROR_DTYPE => c"a dtype is not one that the argument takes",
        ATTNSCOPE_ERROR_INVALID => c"a value is not allowed, or an option lacks its flag",
        ATTNSCOPE_ERROR_UNINITIALIZED => c"the cache or sender is not initialized",
        ATTNSCOPE_ERROR_FULL => c"the cache or the stream is full",
        ATTNSCOPE_ERROR_PORT => c"the write function failed",
        ATTNSCOPE_ERROR_TOO_LARGE => c"a size is past the limit for integers",
        ATTNSCOPE_ERROR_IMAGE => c"the image is damaged, cut short or not a network's",
        ATTNSCOPE_ERROR_VERSION => c"the image is older or newer than this library",
        ATTNSCOPE_ERROR_RANGE => c"the input is out of the network's range",
        ATTNSCOPE_ERROR_OPERATOR => c"the network needs an operator that is not listed",
        _ => c"unknown status",
    };
    text.as_ptr()
}

/// A status other than `ATTNSCOPE_OK`.
pub(crate) struct Failure(pub attnscope_status);

pub(crate) type Result<T = ()> = core::result::Result<T, Failure>;

pub(crate) fn require(condition: bool, otherwise: attnscope_status) -> Result {
    if condition { Ok(()) } else { Err(Failure(otherwise)) }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(match error {
            Error::TooShort { .. } => ATTNSCOPE_ERROR_TOO_SMALL,
            Error::OutOfRange { .. } => ATTNSCOPE_ERROR_INDEX,
            Error::Overlap => ATTNSCOPE_ERROR_OVERLAP,
            Error::Overflow => ATTNSCOPE_ERROR_OVERFLOW,
            Error::TooLarge { .. } => ATTNSCOPE_ERROR_TOO_LARGE,
            Error::Full { .. } => ATTNSCOPE_ERROR_FULL,
            _ => ATTNSCOPE_ERROR_SHAPE,
        })
    }
}

impl From<attnscope_model::Error> for Failure {
    fn from(error: attnscope_model::Error) -> Self {
        match error {
            attnscope_model::Error::Kernel(error) => error.into(),
            _ => Self(ATTNSCOPE_ERROR_SHAPE),
        }
    }
}

impl From<ImageError> for Failure {
    fn from(error: ImageError) -> Self {
        Self(match error {
            ImageError::Misaligned => ATTNSCOPE_ERROR_MISALIGNED,
            ImageError::Version(_)
            | ImageError::OldNetwork
            | ImageError::NotLinked(_)
            | ImageError::UnknownField(_)
            | ImageError::UnknownCode { .. }
            | ImageError::UnknownTensor(_)
            | ImageError::UnknownType { .. } => ATTNSCOPE_ERROR_VERSION,
            _ => ATTNSCOPE_ERROR_IMAGE,
        })
    }
}

impl<E> From<SendError<E>> for Failure {
    fn from(error: SendError<E>) -> Self {
        Self(match error {
            SendError::Shape => ATTNSCOPE_ERROR_SHAPE,
            _ => ATTNSCOPE_ERROR_PORT,
        })
    }
}
