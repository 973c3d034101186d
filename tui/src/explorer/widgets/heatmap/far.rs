//! A heatmap from afar: a pixel for each block of values.

use std::ops::Range;

use super::viewport::window;
use super::{Heatmap, Viewport, WIDEST_CELL, WIDEST_LABEL};
use crate::explorer::widgets::canvas::Canvas;
use crate::explorer::widgets::pixels::{pixels, pooled};
use crate::explorer::widgets::scale::Value;
use crate::explorer::widgets::text::{clip, width};

impl<F: Fn(usize, usize) -> Value> Heatmap<'_, F> {
    pub(super) fn draw_pixels(&self, canvas: &mut Canvas, viewport: &mut Viewport, left: usize) {
        let (theme, (down, across)) = (canvas.theme, viewport.block);
        let (columns, lines) = (canvas.width() - left, canvas.height() - 1);
        viewport.grid = canvas.rect(left, 1, columns, lines);
        viewport.queries =
            window(&viewport.queries, self.query, 2 * lines * down, self.queries.len());
        viewport.keys = window(&viewport.keys, self.key, columns * across, self.keys.len());
        let (queries, keys) = viewport.visible();
        let block = |range: &Range<usize>, i: usize, zoom: usize| {
            range.start + i * zoom..range.end.min(range.start + (i + 1) * zoom)
        };
        let size = (queries.len().div_ceil(down), keys.len().div_ceil(across));
        let wide = if viewport.is_timeline { (columns / size.1).clamp(1, WIDEST_CELL) } else { 1 };
        viewport.cell = (wide, 1);
        pixels(&mut canvas.within(viewport.grid), (size.0, size.1 * wide), self.scale, |y, x| {
            pooled(block(&queries, y, down), block(&keys, x / wide, across), &self.value)
        });

        let row = self.query.filter(|query| queries.contains(query));
        let row = row.map(|query| (query, 1 + (query - queries.start) / (2 * down)));
        for line in (0..size.0.div_ceil(2)).step_by(4) {
            if row.is_none_or(|(_, y)| y != line + 1) {
                let query = queries.start + 2 * line * down;
                let position = if viewport.is_timeline {
                    self.queries[query].clone()
                } else {
                    query.to_string()
                };
                canvas.text(
                    left.saturating_sub(position.len() + 1),
                    line + 1,
                    &position,
                    theme.muted(),
                );
            }
        }
        if let Some((query, y)) = row {
            self.query_label(&mut canvas.part(0, y, left, 1), query);
        }
        if let Some(key) = self.key.filter(|key| keys.contains(key)) {
            let x = left + (key - keys.start) / across * wide + (wide - 1) / 2;
            if viewport.is_timeline {
                self.ruler(canvas, viewport, left);
            } else {
                let label = clip(&self.keys[key], WIDEST_LABEL);
                let fits = x + 2 + width(&label) <= canvas.width();
                let start = if fits { x + 2 } else { x.saturating_sub(width(&label) + 1) };
                canvas.text(start, 0, &label, theme.accent());
                canvas.text(x, 0, "▾", theme.accent());
            }
            if let Some((_, y)) = row {
                canvas.text(x, y, "+", theme.accent());
            }
        }
    }
}
