//! The interactive explorer, and the picture that `show` prints.

use anyhow::{Result, bail};

use crate::engine::Request;
use crate::trace::{Kind, Lens, Trace};

/// What is explored.
#[derive(Clone, Debug)]
pub enum Source {
    /// A model's run on a text.
    Model {
        /// An alias, a hub id or a folder.
        name: Option<String>,
        /// What to run. An empty text stands for the model's example.
        request: Request,
    },
    /// A finished trace.
    Trace(Trace),
}

/// Where the explorer opens.
#[derive(Clone, Debug)]
pub struct Start {
    /// What to explore.
    pub source: Source,
    /// Which attention of an encoder-decoder.
    pub kind: Option<Kind>,
    /// The layer.
    pub layer: Option<usize>,
    /// The head.
    pub head: Option<usize>,
    /// The measure, and the merging and hiding.
    pub lens: Lens,
}

/// Runs the explorer.
pub fn run(start: Start) -> Result<()> {
    show(start)
}

/// Prints one head.
pub fn show(_: Start) -> Result<()> {
    bail!("this build has no explorer")
}
