//! One `nn.MultiheadAttention` from PyTorch, as Rust or C for a chip, or run stage by stage.

pub mod c;
mod input;
pub mod rust;
mod source;
pub mod stages;
mod state_dict;
mod unused;

pub use source::{Sizing, Source};

pub use input::Input;
pub use state_dict::StateDict;
