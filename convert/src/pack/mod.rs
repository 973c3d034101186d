//! Packs a model as a flash image.

mod error;
mod int8;
mod options;
mod pieces;
mod text;
mod weights;

pub use self::error::PackError;
pub use self::int8::{CALIBRATION_TEXT, calibration_ids};
pub use self::options::{PackOptions, Precision};
pub use self::text::{pack, pack_without_tokenizer};
