//! Safetensors files: reading a user's tensors, and writing results as they are computed.

mod read;
mod shapes;
mod tensor;
mod write;

pub use read::{TensorFile, check_size};
pub use shapes::{Shapes, broadcast, check_terms, mask_shape};
pub use tensor::Tensor;
pub use write::{Entry, write, write_header, write_values};
