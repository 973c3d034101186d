//! `attnscope attend`.

use std::path::PathBuf;

use anyhow::Result;
use attnscope_engine::tensors::{Inputs, TensorFile};

use super::flags::KernelFlags;
use super::output::{Binary, Force};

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
}

pub fn run(Args { file, output, force, kernel }: Args) -> Result<()> {
    let output = Binary::new(&output, force)?;
    output.protect([&file])?;
    let inputs = Inputs::read(&TensorFile::open(&file)?)?;
    output.write(inputs.attend(kernel.rules.into(), kernel.compute.into())?)
}
