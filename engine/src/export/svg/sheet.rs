//! Every head as a thumbnail, with layers down and heads across.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Write;

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use super::heading::heading;
use super::layout::MARGIN;
use super::palette::PAPER;
use super::photo::image;
use crate::colours::ON_LIGHT;
use crate::export::contents::{amounts, bounds};
use crate::export::figure::details;
use crate::picture::Overlay;
use crate::trace::{Cell, Kind, Lens, Map, Measure, Trace, kind_name};

/// The most pixels along a thumbnail's side, and how many shades they have.
const DETAIL: usize = 32;
const SHADES: f32 = 24.0;
/// A thumbnail's side, the distance from one to the next, and the corner of the first.
const SIDE: usize = 64;
const PITCH: usize = SIDE + 6;
const LEFT: usize = MARGIN + 40;
const TOP: usize = MARGIN + 76;

/// Draws the heads of one of a trace's attentions: each one's map or, over a picture, what `query`
/// looks at in it.
pub fn sheet(
    out: &mut dyn Write,
    trace: &Trace,
    kind: Kind,
    lens: Lens,
    query: usize,
) -> Result<()> {
    let attention = trace.require(kind)?;
    let [layers, heads, ..] = bounds(attention, lens);
    let title = match lens.measure {
        Measure::Rollout => "Rollout to each layer".to_owned(),
        measure => format!("The {} of every head", measure.name()),
    };
    let mut facts = vec![trace.model.clone()];
    facts.extend((trace.attentions().len() > 1).then(|| format!("{} attention", kind_name(kind))));
    facts.extend(details(trace, lens));
    let photo = trace.photo_under(attention).filter(|_| attention.is_even());
    facts.push(match photo.and(attention.queries().get(query)) {
        Some(token) => format!("what {} looks at, each to its own scale", token.text),
        None => "queries down, keys across, each to its own scale".to_owned(),
    });
    let facts = facts.join(" · ");
    let (right, bottom) = (LEFT + heads * PITCH - 6, TOP + layers * PITCH - 6);
    let width = right.max(MARGIN + facts.width() * 7) + MARGIN;
    heading(out, [width, bottom + MARGIN], &title, &facts)?;

    writeln!(out, r##"<g text-anchor="middle" fill="#555">"##)?;
    for head in (0..heads).filter(|_| lens.measure != Measure::Rollout) {
        let (x, y) = (LEFT + head * PITCH + SIDE / 2, TOP - 7);
        writeln!(out, r#"<text x="{x}" y="{y}">{head}</text>"#)?;
    }
    for layer in 0..layers {
        let (x, y) = (LEFT - 14, TOP + layer * PITCH + SIDE / 2 + 4);
        writeln!(out, r#"<text x="{x}" y="{y}">{layer}</text>"#)?;
    }
    let across = if lens.measure == Measure::Rollout { "all heads" } else { "head" };
    writeln!(
        out,
        r#"<g font-style="italic"><text x="{}" y="{}">{across}</text><text transform="translate({} {}) rotate(-90)">layer</text></g></g>"#,
        LEFT.midpoint(right),
        MARGIN + 54,
        MARGIN + 10,
        TOP.midpoint(bottom),
    )?;
    if let Some(photo) = photo {
        let plain = photo.resized(photo.bitmap.size_within([SIDE; 2]));
        for (layer, head) in attention.places(lens.measure) {
            let row = attention.mean_row([(layer, head)], lens.measure, query..query + 1)?;
            let painted = photo.painted(&plain, &row[photo.patches()], Overlay::Attention);
            image(out, &painted, [LEFT + head * PITCH, TOP + layer * PITCH], [SIDE; 2])?;
        }
    }
    for layer in (0..layers).filter(|_| photo.is_none()) {
        for (head, map) in amounts(attention, layer, lens).enumerate() {
            thumbnail(out, &map?, [LEFT + head * PITCH, TOP + layer * PITCH])?;
        }
    }
    Ok(writeln!(out, "</svg>")?)
}

/// One path for each shade. A pixel shows the largest of its cells, and is white if all are masked.
fn thumbnail(out: &mut dyn Write, map: &Map, [left, top]: [usize; 2]) -> Result<()> {
    let (queries, keys) = (map.queries().len(), map.keys().len());
    let (rows, columns) = (queries.min(DETAIL), keys.min(DETAIL));
    let mut shades = vec![None; rows * columns];
    for (query, key) in (0..queries * keys).map(|at| (at / keys, at % keys)) {
        if let Cell::Value(value) = map.cell(query, key) {
            let pixel = &mut shades[query * rows / queries * columns + key * columns / keys];
            *pixel = Some((value / map.max() * SHADES).round() as u8).max(*pixel);
        }
    }
    let mut paths: BTreeMap<u8, String> = BTreeMap::new();
    for (y, row) in shades.chunks(columns.max(1)).enumerate() {
        let mut x = 0;
        for run in row.chunk_by(|a, b| a == b) {
            if let Some(shade) = run[0] {
                write!(paths.entry(shade).or_default(), "M{x} {y}h{}", run.len())?;
            }
            x += run.len();
        }
    }
    write!(
        out,
        r#"<svg x="{left}" y="{top}" width="{SIDE}" height="{SIDE}" viewBox="0 -0.5 {columns} {rows}" preserveAspectRatio="none" shape-rendering="crispEdges">"#
    )?;
    for (shade, path) in paths {
        let colour = ON_LIGHT.heat(PAPER, f32::from(shade) / SHADES);
        write!(out, r##"<path stroke="#{colour:06x}" d="{path}"/>"##)?;
    }
    Ok(writeln!(
        out,
        r##"</svg><rect x="{left}" y="{top}" width="{SIDE}" height="{SIDE}" fill="none" stroke="#ccc"/>"##
    )?)
}
