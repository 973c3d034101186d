//! The flash image: one model's configuration, weights and tokenizer, read in place.
//!
//! `docs/formats.md` in the repository describes the bytes of each version.

pub(crate) mod contents;
pub(crate) mod element;
pub(crate) mod envelope;
pub(crate) mod error;
mod reader;
mod v1;
pub(crate) mod v2;

use self::contents::Contents;
use self::envelope::{Envelope, LATEST_VERSION, NETWORK_VERSION};
pub use self::error::ImageError;
use crate::text::numbers::{InFloats, InIntegers};
use crate::text::weights::parameter::{Parameter, Parameters};
use crate::text::weights::slot::Slot;
use crate::{Config, Error, Model, Plan, Store, Tokenizer};

/// Includes an image file as a `&'static [u8]` whose weights are aligned, which is faster to read.
#[macro_export]
macro_rules! include_image {
    ($path:expr) => {{
        #[repr(C, align(16))]
        struct Aligned<T: ?Sized>(T);
        static IMAGE: &Aligned<[u8]> = &Aligned(*include_bytes!($path));
        &IMAGE.0
    }};
}

/// A checked flash image.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    bytes: &'a [u8],
    checksum: u32,
    contents: Contents<'a>,
    tensors: Tensors<'a>,
}

/// How an image's tensors are found.
#[derive(Clone, Copy)]
enum Tensors<'a> {
    V1(v1::Table<'a>),
    V2(v2::Directory<'a>),
}

impl<'a> Image<'a> {
    /// Checks the image at the start of `bytes`. What follows it, such as erased flash, is ignored.
    ///
    /// This reads every byte once, for the checksum. A `build.rs` can call it to size a board's
    /// static memory with a [`Plan`].
    ///
    /// # Errors
    ///
    /// If the image is damaged, is not one, or holds something that this build does not know.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ImageError> {
        let Envelope { version, bytes, checksum } = Envelope::open(bytes, LATEST_VERSION)?;
        if version == NETWORK_VERSION {
            return Err(ImageError::Network);
        }
        let (contents, tensors) = if version == v1::VERSION {
            v1::read(bytes).map(|(contents, table)| (contents, Tensors::V1(table)))?
        } else {
            v2::read::read(bytes).map(|(contents, directory)| (contents, Tensors::V2(directory)))?
        };
        let image = Self { bytes, checksum, contents, tensors };
        match (image.has_integers(), version == v2::INTEGER_VERSION) {
            (true, false) => Err(ImageError::OldIntegers),
            (false, true) => Err(ImageError::Malformed("version, for floats,")),
            (true, true) if !bytes.as_ptr().cast::<u32>().is_aligned() => {
                Err(ImageError::Misaligned)
            }
            _ => Ok(image),
        }
    }

    /// The name of the model that was packed: printable ASCII, at most 64 bytes.
    pub fn name(&self) -> &'a str {
        self.contents.name
    }

    /// The image's own bytes.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The version of the format that it is in.
    pub fn version(&self) -> u32 {
        match self.tensors {
            Tensors::V1(_) => v1::VERSION,
            Tensors::V2(_) if self.has_integers() => v2::INTEGER_VERSION,
            Tensors::V2(_) => v2::VERSION,
        }
    }

    /// The CRC-32 of its contents, which tells one image from another.
    pub fn checksum(&self) -> u32 {
        self.checksum
    }

    /// The model's sizes and design. `positions` and `vocab` are as packed.
    pub fn config(&self) -> &Config {
        &self.contents.config
    }

    /// The model of an image of floats, ready for a [`Session`](crate::Session). A program that
    /// calls only this links no pass in integers. With an image of integers, every pass fails.
    pub fn model(&self) -> Model<'_> {
        Model::new(self.config(), self, &InFloats)
    }

    /// The model of an image that [has integers](Self::has_integers). A program that calls only this
    /// links no pass in floats. With an image of floats, every pass fails.
    ///
    /// It does no float arithmetic, and gives the same bits on every processor. Its logits and
    /// probabilities are floats only in their form.
    pub fn integer_model(&self) -> Model<'_> {
        let directory = match &self.tensors {
            Tensors::V1(_) => &v2::Directory::EMPTY,
            Tensors::V2(directory) => directory,
        };
        Model::new(self.config(), directory, &InIntegers)
    }

    /// Whether it runs in integers, with [`integer_model`](Self::integer_model).
    pub fn has_integers(&self) -> bool {
        matches!(self.tensors, Tensors::V2(directory) if directory.has_integers())
    }

    /// How a board runs the model: for all of its positions, with f16 or int8 keys and values, and a
    /// decoder one token at a time.
    ///
    /// # Errors
    ///
    /// If the arena would be too large to address.
    pub fn plan(&self) -> Result<Plan, Error> {
        let store = if self.has_integers() { Store::Int8 } else { Store::F16 };
        Ok(Plan::new(self.config(), self.config().positions, store)?.with_batch(1))
    }

    /// Whether it holds a tokenizer, as every version 1 image does.
    pub fn has_tokenizer(&self) -> bool {
        self.contents.tokenizer.exists()
    }

    /// The model's tokenizer. If the image [has none](Self::has_tokenizer), this one has no pieces,
    /// and refuses every text with [`TokenizeError::NoTokenizer`](crate::TokenizeError).
    pub fn tokenizer(&self) -> Tokenizer<'a> {
        self.contents.tokenizer
    }
}

impl Parameters for Image<'_> {
    fn get(&self, slot: Slot) -> Result<Parameter<'_>, Error> {
        match &self.tensors {
            Tensors::V1(table) => table.get(slot, self.config()).ok_or(Error::NoPredictions),
            Tensors::V2(directory) => directory.get(slot),
        }
    }
}

impl core::fmt::Debug for Image<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Image")
            .field("name", &self.name())
            .field("config", self.config())
            .finish_non_exhaustive()
    }
}
