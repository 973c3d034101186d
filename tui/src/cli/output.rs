//! What a command says: results on standard output, and messages on standard error.

use std::fmt;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use anyhow::Result;
use attnscope_engine::export::VERSION;
use attnscope_engine::files::{Replace, protect, write_atomically};
use attnscope_engine::text::safe_lines;

/// Writes a result to standard output.
pub fn print(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out)?;
    Ok(out.flush()?)
}

/// The flag of every command whose output could land on someone's weights or source code.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Force {
    /// Replace weights or source code even if attnscope did not write them
    #[arg(long)]
    force: bool,
}

impl From<Force> for Replace {
    fn from(Force { force }: Force) -> Self {
        if force { Replace::ByForce } else { Replace::Safely }
    }
}

/// Where `-o` sends a result that is not text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary<'a> {
    File(&'a Path, Replace),
    Stdout,
}

impl<'a> Binary<'a> {
    /// `-` is standard output, which must not be a terminal.
    pub fn new(output: &'a Path, force: Force) -> Result<Self> {
        match output.as_os_str() == "-" {
            false => Ok(Self::File(output, force.into())),
            true if io::stdout().is_terminal() => {
                Err(usage("-o - would print binary data; pipe it somewhere, or name a file"))
            }
            true => Ok(Self::Stdout),
        }
    }

    /// Fails if the result would replace one of `inputs`, a model's file, or someone else's work.
    pub fn protect(self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        match self {
            Self::File(path, allowed) => protect(inputs, "-o", path, allowed),
            Self::Stdout => Ok(()),
        }
    }

    pub fn write(self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        match self {
            Self::File(path, allowed) => write_atomically(path, allowed, write),
            Self::Stdout => print(write),
        }
    }
}

/// Prints the fields of `result` as JSON, after the format's version and the model's name.
pub fn print_json(model: &str, result: &impl serde::Serialize) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Versioned<'a, T> {
        version: u32,
        model: &'a str,
        #[serde(flatten)]
        result: T,
    }
    let json = serde_json::to_string(&Versioned { version: VERSION, model, result })?;
    print(|out| Ok(writeln!(out, "{json}")?))
}

/// Prints a message on standard error, safely for the terminal.
pub fn note(message: &str) {
    // With standard error closed, there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{}", safe_lines(message));
}

/// A mistake in the flags that `clap` cannot see by itself. It ends the program with status 2.
#[derive(Debug)]
pub struct Usage(String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&safe_lines(&self.0))
    }
}

impl std::error::Error for Usage {}

/// A [`Usage`] error.
pub fn usage(message: impl Into<String>) -> anyhow::Error {
    Usage(message.into()).into()
}

/// Tells the user of something that may bear on the result.
pub fn remark(text: impl std::fmt::Display) {
    note(&format!("note: {text}"));
}
