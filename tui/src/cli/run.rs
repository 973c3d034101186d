//! `attnscope run`: a converted network's outputs for some windows.

use std::path::PathBuf;

use anyhow::Result;
use attnscope_convert::network::{LoadedNetwork, Windows};
use attnscope_engine::tensors;

use super::output::{Binary, Force};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A network's flash image, from `attnscope convert`
    image: PathBuf,
    /// A safetensors file with x [n, frames, channels]
    #[arg(long, value_name = "FILE")]
    input: PathBuf,
    /// The safetensors file to write output to, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    force: Force,
}

pub fn run(Args { image, input, output, force }: Args) -> Result<()> {
    let output = Binary::new(&output, force)?;
    output.protect([&image, &input])?;
    let network = LoadedNetwork::open(&image)?;
    let outputs = network.run_all(&Windows::open(&input, network.design())?)?;
    output.write(|out| tensors::write(out, &[("output", &outputs)], &[]))
}
