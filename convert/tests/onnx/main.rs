//! Reading ONNX files and files of samples, as one binary.

mod cases;
mod damage;
mod files;
mod operators;
mod samples;
