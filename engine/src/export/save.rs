//! Saves one map, in the format that its file name asks for.

use std::path::Path;

use anyhow::{Result, bail};

use super::figure::{Figure, Shown};
use super::{csv, svg};
use crate::files::{Replace, extension, write_atomically};
use crate::picture::Overlay;
use crate::trace::Trace;

/// Saves a figure as a picture or a table, by the extension of `path`: `.svg` or `.csv`.
pub fn write_figure(figure: &Figure, path: &Path) -> Result<()> {
    match extension(path).as_str() {
        "svg" => write_atomically(path, Replace::Safely, |out| svg::write(out, figure)),
        "csv" => write_atomically(path, Replace::Safely, |out| csv::write(out, figure)),
        _ => bail!("{} must end in .svg or .csv", path.display()),
    }
}

/// Saves one map of a trace, as [`write_figure`] does. An SVG of a picture shows what `query` looks at.
pub fn write_map(path: &Path, trace: &Trace, shown: Shown, query: usize) -> Result<()> {
    let (Shown { layer, head, lens, .. }, attention) =
        (shown, trace.require(shown.kind)?.at(shown.layer));
    let mut figure = Figure::new(trace, shown, attention.map(layer, head, lens)?.into());
    if let Some(photo) = trace.photo_under(&attention).filter(|_| extension(path) == "svg") {
        let row = attention.mean_row([(layer, head)], lens.measure, query..query + 1)?;
        figure.title += &format!(": what {} looks at", attention.queries()[query].text);
        figure = figure.on_photo(photo, &row, Overlay::Attention);
    }
    write_figure(&figure, path)
}
