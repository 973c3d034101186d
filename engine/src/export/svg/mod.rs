//! One map as a figure for a paper: white ground, few hues, real text.

mod heading;
mod layout;
mod palette;
mod photo;
mod sheet;
#[cfg(test)]
mod tests;
mod text;

use std::io::Write;

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use self::heading::heading;
use self::layout::{FONT, LETTER, LONGEST_BAR, Layout, MARGIN, ROOMY, number};
use self::palette::Palette;
pub use self::sheet::sheet;
use super::figure::{Figure, Shading};
use super::markup::escape;
use crate::colours::is_bright;
use crate::trace::Cell;

const MASKED: &str = "url(#masked)";
const MISSING: &str = "#8f8f9c";
/// The heights of the legend's colour bar, with its heading, and of each swatch beneath it.
const BAR: usize = 136;
const SWATCH: usize = 20;

pub(super) fn write(out: &mut dyn Write, figure: &Figure) -> Result<()> {
    if let Shading::Text { most } = figure.shading {
        return text::write(out, figure, most);
    }
    if figure.beneath.is_empty() {
        return panel(out, figure, 0).map(drop);
    }
    let (mut panels, [mut width, mut height]) = (Vec::new(), [0, 0]);
    for (index, figure) in [figure].into_iter().chain(&figure.beneath).enumerate() {
        writeln!(panels, r#"<g transform="translate(0 {height})">"#)?;
        let size = panel(&mut panels, figure, index)?;
        writeln!(panels, "</g>")?;
        (width, height) = (width.max(size[0]), height + size[1]);
    }
    heading(out, [width, height], &figure.title, &figure.details.join(" · "))?;
    out.write_all(&panels)?;
    Ok(writeln!(out, "</svg>")?)
}

/// Draws one figure, which is number `index` in its file, and returns its width and its height.
fn panel(out: &mut dyn Write, figure: &Figure, index: usize) -> Result<[usize; 2]> {
    if let Shading::Photo(photo, overlay) = &figure.shading {
        return photo::write(out, figure, photo, *overlay);
    }
    let (layout, palette) = (Layout::new(figure), Palette::new(figure));
    let (mut details, hidden) = (figure.details.join(" · "), figure.hidden());
    if hidden > 0.0 {
        details += &format!(" · hidden tokens take {hidden:.2} of a row on average");
    }
    let legend = Legend::new(figure, &layout, &palette);
    let titles = 2 * MARGIN + (details.width() * 7).max(figure.title.width() * 9);
    let width = (legend.left + 110).max(layout.reach + MARGIN).max(titles);
    let height = layout.bottom.max(layout.top + legend.height()) + MARGIN;
    heading(out, [width, height], &figure.title, &details)?;
    match figure.shading {
        Shading::Bars { .. } => bars(out, figure, &layout, &palette)?,
        _ => cells(out, figure, &layout, &palette)?,
    }
    if layout.cell == (ROOMY, ROOMY) || figure.shading.is_table() {
        numbers(out, figure, &layout, &palette)?;
    }
    labels(out, figure, &layout)?;
    legend.write(out, figure, &palette, index)?;
    writeln!(out, "</svg>")?;
    Ok([width, height])
}

/// Each bar starts after its number.
fn bars(out: &mut dyn Write, figure: &Figure, layout: &Layout, palette: &Palette) -> Result<()> {
    for row in 0..figure.map.queries().len() {
        for column in 0..figure.map.keys().len() {
            let Cell::Value(value) = figure.map.cell(row, column) else { continue };
            let shade = palette.shade(row, column, value);
            let fill = palette.colour(column, shade.abs().clamp(0.3, 0.85).copysign(shade));
            let width = palette.share(row, column, value).abs() * LONGEST_BAR as f32;
            let x = layout.left + (column + 1) * layout.cell.0 - LONGEST_BAR;
            let y = layout.y(row) - FONT + 1;
            writeln!(
                out,
                r#"<rect class="bar" x="{x}" y="{y}" width="{width:.1}" height="14" fill="{fill}"/>"#
            )?;
        }
    }
    Ok(())
}

fn cells(out: &mut dyn Write, figure: &Figure, layout: &Layout, palette: &Palette) -> Result<()> {
    let (map, &Layout { cell, left, top, .. }) = (&figure.map, layout);
    let (width, height) = (layout.right - left, layout.bottom - top);
    writeln!(out, r#"<g transform="translate({left} {top})" shape-rendering="crispEdges">"#)?;
    writeln!(
        out,
        r#"<rect width="{width}" height="{height}" fill="{}"/>"#,
        palette.colour(0, 0.0)
    )?;
    for query in 0..map.queries().len() {
        let shaded = |key| match map.cell(query, key) {
            Cell::Value(value) => Cell::Value(palette.shade(query, key, value)),
            other => other,
        };
        let row: Vec<_> = (0..map.keys().len()).map(shaded).collect();
        let (mut end, y, height) = (0, query * cell.1, cell.1);
        for run in row.chunk_by(|a, b| a == b) {
            let (x, width) = (end, run.len() * cell.0);
            end += width;
            let fill = match run[0] {
                Cell::Value(0.0) => continue,
                Cell::Value(shade) => palette.colour(0, shade),
                Cell::Masked => MASKED.to_owned(),
                Cell::Missing => MISSING.to_owned(),
            };
            writeln!(
                out,
                r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{fill}"/>"#
            )?;
        }
    }
    // A gap parts what is on different scales.
    let gaps: Vec<_> = match figure.shading {
        Shading::ByRow(_) => {
            (1..map.queries().len()).map(|row| format!("M0 {}h{width}", row * cell.1)).collect()
        }
        Shading::ByColumn => {
            (1..map.keys().len()).map(|at| format!("M{} 0v{height}", at * cell.0)).collect()
        }
        _ => Vec::new(),
    };
    if !gaps.is_empty() {
        writeln!(out, r#"<path d="{}" stroke="white" stroke-width="4"/>"#, gaps.concat())?;
    }
    writeln!(out, r##"<rect width="{width}" height="{height}" fill="none" stroke="#888"/></g>"##)?;
    Ok(())
}

/// Prints all of a table's values, and those of a map that are large enough to see.
fn numbers(out: &mut dyn Write, figure: &Figure, layout: &Layout, palette: &Palette) -> Result<()> {
    let (map, is_table) = (&figure.map, figure.shading.is_table());
    let has_bars = matches!(figure.shading, Shading::Bars { .. });
    let (size, anchor, right) = match is_table {
        true => (FONT, "end", LETTER + usize::from(has_bars) * LONGEST_BAR),
        false => (10, "middle", layout.cell.0 / 2),
    };
    writeln!(out, r#"<g font-size="{size}" text-anchor="{anchor}">"#)?;
    for query in 0..map.queries().len() {
        for key in 0..map.keys().len() {
            let Cell::Value(value) = map.cell(query, key) else { continue };
            let fill = palette.rgb(key, palette.shade(query, key, value));
            let text = match value.abs() {
                _ if value == f32::NEG_INFINITY => "−∞".to_owned(),
                ..1e3 if is_table => format!("{value:.3}").replace('-', "−"),
                _ if is_table => format!("{value:.2e}").replace('-', "−"),
                _ if palette.share(query, key, value).abs() >= 0.1 => number(value),
                _ if matches!(figure.shading, Shading::Around { .. }) => number(value),
                _ => continue,
            };
            let (x, y) = (layout.left + (key + 1) * layout.cell.0 - right, layout.y(query));
            let ink = if has_bars || is_bright(fill) { "" } else { r#" fill="white""# };
            writeln!(out, r#"<text x="{x}" y="{y}"{ink}>{text}</text>"#)?;
        }
    }
    Ok(writeln!(out, "</g>")?)
}

fn labels(out: &mut dyn Write, figure: &Figure, layout: &Layout) -> Result<()> {
    let Figure { map, axes: [down, across], .. } = figure;
    let Layout { row_step, column_step, turn, left, top, right, bottom, .. } = *layout;
    for (query, token) in map.queries().iter().enumerate().step_by(row_step) {
        let (x, y, text) = (left - 6, layout.y(query), escape(&token.text));
        writeln!(out, r#"<text x="{x}" y="{y}" text-anchor="end">{text}</text>"#)?;
        if let Some(words) = &figure.words {
            let (x, text) = (right + 12, escape(&words.rows[query]));
            writeln!(out, r#"<text x="{x}" y="{y}">{text}</text>"#)?;
        }
        if let Shading::ByRow(limits) = &figure.shading {
            let (x, limit) = (right + 8, number(limits[query]));
            writeln!(out, r##"<text x="{x}" y="{y}" fill="#555">±{limit}</text>"##)?;
        }
    }
    if let Some(words) = &figure.words {
        writeln!(out, r#"<text x="{}" y="{}">{}</text>"#, right + 12, top - 6, words.heading)?;
    }
    for (key, token) in map.keys().iter().enumerate().step_by(column_step) {
        let (x, y, text) = (layout.x(key), top - 6, escape(&token.text));
        if turn == 0 {
            writeln!(out, r#"<text x="{x}" y="{y}" text-anchor="middle">{text}</text>"#)?;
        } else {
            let x = x + FONT / 3;
            writeln!(out, r#"<text transform="translate({x} {y}) rotate(-{turn})">{text}</text>"#)?;
        }
    }
    writeln!(
        out,
        r##"<g fill="#555" font-style="italic" text-anchor="middle"><text x="{}" y="{}">{across}</text><text transform="translate({} {}) rotate(-90)">{down}</text></g>"##,
        left.midpoint(right),
        MARGIN + 54,
        MARGIN + 10,
        top.midpoint(bottom),
    )?;
    Ok(())
}

/// What the colours mean.
struct Legend {
    left: usize,
    top: usize,
    /// The shade at the foot of the colour bar, if all values are on one scale.
    lowest: Option<f32>,
    /// Fills and their names.
    swatches: Vec<(String, &'static str)>,
}

impl Legend {
    fn new(figure: &Figure, layout: &Layout, palette: &Palette) -> Self {
        let (gap, lowest) = match figure.shading {
            Shading::Amounts | Shading::Text { .. } => (20, Some(0.0)),
            Shading::Signed | Shading::Around { .. } => (20, Some(-1.0)),
            Shading::ByRow(_) => (70, None),
            Shading::ByColumn | Shading::Bars { .. } | Shading::Photo(..) => (20, None),
        };
        let (map, rows) = (&figure.map, || 0..figure.map.queries().len());
        let has_bars = matches!(figure.shading, Shading::Bars { .. });
        let swatches = [
            (lowest.is_none(), palette.colour(usize::MAX, 0.5), "positive"),
            (lowest.is_none(), palette.colour(usize::MAX, -0.5), "negative"),
            (
                !has_bars && rows().any(|row| map.masked(row).contains(&true)),
                MASKED.to_owned(),
                figure.blank,
            ),
            (rows().any(|row| map.row(row).is_none()), MISSING.to_owned(), "missing"),
        ];
        let needed = swatches.into_iter().filter(|(is_needed, ..)| *is_needed);
        let swatches = needed.map(|(_, fill, name)| (fill, name)).collect();
        let words = figure.words.iter().flat_map(|words| &words.rows);
        let gap = gap + words.map(|row| row.width() * 7).max().unwrap_or(0);
        Self { left: layout.right + gap, top: layout.top, lowest, swatches }
    }

    fn height(&self) -> usize {
        self.lowest.map_or(0, |_| BAR) + self.swatches.len() * SWATCH
    }

    fn write(
        &self,
        out: &mut dyn Write,
        figure: &Figure,
        palette: &Palette,
        index: usize,
    ) -> Result<()> {
        writeln!(out, r#"<g transform="translate({} {})">"#, self.left, self.top)?;
        if let Some(lowest) = self.lowest {
            let shade_at = |height: f32| lowest + (1.0 - lowest) * height;
            write!(out, r#"<linearGradient id="scale{index}" x1="0" y1="1" x2="0" y2="0">"#)?;
            for height in (0..=16).map(|step| step as f32 / 16.0) {
                let colour = palette.colour(0, shade_at(height));
                write!(out, r#"<stop offset="{height}" stop-color="{colour}"/>"#)?;
            }
            let [most, middle, least] =
                [1.0, 0.5, 0.0].map(|height| number(palette.value(shade_at(height))));
            writeln!(
                out,
                r##"</linearGradient>
<text y="9" fill="#555">{}</text>
<rect y="18" width="12" height="104" fill="url(#scale{index})" stroke="#888"/>
<text x="18" y="26">{most}</text><text x="18" y="74">{middle}</text><text x="18" y="122">{least}</text>"##,
                figure.measure,
            )?;
        }
        for (y, (fill, name)) in
            (self.lowest.map_or(0, |_| BAR)..).step_by(SWATCH).zip(&self.swatches)
        {
            write!(out, r##"<rect y="{y}" width="12" height="12" fill="{fill}" stroke="#888"/>"##)?;
            writeln!(out, r#"<text x="18" y="{}">{name}</text>"#, y + 10)?;
        }
        Ok(writeln!(out, "</g>")?)
    }
}
