//! Packs a model as a flash image.

mod error;
pub(crate) mod int8;
mod options;
mod pieces;
mod text;
mod trial;
mod weights;

pub use self::error::PackError;
pub use self::int8::Rounding;
pub use self::options::{MAX_ERROR, PackOptions, Precision};
pub(crate) use self::pieces::{keep, merges};
pub use self::text::{pack, pack_and_report, pack_without_tokenizer};
pub use self::trial::{Trimming, calibration_ids};
