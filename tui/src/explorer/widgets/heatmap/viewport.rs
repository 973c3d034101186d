//! Which part of a heatmap is in view, and how closely.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use crate::explorer::widgets::text::scrolled;

/// The zoom and scroll of a heatmap, and where it was last drawn.
#[derive(Clone, Debug, Default)]
pub struct Viewport {
    /// Tokens a pixel, or 0 for labelled cells. `None` until the user zooms.
    pub(super) chosen: Option<usize>,
    /// The zoom of the last draw, and the one at which everything would have fitted.
    pub(super) zoom: usize,
    pub(super) whole: usize,
    /// The queries and the keys that shared a pixel then. A short axis shrinks less than a long one.
    pub(super) block: (usize, usize),
    /// Whether it cannot scroll, and so must zoom out when cells would not fit.
    pub(super) is_fixed: bool,
    /// Whether the tokens are steps in time. It then opens whole, its pixels widen to fill the
    /// room, and a ruler stands in for the column labels.
    pub is_timeline: bool,
    pub(super) grid: Rect,
    /// The columns and lines of a cell, or the columns of a pixel.
    pub(super) cell: (usize, usize),
    pub(super) queries: Range<usize>,
    pub(super) keys: Range<usize>,
}

impl Viewport {
    /// A viewport that always shows the whole matrix, for printing.
    pub fn fixed() -> Self {
        Self { is_fixed: true, ..Self::default() }
    }

    /// Shows more tokens, until all fit.
    pub fn zoom_out(&mut self) {
        self.zoom = (self.zoom * 2).clamp(1, self.whole.max(1));
        self.chosen = Some(self.zoom);
    }

    /// Shows fewer tokens, until they have labels.
    pub fn zoom_in(&mut self) {
        self.zoom = self.zoom.next_power_of_two() / 2;
        self.chosen = Some(self.zoom);
    }

    /// How many tokens share a pixel's side, or 0 when each has a labelled cell.
    pub fn zoom(&self) -> usize {
        self.zoom
    }

    /// How many queries share a pixel, and how many keys.
    pub fn block(&self) -> (usize, usize) {
        self.block
    }

    /// The rows and the columns that were drawn.
    pub fn visible(&self) -> (Range<usize>, Range<usize>) {
        (self.queries.clone(), self.keys.clone())
    }

    /// The screen's columns that the visible keys take, as the first and how many.
    pub fn across(&self) -> (u16, u16) {
        (self.grid.x, (self.keys.len().div_ceil(self.block.1.max(1)) * self.cell.0) as u16)
    }

    /// The row and the column at a screen position. A label has only one of them.
    pub fn at(&self, position: Position) -> (Option<usize>, Option<usize>) {
        let index = |at: u16, start: u16, range: &Range<usize>, cell: usize, pixels: usize| {
            let offset = usize::from(at.checked_sub(start)?);
            Some(range.start + offset / cell.max(1) * pixels.max(1))
                .filter(|index| range.contains(index))
        };
        (
            index(position.y, self.grid.y, &self.queries, self.cell.1, 2 * self.block.0),
            index(position.x, self.grid.x, &self.keys, self.cell.0, self.block.1),
        )
    }
}

/// The items in view: `visible` of `count`, moved from `old` as little as shows `selected`.
pub fn window(
    old: &Range<usize>,
    selected: Option<usize>,
    visible: usize,
    count: usize,
) -> Range<usize> {
    let first = scrolled(old.start, selected.unwrap_or(old.start), visible, count);
    first..count.min(first + visible)
}
