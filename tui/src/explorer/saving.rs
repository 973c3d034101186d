//! What the export key can save, as it was when the key was pressed.

use std::path::Path;

use anyhow::{Result, bail};
use attnscope_engine::export::{self, Figure, Opening, Shown, write_figure};
use attnscope_engine::files::{Replace, extension, write_atomically};

use super::scope::{Focus, Scope};

/// A picture, its table, and the page of the trace that they come from.
pub(super) struct Export {
    figure: Figure,
    /// Whether the picture is a thumbnail of every head, in place of the figure.
    is_sheet: bool,
    focus: Focus,
    query: usize,
    key: usize,
}

impl Export {
    pub fn new(scope: &Scope, figure: Figure, is_sheet: bool) -> Self {
        Self { figure, is_sheet, focus: scope.focus(), query: scope.query, key: scope.key }
    }

    /// What to ask, and a file name to suggest.
    pub fn question(&self) -> (String, String) {
        match &self.figure {
            _ if self.is_sheet => (
                "export all heads as .svg or .html, or the selected one as .csv".to_owned(),
                "heads.svg".to_owned(),
            ),
            Figure { title, name, .. } => (
                format!("export as .svg or .csv, or every head as .html: {title}"),
                format!("{name}.svg"),
            ),
        }
    }

    /// Saves what the extension of `path` asks for.
    pub fn write(&self, path: &Path) -> Result<()> {
        let Focus { ref trace, kind, layer, head, lens } = self.focus;
        match extension(path).as_str() {
            "html" | "htm" => {
                let shown = Shown { kind, layer, head, lens };
                let opening = Opening { shown, query: self.query, key: Some(self.key) };
                write_atomically(path, Replace::Safely, |out| export::page(out, trace, opening))
            }
            "svg" if self.is_sheet => write_atomically(path, Replace::Safely, |out| {
                export::sheet(out, trace, kind, lens, self.query)
            }),
            "svg" | "csv" => write_figure(&self.figure, path),
            _ => bail!("{} must end in .svg, .csv or .html", path.display()),
        }
    }
}
