//! Reads a user's tensors from safetensors and NumPy's files, and writes results as they are computed.

mod masks;
pub mod npy;
mod read;
mod shapes;
mod tensor;
mod write;

pub use read::{TensorFile, check_size};
pub use shapes::{Shapes, check_terms};
pub use tensor::Tensor;
pub use write::{Entry, PRODUCER, write, write_header, write_values};
