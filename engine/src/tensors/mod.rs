//! A user's own tensors, from safetensors files.

mod inputs;
mod rounding;

pub use attnscope_convert::tensors::{
    Entry, Tensor, TensorFile, check_size, write, write_header, write_values,
};
pub use inputs::{Inputs, open_trace};
