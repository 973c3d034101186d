//! `attnscope live`.

use anyhow::{Result, bail};

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    bail!("this build has no `live` command")
}
