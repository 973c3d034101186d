//! Saves one map, in the format that its file name asks for.

use std::path::Path;

use anyhow::{Result, bail};

use super::figure::{Figure, Shown};
use super::{csv, svg};
use crate::files::{Replace, extension, write_atomically};
use crate::trace::Trace;

/// Saves a figure as a picture or a table, by the extension of `path`: `.svg` or `.csv`.
pub fn write_figure(figure: &Figure, path: &Path) -> Result<()> {
    match extension(path).as_str() {
        "svg" => write_atomically(path, Replace::Safely, |out| svg::write(out, figure)),
        "csv" => write_atomically(path, Replace::Safely, |out| csv::write(out, figure)),
        _ => bail!("{} must end in .svg or .csv", path.display()),
    }
}

/// Saves one map of a trace, as [`write_figure`] does.
pub fn write_map(path: &Path, trace: &Trace, shown: Shown) -> Result<()> {
    let map = trace.require(shown.kind)?.map(shown.layer, shown.head, shown.lens)?;
    write_figure(&Figure::new(trace, shown, map.into()), path)
}
