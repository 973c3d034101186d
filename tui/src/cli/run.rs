//! `attnscope run`: a converted network's outputs for some samples.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use attnscope_convert::answers::Answers;
use attnscope_convert::open;

use super::output::{Binary, Force, note, print};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A network's flash image, from `attnscope convert`
    image: PathBuf,
    /// A .safetensors or .npz file with each input under its name, and perhaps outputs and labels
    #[arg(long, value_name = "FILE")]
    input: PathBuf,
    /// The safetensors file to write the outputs to, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    force: Force,
}

pub fn run(Args { image, input, output, force }: Args) -> Result<()> {
    let output = Binary::new(&output, force)?;
    output.protect([&image, &input])?;
    let network = open::image(&image)?;
    let samples = open::samples(&network, &input)?;
    let answers = Answers::new(&network, &samples)?;
    let lines = answers.lines()?;
    output.write(|out| answers.write(out))?;
    if let Some(complaint) = answers.complaint() {
        return Err(anyhow!(complaint));
    }
    if output == Binary::Stdout {
        lines.iter().for_each(|line| note(line));
        return Ok(());
    }
    print(|out| lines.iter().try_for_each(|line| Ok(writeln!(out, "{line}")?)))
}
