//! Compares a board's tensors with those in a file.

use std::path::Path;

use anyhow::{Result, bail};

use super::Tensors;

/// The tensors that a board should send.
#[derive(Debug)]
pub struct Expected {}

/// How one run compares with what was expected.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Verdict {
    /// Whether every stage agrees.
    pub matches: bool,
    /// One line for a person. Safe for a terminal.
    pub summary: String,
}

impl Expected {
    /// Reads the file that `--expect` names.
    pub fn open(path: &Path) -> Result<Self> {
        bail!("this build cannot compare with {}", path.display())
    }

    /// Compares the tensors of one run.
    pub fn compare(&self, _: &Tensors) -> Verdict {
        Verdict { matches: false, summary: "nothing was compared".into() }
    }
}
