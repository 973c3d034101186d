//! Makes what goes onto a chip: flash images, and Rust or C source.
//!
//! This crate is the inside of the `attnscope` command. It is not a public interface, and any
//! release may change it.
//!
//! [`pack`] rounds a model's weights and writes its flash image, with a [`tokenizer`] if it reads
//! text, and [`packer`] judges the result. [`search`] finds the network that a state dict holds, and
//! [`source`] writes that as code. [`layer`] does the same for one attention layer. All read users'
//! files through [`tensors`].

#![doc(hidden)]

pub mod builtin;
pub mod compile;
pub mod conversion;
pub mod graph;
mod image;
pub mod layer;
pub mod loaded;
pub mod measure;
pub mod network;
pub mod onnx;
pub mod pack;
pub mod packer;
mod quantise;
pub mod samples;
pub mod search;
pub mod settings;
pub mod source;
pub mod tensors;
pub mod text;
pub mod tokenizer;
