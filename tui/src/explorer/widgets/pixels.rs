//! Values as half-block pixels, and how several share one.

use std::ops::Range;

use ratatui::style::{Color, Style};

use super::canvas::Canvas;
use super::scale::{Scale, Value};
use crate::explorer::theme::Fill;

/// The part of `count` items that pixel `index` of `pixels` stands for. It is never empty.
pub fn share(index: usize, pixels: usize, count: usize) -> Range<usize> {
    let start = index * count / pixels;
    start..((index + 1) * count / pixels).max(start + 1)
}

/// The one value that stands for a block of cells: the largest.
pub fn pooled(
    rows: Range<usize>,
    columns: Range<usize>,
    value: impl Fn(usize, usize) -> Value,
) -> Value {
    rows.fold(Value::Masked, |loudest, row| {
        columns.clone().fold(loudest, |loudest, column| loudest.louder(value(row, column)))
    })
}

/// Draws a matrix of `rows` by `columns` with two rows a line, which makes its pixels square.
pub fn pixels(
    canvas: &mut Canvas,
    (rows, columns): (usize, usize),
    scale: Scale,
    value: impl Fn(usize, usize) -> Value,
) {
    let theme = canvas.theme;
    let colour = |value| scale.fill(theme, value).style.bg;
    let half = |glyph, fg: Color, bg| Fill { glyph, style: Style { bg, ..Style::new().fg(fg) } };
    for y in 0..rows.div_ceil(2).min(canvas.height()) {
        for x in 0..columns.min(canvas.width()) {
            let upper = value(2 * y, x);
            let lower = if 2 * y + 1 < rows { value(2 * y + 1, x) } else { Value::Masked };
            let both = upper.louder(lower);
            let fill = match (colour(upper), colour(lower)) {
                _ if both == Value::Masked => continue,
                _ if both == Value::Missing => scale.fill(theme, both),
                (Some(upper), Some(lower)) if upper == lower => half(" ", upper, Some(lower)),
                (upper, Some(lower)) => half("▄", lower, upper),
                (Some(upper), None) => half("▀", upper, None),
                // Without colour a blank is a masked pixel, so a small weight needs a mark.
                (None, None) => match scale.fill(theme, both) {
                    Fill { glyph: " ", .. } => Fill { glyph: ".", style: theme.faint() },
                    shade => shade,
                },
            };
            canvas.fill(x, y, 1, fill);
        }
    }
}
