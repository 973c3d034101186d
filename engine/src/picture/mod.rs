//! Pictures: reading them, preparing them for a model, and painting attention over them.

mod bitmap;
mod files;
mod grid;
mod photo;
mod preparation;
mod resize;
mod stem;

pub use self::bitmap::Bitmap;
pub(crate) use self::grid::of_network;
pub use self::photo::{Overlay, Photo};
pub(crate) use self::preparation::Preparation;
pub(crate) use self::stem::Patches;
