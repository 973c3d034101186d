//! One map as a figure for a paper: white ground, one hue, real text.

use std::io::Write;

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use super::{Shown, VERSION};
use crate::trace::{Cell, Map, Measure, Token, Trace, kind_name};

const MARGIN: usize = 16;
const FONT: usize = 12;
/// A generous width for one letter, as no font is known until the figure is drawn.
const LETTER: usize = 8;
/// Cells of this size have room for their numbers.
const ROOMY: usize = 30;
/// The most shades told apart. Neighbours of one shade are drawn as one rectangle.
const SHADES: f32 = 255.0;
const MASKED: &str = "url(#masked)";
const MISSING: &str = "#f4a582";

/// The words around a map.
pub(super) struct Caption {
    title: String,
    details: String,
    measure: &'static str,
}

impl Caption {
    pub fn new(trace: &Trace, Shown { kind, layer, head, lens }: Shown) -> Self {
        let place = match lens.measure {
            Measure::Rollout => format!("Rollout to layer {layer}"),
            _ => format!("Layer {layer}, head {head}"),
        };
        let mut details = vec![trace.model.clone()];
        if trace.attentions().len() > 1 {
            details.push(format!("{} attention", kind_name(kind)));
        }
        details.extend(lens.words.then(|| "pieces merged into words".into()));
        if let Some(request) = &trace.request {
            let off = request.ablate.iter().map(|off| format!("{}.{}", off.site.layer, off.head));
            let off = off.collect::<Vec<_>>().join(", ");
            details.extend((!off.is_empty()).then(|| format!("{off} ablated")));
            details.extend(request.no_positions.then(|| "positions off".into()));
        }
        Caption { title: place, details: details.join(" · "), measure: lens.measure.name() }
    }
}

/// Where things go, in pixels.
struct Layout {
    cell: usize,
    /// Only every so-manieth token has room for its label.
    label_step: usize,
    left: usize,
    top: usize,
    right: usize,
    bottom: usize,
}

impl Layout {
    fn new(map: &Map) -> Self {
        let (rows, columns) = (map.queries().len(), map.keys().len());
        let cell = (1024 / rows.max(columns).max(1)).clamp(1, ROOMY);
        let longest = |tokens: &[Token]| tokens.iter().map(|t| t.text.width()).max().unwrap_or(0);
        let left = MARGIN + 26 + longest(map.queries()) * LETTER;
        let top = MARGIN + 62 + longest(map.keys()) * LETTER * 7 / 8;
        let (right, bottom) = (left + columns * cell, top + rows * cell);
        Layout { cell, label_step: FONT.div_ceil(cell), left, top, right, bottom }
    }
}

pub(super) fn write(out: &mut dyn Write, map: &Map, caption: &Caption) -> Result<()> {
    let layout = Layout::new(map);
    let rows = 0..map.queries().len();
    let hidden =
        rows.clone().map(|query| map.hidden(query)).sum::<f32>() / rows.len().max(1) as f32;
    let mut details = caption.details.clone();
    if hidden > 0.0 {
        details += &format!(" · hidden tokens take {hidden:.2} of a row on average");
    }
    let width = (layout.right + 120).max(2 * MARGIN + details.width() * 7);
    let height = layout.bottom.max(layout.top + 170) + MARGIN;
    let (title, details) = (escape(&caption.title), escape(&details));
    writeln!(
        out,
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" font-size="{FONT}" fill="#1a1a1a" data-version="{VERSION}">
<title>{title}: {details}</title>
<pattern id="masked" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="5" height="5" fill="#f0f0f0"/><rect width="1" height="5" fill="#c8c8c8"/></pattern>
<rect width="{width}" height="{height}" fill="white"/>
<text x="{MARGIN}" y="{}" font-size="15" font-weight="bold">{title}</text>
<text x="{MARGIN}" y="{}" fill="#555">{details}</text>"##,
        MARGIN + 12,
        MARGIN + 30,
    )?;
    cells(out, map, &layout)?;
    if layout.cell == ROOMY {
        numbers(out, map, &layout)?;
    }
    labels(out, map, &layout)?;
    legend(out, map, &layout, caption.measure)?;
    Ok(writeln!(out, "</svg>")?)
}

/// From 0 to 1 in [`SHADES`] steps.
fn shade(map: &Map, value: f32) -> f32 {
    (value / map.max().max(f32::MIN_POSITIVE) * SHADES).round() / SHADES
}

fn colour(shade: f32) -> String {
    format!("#{:x}", colorous::BLUES.eval_continuous(shade.into()))
}

fn cells(out: &mut dyn Write, map: &Map, layout: &Layout) -> Result<()> {
    let Layout { cell, left, top, .. } = *layout;
    let (width, height) = (layout.right - left, layout.bottom - top);
    writeln!(out, r#"<g transform="translate({left} {top})" shape-rendering="crispEdges">"#)?;
    writeln!(out, r#"<rect width="{width}" height="{height}" fill="{}"/>"#, colour(0.0))?;
    for query in 0..map.queries().len() {
        let shaded = |key| match map.cell(query, key) {
            Cell::Value(value) => Cell::Value(shade(map, value)),
            other => other,
        };
        let row: Vec<_> = (0..map.keys().len()).map(shaded).collect();
        let (mut end, y) = (0, query * cell);
        for run in row.chunk_by(|a, b| a == b) {
            let (x, width) = (end, run.len() * cell);
            end += width;
            let fill = match run[0] {
                Cell::Value(0.0) => continue,
                Cell::Value(shade) => colour(shade),
                Cell::Masked => MASKED.to_owned(),
                Cell::Missing => MISSING.to_owned(),
            };
            writeln!(
                out,
                r#"<rect x="{x}" y="{y}" width="{width}" height="{cell}" fill="{fill}"/>"#
            )?;
        }
    }
    writeln!(out, r##"<rect width="{width}" height="{height}" fill="none" stroke="#888"/></g>"##)?;
    Ok(())
}

/// Prints the values that are large enough to see.
fn numbers(out: &mut dyn Write, map: &Map, layout: &Layout) -> Result<()> {
    writeln!(out, r#"<g font-size="10" text-anchor="middle">"#)?;
    for query in 0..map.queries().len() {
        let values = map.row(query).unwrap_or_default().iter().enumerate();
        for (key, &value) in values.filter(|&(_, &value)| shade(map, value) >= 0.1) {
            let (x, y) = (layout.left + key * ROOMY + ROOMY / 2, layout.top + query * ROOMY + 19);
            let ink = if shade(map, value) > 0.55 { r#" fill="white""# } else { "" };
            writeln!(out, r#"<text x="{x}" y="{y}"{ink}>{}</text>"#, figure(value))?;
        }
    }
    Ok(writeln!(out, "</g>")?)
}

fn labels(out: &mut dyn Write, map: &Map, layout: &Layout) -> Result<()> {
    let Layout { cell, label_step, left, top, right, bottom } = *layout;
    let middle = |index: usize| index * cell + cell / 2 + FONT / 3;
    for (query, token) in map.queries().iter().enumerate().step_by(label_step) {
        let (x, y, text) = (left - 6, top + middle(query), escape(&token.text));
        writeln!(out, r#"<text x="{x}" y="{y}" text-anchor="end">{text}</text>"#)?;
    }
    for (key, token) in map.keys().iter().enumerate().step_by(label_step) {
        let (x, y, text) = (left + middle(key), top - 6, escape(&token.text));
        writeln!(out, r#"<text transform="translate({x} {y}) rotate(-60)">{text}</text>"#)?;
    }
    writeln!(
        out,
        r##"<g fill="#555" font-style="italic" text-anchor="middle"><text x="{}" y="{}">key</text><text transform="translate({} {}) rotate(-90)">query</text></g>"##,
        left.midpoint(right),
        MARGIN + 52,
        MARGIN + 10,
        top.midpoint(bottom),
    )?;
    Ok(())
}

fn legend(out: &mut dyn Write, map: &Map, layout: &Layout, measure: &str) -> Result<()> {
    write!(out, r#"<linearGradient id="scale" x1="0" y1="1" x2="0" y2="0">"#)?;
    for shade in (0..=8).map(|step| step as f32 / 8.0) {
        write!(out, r#"<stop offset="{shade}" stop-color="{}"/>"#, colour(shade))?;
    }
    writeln!(
        out,
        r##"</linearGradient>
<g transform="translate({} {})"><text y="9" fill="#555">{measure}</text>
<rect y="18" width="12" height="104" fill="url(#scale)" stroke="#888"/>
<text x="18" y="26">{}</text><text x="18" y="74">{}</text><text x="18" y="122">0</text>"##,
        layout.right + 20,
        layout.top,
        figure(map.max()),
        figure(map.max() / 2.0),
    )?;
    let rows = || 0..map.queries().len();
    let swatches = [
        rows().any(|query| map.masked(query).contains(&true)).then_some((MASKED, "masked")),
        rows().any(|query| map.row(query).is_none()).then_some((MISSING, "missing")),
    ];
    for (y, (fill, name)) in [136, 156].into_iter().zip(swatches.into_iter().flatten()) {
        write!(out, r##"<rect y="{y}" width="12" height="12" fill="{fill}" stroke="#888"/>"##)?;
        writeln!(out, r#"<text x="18" y="{}">{name}</text>"#, y + 10)?;
    }
    Ok(writeln!(out, "</g>")?)
}

/// About four characters, to fit a cell.
fn figure(value: f32) -> String {
    match value {
        0.01..10.0 => format!("{value:.2}"),
        10.0..1e4 => format!("{value:.0}"),
        _ => format!("{value:.0e}"),
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
