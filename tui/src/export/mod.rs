//! Traces as files. Each is written map by map, so none is ever whole in memory.

mod csv;
mod json;
mod svg;
mod tensors;

use std::path::Path;

use anyhow::{Result, bail};

pub use self::json::json;
pub use self::tensors::safetensors;
use crate::files::{extension, write_atomically};
use crate::trace::{Attention, Kind, Lens, Map, Trace};

/// The version of the JSON that commands print.
pub const VERSION: u32 = 1;

/// One map of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shown {
    /// Which attention.
    pub kind: Kind,
    /// Which layer.
    pub layer: usize,
    /// Which head.
    pub head: usize,
    /// How it is looked at.
    pub lens: Lens,
}

/// Writes one map as a figure or a table, by the extension of `path`: `.svg` or `.csv`.
pub fn write_map(path: &Path, trace: &Trace, shown: Shown) -> Result<()> {
    let map = trace.require(shown.kind)?.map(shown.layer, shown.head, shown.lens)?;
    match extension(path).as_str() {
        "svg" => {
            write_atomically(path, |out| svg::write(out, &map, &svg::Caption::new(trace, shown)))
        }
        "csv" => write_atomically(path, |out| csv::write(out, &map, shown.lens.hide)),
        _ => bail!("{} must end in .svg or .csv", path.display()),
    }
}

/// The attentions that `lens` applies to, under their names in a file. The first must be one.
fn named(trace: &Trace, lens: Lens) -> Result<Vec<(&'static str, &Attention)>> {
    trace.primary().check_measure(lens.measure)?;
    let name = |(index, attention): (usize, &Attention)| match (index, attention.kind()) {
        (0, _) => "attention",
        (_, Kind::Cross) => "cross_attention",
        _ => "decoder_attention",
    };
    let all = trace.attentions().iter().enumerate().map(|entry| (name(entry), entry.1));
    Ok(all.filter(|(_, attention)| attention.check_measure(lens.measure).is_ok()).collect())
}

/// The maps of one layer, head by head.
fn maps(attention: &Attention, layer: usize, lens: Lens) -> impl Iterator<Item = Result<Map>> {
    (0..attention.heads_under(lens.measure)).map(move |head| attention.map(layer, head, lens))
}
