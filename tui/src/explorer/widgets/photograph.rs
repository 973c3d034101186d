//! A picture in half blocks, with two pixels to a cell.

use attnscope_engine::colours::luminance;
use attnscope_engine::picture::{Bitmap, Overlay, Photo};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Hits};
use super::text::figure;
use crate::explorer::theme::{Fill, Theme};

/// Two pixels, one above the other. Without colour they are one shade.
fn cell(theme: &Theme, upper: u32, lower: Option<u32>) -> Fill {
    // Many fonts leave a gap above the upper half block, so it serves only where there is no other.
    match (theme.pixel(upper), lower.and_then(|lower| theme.pixel(lower))) {
        (None, _) => {
            theme.heat(luminance(upper).midpoint(luminance(lower.unwrap_or(upper))).sqrt())
        }
        (fg, None) => Fill { glyph: "▀", style: Style { fg, ..Style::new() } },
        (bg, fg) => Fill { glyph: "▄", style: Style { fg, bg, ..Style::new() } },
    }
}

/// Draws `bitmap` from the corner of the canvas.
pub fn half_blocks(canvas: &mut Canvas, bitmap: &Bitmap) {
    for y in 0..bitmap.height.div_ceil(2).min(canvas.height()) {
        for x in 0..bitmap.width.min(canvas.width()) {
            let lower = (2 * y + 1 < bitmap.height).then(|| bitmap.rgb(x, 2 * y + 1));
            canvas.fill(x, y, 1, cell(canvas.theme, bitmap.rgb(x, 2 * y), lower));
        }
    }
}

/// Where a picture was drawn.
pub struct Drawn {
    area: Rect,
    /// Its width and its height in pixels.
    size: [usize; 2],
}

/// Draws `photo` as large as fits, in the middle, with any values painted over its patches.
pub fn photograph(canvas: &mut Canvas, photo: &Photo, values: Option<(&[f32], Overlay)>) -> Drawn {
    let size @ [width, height] = photo.bitmap.size_within([canvas.width(), 2 * canvas.height()]);
    let (lines, plain) = (height.div_ceil(2), photo.resized(size));
    let (x, y) =
        (canvas.width().saturating_sub(width) / 2, canvas.height().saturating_sub(lines) / 2);
    let painted = values.map(|(values, overlay)| photo.painted(&plain, values, overlay));
    half_blocks(&mut canvas.part(x, y, width, lines), painted.as_ref().unwrap_or(&plain));
    Drawn { area: canvas.rect(x, y, width, lines), size }
}

impl Drawn {
    /// The cells that a patch covers. They are never none, unless the screen is too small.
    fn cells(&self, photo: &Photo, token: usize) -> Option<Rect> {
        let (row, column) = photo.place(token)?;
        let edges = |index: usize, count: usize, pixels: usize, each: usize| {
            let [start, end] =
                [index, index + 1].map(|at| (2 * at * pixels + count * each) / (2 * count * each));
            let start = start.min((pixels - 1) / each);
            (start as u16, (end.max(start + 1) - start) as u16)
        };
        let ((x, width), (y, height)) = (
            edges(column, photo.columns, self.size[0], 1),
            edges(row, photo.rows, self.size[1], 2),
        );
        Some(Rect::new(self.area.x + x, self.area.y + y, width, height).intersection(self.area))
    }

    /// Where each patch's token is.
    pub fn hits(&self, photo: &Photo) -> Hits<usize> {
        let mut hits = Hits::default();
        photo
            .patches()
            .filter_map(|at| Some((self.cells(photo, at)?, at)))
            .for_each(|(area, at)| hits.add(area, at));
        hits
    }

    /// Brackets the block of patches that `tokens` make, and leaves it its colours.
    pub fn mark(&self, canvas: &mut Canvas, photo: &Photo, tokens: &[usize]) {
        let Some(block) = tokens.iter().filter_map(|&at| self.cells(photo, at)).reduce(Rect::union)
        else {
            return;
        };
        let [open, close] = if canvas.theme.is_plain() { ["[", "]"] } else { ["▐", "▌"] };
        let style = canvas.theme.accent();
        // At the picture's edge there may be no room beside the patch.
        let left = block.x.saturating_sub(1).max(canvas.area().x);
        let right = block.right().min(canvas.area().right().saturating_sub(1));
        for y in block.top()..block.bottom() {
            canvas.within(Rect::new(left, y, 1, 1)).text(0, 0, open, style);
            canvas.within(Rect::new(right, y, 1, 1)).text(0, 0, close, style);
        }
    }
}

/// The colours of attention over a picture, from 0 to `most`.
pub fn overlay_legend(theme: &Theme, most: f32) -> Line<'static> {
    let swatch = |step: u8| {
        let rgb = Overlay::Attention.tint(0x808080, f32::from(step) / 9.0);
        let fill = cell(theme, rgb, Some(rgb));
        Span::styled(fill.glyph, fill.style)
    };
    let mut line = Line::from(Span::styled("0 ", theme.muted()));
    line.extend((0..10).map(swatch));
    line.push_span(Span::styled(format!(" {}", figure(most)), theme.muted()));
    line
}
