//! A network on a PC: its image, and its outputs for windows of a signal.

mod loaded;
mod windows;

pub use self::loaded::{LoadedNetwork, check_finite};
pub use self::windows::Windows;
pub(crate) use self::windows::transpose;
