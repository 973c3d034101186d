//! What every version starts with: the magic, the version, the length and the checksum.

use crc::{CRC_32_ISO_HDLC, Crc};

use super::error::ImageError;
use super::reader::Reader;

/// The bytes that every image starts with.
pub const MAGIC: [u8; 8] = *b"ATTNSIMG";

/// The version of the format that holds a network's program.
pub const NETWORK_VERSION: u32 = 3;

/// The newest version of the format.
pub const LATEST_VERSION: u32 = 4;

/// Every tensor starts at a multiple of this many bytes from the start of the image.
pub const ALIGN: usize = 16;

/// The bytes of the magic, version, length and checksum. The checksum covers all that follows.
pub const PREAMBLE: usize = 20;

/// The checksum.
pub static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

/// An image that is as it was packed, whatever it may say.
pub struct Envelope<'a> {
    /// The version of the format.
    pub version: u32,
    /// All of it, from the magic on.
    pub bytes: &'a [u8],
    /// The CRC-32 in the preamble.
    pub checksum: u32,
}

impl<'a> Envelope<'a> {
    /// Checks the image at the start of `bytes`, whose version must be from 1 to `latest`.
    pub fn open(bytes: &'a [u8], latest: u32) -> Result<Self, ImageError> {
        let envelope = Self::open_trusted(bytes, latest)?;
        match CRC.checksum(envelope.bytes.get(PREAMBLE..).ok_or(ImageError::Malformed("length"))?) {
            found if found == envelope.checksum => Ok(envelope),
            found => Err(ImageError::Checksum { stored: envelope.checksum, found }),
        }
    }

    /// The same, but takes the checksum on trust.
    pub fn open_trusted(bytes: &'a [u8], latest: u32) -> Result<Self, ImageError> {
        let truncated = |needed| ImageError::Truncated { len: bytes.len(), needed };
        // Compared as one number, the magic links no `memcmp`.
        let mut rest = match bytes.split_first_chunk() {
            Some((&magic, rest)) if u64::from_ne_bytes(magic) == u64::from_ne_bytes(MAGIC) => {
                Reader(rest)
            }
            _ => return Err(ImageError::NotAnImage),
        };
        let [version, len, checksum] = rest.array().ok_or(truncated(PREAMBLE))?;
        if !(1..=latest).contains(&version) {
            return Err(ImageError::Version(version));
        }
        let bytes = bytes.get(..len as usize).ok_or(truncated(len as usize))?;
        Ok(Self { version, bytes, checksum })
    }
}

/// Reads what follows an image's preamble.
pub(crate) fn body(image: &[u8]) -> Reader<'_> {
    Reader(image.get(PREAMBLE..).unwrap_or_default())
}
