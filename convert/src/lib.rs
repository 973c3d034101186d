//! Makes what goes onto a chip: flash images, and Rust or C source.
//!
//! This crate is the inside of the `attnscope` command. It is not a public interface, and any
//! release may change it.
//!
//! [`onnx`] reads a network's [`graph`], [`conversion`] makes and checks its flash image, and
//! [`source`] writes that as code. [`open`] migrates an older image, and [`loaded`] runs one.
//!
//! [`pack`] rounds a text model's weights and writes its flash image with a [`tokenizer`], and
//! [`packer`] judges the result. All read users' files through [`tensors`].

#![doc(hidden)]

pub mod answers;
pub mod builtin;
pub mod compile;
pub mod conversion;
pub mod flashable;
pub mod graph;
mod image;
pub mod listing;
pub mod llama2c;
pub mod loaded;
pub mod measure;
mod migrate;
pub mod model_files;
pub mod onnx;
pub mod open;
pub mod pack;
pub mod packer;
mod quantise;
pub mod report;
pub mod samples;
pub mod settings;
pub mod source;
pub mod tensors;
pub mod text;
pub mod tokenizer;
