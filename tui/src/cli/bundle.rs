//! `attnscope bundle`: the prebuilt C library, for a project that has no Rust.

use std::path::PathBuf;

use anyhow::Result;
use attnscope_engine::files::Replace;
use attnscope_engine::text::safe;
use attnscope_host::bundle;

use super::output::print;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where to put the header, the archives and their CMakeLists.txt
    folder: PathBuf,
    /// Replace files that differ from the library's, such as those of an earlier version
    #[arg(long)]
    force: bool,
}

pub fn run(Args { folder, force }: Args) -> Result<()> {
    bundle::unpack(&folder, if force { Replace::ByForce } else { Replace::Safely })?;
    let folder = folder.to_string_lossy();
    print(|out| Ok(writeln!(out, "Wrote {}. Its README.md is the guide.", safe(&folder))?))
}
