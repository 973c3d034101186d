//! `attnscope attend`.

use std::path::PathBuf;

use anyhow::Result;
use attnscope_convert::conversion::Precision;
use attnscope_engine::tensors::{Inputs, TensorFile};
use attnscope_engine::trace::{Compute, Store};

use super::convert::share;
use super::flags::KernelFlags;
use super::output::{Binary, Force, usage};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A safetensors file with q, k, v and perhaps mask
    file: PathBuf,
    /// The safetensors file to write output and weights to, or - for standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    force: Force,
    #[command(flatten)]
    kernel: KernelFlags,
    /// For --store int8: the error against floats above which nothing is written [default: 5%]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    max_error: Option<f64>,
}

pub fn run(Args { file, output, force, kernel, max_error }: Args) -> Result<()> {
    let compute = Compute::from(kernel.compute);
    let max_error = match (compute.store, max_error) {
        (Store::Int8, given) => given.or(Some(Precision::Int8.max_error())),
        (_, Some(_)) => return Err(usage("--max-error goes with --store int8")),
        (_, None) => None,
    };
    let output = Binary::new(&output, force)?;
    output.protect([&file])?;
    let inputs = Inputs::read(&TensorFile::open(&file)?)?;
    output.write(inputs.attend(kernel.rules.into(), compute, max_error)?)
}
