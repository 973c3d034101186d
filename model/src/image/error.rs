//! Why a flash image was refused.

use crate::Error;

/// Why some bytes are not a usable image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ImageError {
    /// They do not start with `ATTNSIMG`.
    #[error("this is not a flash image; make one with `attnscope pack`")]
    NotAnImage,
    /// They are in a version of the format that this crate does not know.
    #[error("the image has format version {0}, which this build cannot read; {NEWER}")]
    Version(u32),
    /// There are too few of them.
    #[error("the image is cut short: it has {len} bytes of {needed}; pack or flash it again")]
    Truncated {
        /// The bytes that there are.
        len: usize,
        /// The length in the header.
        needed: usize,
    },
    /// They changed after they were packed.
    #[error(
        "the image is corrupt: its checksum is {found:#010x}, not {stored:#010x}; pack or flash it again"
    )]
    Checksum {
        /// The checksum in the header.
        stored: u32,
        /// The checksum of the bytes.
        found: u32,
    },
    /// The checksum is right, but this part contradicts the rest.
    #[error("the image's {0} is not valid; pack it again")]
    Malformed(&'static str),
    /// It has a field with this tag, which may change the result and is not known.
    #[error("the image has field {0}, which this build does not know; {NEWER}")]
    UnknownField(u32),
    /// A field names a choice, such as an activation, that is not known.
    #[error("the image's field {tag} is {code}, which this build does not know; {NEWER}")]
    UnknownCode {
        /// The field's tag.
        tag: u32,
        /// What it holds.
        code: u32,
    },
    /// The field with this tag is too long or too short.
    #[error("the image's field {0} has the wrong length; pack it again")]
    FieldLength(u32),
    /// Its fields describe a model that cannot be.
    #[error("the image's model is not valid: {0}; pack it again")]
    Config(Error),
    /// It has a tensor with this id, for which the model has no place.
    #[error("the image has tensor {0:#010x}, for which this build has no place; {NEWER}")]
    UnknownTensor(u32),
    /// A tensor's type of element is not known.
    #[error(
        "the image's tensor {id:#010x} has type {code}, which this build does not know; {NEWER}"
    )]
    UnknownType {
        /// The tensor's id.
        id: u32,
        /// The code of its type.
        code: u32,
    },
    /// A tensor is missing, or contradicts the rest.
    #[error("the image's tensor {id:#010x} {fault}; pack it again")]
    Tensor {
        /// The tensor's id.
        id: u32,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// It holds a network, which [`Network::parse`](crate::Network::parse) opens.
    #[error("the image holds a network, not a text model; give it samples with --input")]
    Network,
    /// It holds a text model, which [`Image::parse`](crate::Image::parse) opens.
    #[error("the image holds a text model; make a network's with `attnscope convert`")]
    NotANetwork,
    /// It holds a network in version 2 of the format, which only a PC reads.
    #[error(
        "the image holds a network in an older format; migrate it with `attnscope convert OLD.img -o NEW.img`"
    )]
    OldNetwork,
    /// It holds a text model in the integers of version 2, which only a PC reads.
    #[error(
        "the image holds an int8 model in an older format; migrate it with `attnscope convert OLD.img -o NEW.img`"
    )]
    OldIntegers,
    /// Its network needs the operator with this code, which this build does not link.
    #[error(
        "the image needs operator {0}, which this build does not link; build it again for this network"
    )]
    NotLinked(u8),
    /// It does not start at a multiple of 4 bytes, as it must.
    #[error("the image does not start at a multiple of 4 bytes; include it with `include_image!`")]
    Misaligned,
}

const NEWER: &str = "update attnscope, or pack it again";
