//! The labels of a heatmap's rows and columns.

use super::{Heatmap, Viewport, WIDEST_LABEL};
use crate::explorer::widgets::canvas::Canvas;
use crate::explorer::widgets::scale::Value;
use crate::explorer::widgets::text::{clip, width};

impl<F: Fn(usize, usize) -> Value> Heatmap<'_, F> {
    pub(super) fn query_label(&self, canvas: &mut Canvas, query: usize) {
        let theme = canvas.theme;
        let edge = canvas.width().saturating_sub(1);
        let label = clip(&self.queries[query], edge);
        let selected = self.query == Some(query);
        let style = if selected { theme.accent() } else { theme.muted() };
        canvas.text(edge - width(&label), 0, &label, style);
        if selected {
            canvas.text(edge, 0, "▸", style);
        }
    }

    /// Each label is centred on its column, and a rule leads there from a line further away. The
    /// selected one is written whole, over its neighbours.
    pub(super) fn key_labels(
        &self,
        canvas: &mut Canvas,
        viewport: &Viewport,
        left: usize,
        is_above: bool,
    ) {
        let (theme, lines, columns) = (canvas.theme, canvas.height().max(1), canvas.width());
        let (keys, cell) = (&viewport.keys, viewport.cell.0);
        let start = |key: usize, length: usize| {
            let middle = 2 * (left + (key - keys.start) * cell) + cell;
            (middle.saturating_sub(length) / 2).min(columns.saturating_sub(length))
        };
        // Lines are counted towards the grid.
        let y = |line: usize| if is_above { line } else { lines - 1 - line };
        for key in keys.clone() {
            let style = if self.key == Some(key) { theme.accent() } else { theme.faint() };
            for line in key % lines + 1..lines {
                canvas.text(start(key, 1), y(line), "│", style);
            }
        }
        let mut taken = vec![0..0; lines];
        let selected = self.key.filter(|key| keys.contains(key));
        let whole = selected.map(|key| (key, clip(&self.keys[key], 2 * WIDEST_LABEL)));
        for key in keys.clone().filter(|key| self.key != Some(*key)) {
            let line = key % lines;
            let held = whole.as_ref().filter(|(held, _)| held % lines == line);
            let held = held.map_or(0..0, |(key, label)| {
                start(*key, width(label))..start(*key, width(label)) + width(label)
            });
            let is_clear = |&length: &usize| {
                let (x, end) = (start(key, length), start(key, length) + length);
                [&held, &taken[line]].iter().all(|it| it.is_empty() || x > it.end || end < it.start)
            };
            let longest = width(&self.keys[key]).min(lines * cell - 1);
            let label = clip(&self.keys[key], (1..=longest).rfind(is_clear).unwrap_or(0));
            let x = start(key, width(&label));
            taken[line] = x..canvas.text(x, y(line), &label, theme.muted());
        }
        if let Some((key, label)) = whole {
            canvas.text(start(key, width(&label)), y(key % lines), &label, theme.accent());
        }
    }

    /// The selected column's label, and as many of the others as have room, evenly spaced.
    pub(super) fn ruler(&self, canvas: &mut Canvas, viewport: &Viewport, left: usize) {
        let (theme, keys, cell, zoom) =
            (canvas.theme, &viewport.keys, viewport.cell.0, viewport.block.1.max(1));
        let columns = canvas.width();
        let place = |key: usize| {
            let (length, middle) =
                (width(&self.keys[key]), 2 * (left + (key - keys.start) / zoom * cell) + cell);
            let x = (middle.saturating_sub(length) / 2).min(columns.saturating_sub(length));
            x..x + length
        };
        let selected = self.key.filter(|key| keys.contains(key));
        let (held, step) =
            (selected.map_or(0..0, place), (self.margin() + 1).div_ceil(cell) * zoom);
        for key in keys.clone().step_by(step) {
            if place(key).start > held.end || place(key).end < held.start {
                canvas.text(place(key).start, 0, &self.keys[key], theme.muted());
            }
        }
        canvas.text(held.start, 0, selected.map_or("", |key| &self.keys[key]), theme.accent());
    }
}
