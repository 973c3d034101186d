//! Where the parts of a figure go, in pixels.

use unicode_width::UnicodeWidthStr;

use crate::export::figure::{Figure, Shading};
use crate::trace::Token;

pub const MARGIN: usize = 16;
pub const FONT: usize = 12;
/// A generous width for one letter, as no font is known until the figure is drawn.
pub const LETTER: usize = 8;
/// Cells of this size have room for their numbers.
pub const ROOMY: usize = 30;
/// The width and the height of a table's cells.
const TABLE_CELL: (usize, usize) = (72, 24);
pub const LONGEST_BAR: usize = 120;
/// The most that a grid takes along a side, unless its cells are down to one pixel.
const SIDE: usize = 1024;
/// Labels slanted by 60° touch when they are closer than this.
const SLANTED: usize = 14;

pub struct Layout {
    /// A cell's width and height.
    pub cell: (usize, usize),
    /// Only every so-manieth row and column has room for its label.
    pub row_step: usize,
    pub column_step: usize,
    /// The degrees by which the column labels are turned.
    pub turn: usize,
    /// The edges of the grid.
    pub left: usize,
    pub top: usize,
    pub right: usize,
    pub bottom: usize,
    /// How far right the column labels may reach.
    pub reach: usize,
}

impl Layout {
    pub fn new(Figure { map, shading, .. }: &Figure) -> Self {
        let (rows, columns) = (map.queries().len(), map.keys().len());
        let fitting = |count: usize| (SIDE / count.max(1)).clamp(1, ROOMY);
        let cell = match shading {
            Shading::ByColumn => TABLE_CELL,
            Shading::Bars { .. } => (TABLE_CELL.0 + LONGEST_BAR, TABLE_CELL.1),
            _ => (fitting(columns), fitting(rows)),
        };
        let label = longest(map.keys());
        let is_ruler =
            (0..).zip(map.keys()).all(|(at, key)| key.text.parse() == Ok::<usize, _>(at));
        let (turn, column_step) = match cell.0 {
            width if label + 4 <= width || shading.is_table() => (0, 1),
            width if is_ruler => (0, (label + 3 * LETTER).div_ceil(width).next_power_of_two()),
            SLANTED.. => (60, 1),
            width => (90, FONT.div_ceil(width)),
        };
        let left = MARGIN + 26 + longest(map.queries());
        let top = MARGIN + 66 + if turn == 0 { FONT } else { label };
        let (right, bottom) = (left + columns * cell.0, top + rows * cell.1);
        let (row_step, reach) = (FONT.div_ceil(cell.1), right + label / 2);
        Layout { cell, row_step, column_step, turn, left, top, right, bottom, reach }
    }

    /// The middle of a column.
    pub fn x(&self, column: usize) -> usize {
        self.left + column * self.cell.0 + self.cell.0 / 2
    }

    /// The baseline of a text in the middle of a row.
    pub fn y(&self, row: usize) -> usize {
        self.top + row * self.cell.1 + self.cell.1 / 2 + FONT / 3
    }
}

fn longest(tokens: &[Token]) -> usize {
    tokens.iter().map(|token| token.text.width() * LETTER).max().unwrap_or(0)
}

/// About four characters, to fit a cell.
pub fn number(value: f32) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        0.01..10.0 => format!("{value:.2}"),
        10.0..1e4 => format!("{value:.0}"),
        _ => format!("{value:.0e}"),
    }
}
