//! Numbers and vectors, as they are drawn.

use ratatui::style::Style;

use crate::explorer::theme::{Fill, Theme};
use crate::explorer::widgets::{Canvas, figure};

/// The columns that a number takes in a table, with the space before it.
pub const CELL: usize = 7;

/// A score or an element of a vector, in at most six columns.
pub fn number(value: f32) -> String {
    match value.abs() {
        _ if value == f32::NEG_INFINITY => "-∞".to_owned(),
        ..0.005 => "0.00".to_owned(),
        ..99.995 => format!("{value:.2}"),
        _ => figure(value),
    }
}

/// A difference, which may be tiny and still matter.
pub fn difference(value: f32) -> String {
    if value != 0.0 && value.abs() < 0.001 { format!("{value:.0e}") } else { figure(value) }
}

/// The largest finite magnitude.
pub fn peak(values: &[f32]) -> f32 {
    values.iter().filter(|value| value.is_finite()).fold(0.0, |most, value| value.abs().max(most))
}

/// The Euclidean length.
pub fn length(values: &[f32]) -> f32 {
    values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt() as f32
}

/// The ink of a bar at a signed level. The foot of a ramp would vanish in a thin bar.
pub fn ink(theme: &Theme, level: f32) -> Style {
    Style {
        fg: theme.signed((0.4 + 0.4 * level.abs().min(1.0)).copysign(level)).style.bg,
        ..Style::new()
    }
}

/// A vector to draw, with the magnitude that gets the strongest colour or the tallest bar.
#[derive(Clone, Copy)]
pub struct Vector<'a> {
    pub values: &'a [f32],
    pub most: f32,
}

impl<'a> Vector<'a> {
    /// On its own scale. Real models have a few huge dimensions, which are cut off so that the
    /// rest still shows.
    pub fn alone(values: &'a [f32]) -> Self {
        let typical = length(values) / (values.len() as f32).sqrt();
        Self { values, most: peak(values).min(4.0 * typical) }
    }

    /// The level of slot `index` of `slots`. Of dimensions that share a slot, the largest shows.
    fn level(self, index: usize, slots: usize) -> f32 {
        let start = index * self.values.len() / slots;
        let end = ((index + 1) * self.values.len() / slots).max(start + 1);
        let shared = self.values.get(start..end).unwrap_or_default().iter();
        let loudest = shared.copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0);
        if self.most > 0.0 { (loudest / self.most).clamp(-1.0, 1.0) } else { 0.0 }
    }

    /// Fills the canvas: with colours if it is one line high, and else with bars.
    pub fn draw(self, canvas: &mut Canvas) {
        if canvas.height() < 2 { self.strip(canvas) } else { self.bars(canvas) }
    }

    fn strip(self, canvas: &mut Canvas) {
        let (theme, columns) = (canvas.theme, canvas.width());
        for x in 0..columns {
            let fill = if self.values.len() <= columns || theme.is_plain() {
                theme.signed(self.level(x, columns))
            } else {
                let [left, right] =
                    [0, 1].map(|half| theme.signed(self.level(2 * x + half, 2 * columns)).style.bg);
                Fill { glyph: "▌", style: Style { fg: left, bg: right, ..Style::new() } }
            };
            canvas.fill(x, 0, 1, fill);
        }
    }

    fn bars(self, canvas: &mut Canvas) {
        const RISING: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
        let (columns, half) = (canvas.width(), canvas.height() / 2);
        for x in 0..columns {
            let level = self.level(x, columns);
            let eighths = (level.abs() * (8 * half) as f32).round() as usize;
            let style = ink(canvas.theme, level);
            if eighths == 0 {
                canvas.text(x, half - 1, RISING[1], canvas.theme.faint());
            }
            for line in 0..eighths.div_ceil(8) {
                let part = (eighths - 8 * line).min(8);
                if level > 0.0 {
                    canvas.text(x, half - 1 - line, RISING[part], style);
                } else {
                    // No glyphs hang from the top of a cell, so the rising ones are inverted.
                    canvas.text(x, half + line, RISING[8 - part], style.reversed());
                }
            }
        }
    }
}

/// The most of `room` that gives each of `size` dimensions the same width, or an equal share of it.
pub fn fitted(size: usize, room: usize) -> usize {
    match size {
        0 => 0,
        _ if size <= room => size * (room / size).min(CELL),
        _ => size.div_ceil(size.div_ceil(room.max(1))).min(room),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_fit_their_column() {
        let values = [-0.001, 1.5, -99.994, -99.996, -65504.0, -3e38, f32::NEG_INFINITY];
        assert_eq!(
            values.map(number),
            ["0.00", "1.50", "-99.99", "-100.0", "-65504", "-3e38", "-∞"]
        );
        assert_eq!([0.0, -2.4e-4, 0.25].map(difference), ["0.000", "-2e-4", "0.250"]);
    }

    #[test]
    fn a_shared_slot_shows_its_largest_dimension_with_its_sign() {
        let vector = Vector { values: &[1.0, -4.0, 2.0, 0.0], most: 4.0 };
        assert_eq!([0, 1].map(|slot| vector.level(slot, 2)), [-1.0, 0.5]);
        assert_eq!([0, 1, 2].map(|slot| vector.level(slot, 8)), [0.25, 0.25, -1.0]);
    }
}
