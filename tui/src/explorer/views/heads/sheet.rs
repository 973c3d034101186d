//! How large thumbnails are, and where each goes.

use attnscope_engine::picture::{Overlay, Photo};
use attnscope_engine::trace::Measure;
use ratatui::style::Style;

use super::order::Ranked;
use super::thumbnail::{DETAIL, Thumbnail};
use crate::explorer::scope::{Focus, Scope};
use crate::explorer::widgets::{Canvas, Hits, figure, half_blocks};

/// The fewest pixels a side that still show a pattern, and the fewest that show it well.
const LEAST: usize = 4;
const LEGIBLE: usize = 8;
/// The columns of a head's name, `11.11`, and of its score, `0.225`.
const LABEL: usize = 5;
const SCORE: usize = 5;
/// Where heads are not in a grid: the fewest pixels across, and how many heads should be in view.
const LISTED: usize = 11;
const IN_VIEW: usize = 12;

pub(super) struct Sheet {
    /// A thumbnail's rows and columns of pixels.
    size: (usize, usize),
    /// The lines and columns from one thumbnail to the next.
    pitch: (usize, usize),
    /// Whether labels have a rank and a score: `#1 6.10 0.225`.
    is_scored: bool,
    count: usize,
    /// The thumbnails in a row of the sheet.
    pub across: usize,
    /// The rows and columns of thumbnails that fit on the screen.
    pub visible: (usize, usize),
}

/// The fewest pixels across a picture in which its parts can be made out.
const PICTURED: usize = 14;

/// The picture that every head is shown on, if the keys of all layers are its patches.
pub(super) fn photo(focus: &Focus) -> Option<&Photo> {
    let attention = focus.attention();
    let is_everywhere = (0..attention.layers()).all(|layer| attention.shares_tokens_with(layer));
    focus.trace.photo_under(attention).filter(|_| is_everywhere).map(|photo| &**photo)
}

/// The most pixels up to `room` for `tokens`. Enlarging by a whole factor keeps the pixels even.
fn side(tokens: usize, room: usize) -> usize {
    let (tokens, room) = (tokens.max(1), room.clamp(LEAST, DETAIL));
    if tokens <= room { room / tokens * tokens } else { room }
}

impl Sheet {
    /// The largest thumbnails that show a whole layer in `columns`, and all layers in `lines` if
    /// they stay legible.
    pub fn new(
        focus: &Focus,
        is_scored: bool,
        zoom: isize,
        (columns, lines): (usize, usize),
    ) -> Self {
        let attention = focus.trace.attention_at(focus.kind, 0);
        let heads = attention.heads_under(focus.lens.measure);
        let queries = attention.query_axis(focus.lens).labels().len();
        let keys = attention.key_axis(focus.lens).labels().len();
        let is_grid = !is_scored && heads > 1 && attention.layers() > 1 && attention.is_even();
        let is_grid = is_grid && (photo(focus).is_none() || (columns + 1) / heads > PICTURED);
        let count = attention.places(focus.lens.measure).count();
        let last = format!(
            "#{count} {}.{} ",
            attention.layers().saturating_sub(1),
            heads.saturating_sub(1)
        );
        let label = if is_scored { last.len() + SCORE } else { LABEL };
        let (wide, high) = if is_grid {
            let wide = ((columns + 1) / heads).saturating_sub(1);
            let high = 2 * (lines / attention.layers()).saturating_sub(1);
            if high >= LEGIBLE {
                (wide.min(2 * high), high.min(2 * wide))
            } else {
                (wide.min(2 * LEGIBLE), wide.min(2 * LEGIBLE).next_multiple_of(2))
            }
        } else {
            let holds = |side: &usize| {
                let across = (columns + 2) / (label.max(*side) + 2);
                across * (lines / (side.div_ceil(2) + 1)) >= count.min(IN_VIEW)
            };
            let side = (LISTED..=DETAIL).rfind(holds).unwrap_or(LISTED);
            (side, side.min(if side == LISTED { LEGIBLE } else { side }))
        };
        let zoomed = |room: usize| (room as f32 * 1.5_f32.powi(zoom as i32)).round() as usize;
        let tallest = 2 * lines.saturating_sub(1);
        let size = match photo(focus) {
            Some(photo) => {
                let wide = if is_grid { (columns + 1) / heads - 1 } else { wide.max(PICTURED) };
                // A little less width is worth it, if a row more then fits.
                let wide = wide.min(DETAIL);
                let even = 2 * (lines / lines.div_ceil(wide / 2 + 1).max(1)).saturating_sub(1);
                let wide = if 4 * even >= 3 * wide { even.min(wide) } else { wide };
                let [width, height] = photo.bitmap.size_within([zoomed(wide) & !1, tallest]);
                (height, width)
            }
            None => (side(queries, zoomed(high).min(tallest) & !1), side(keys, zoomed(wide))),
        };
        let width = size.1.max(label);
        let gap =
            if is_grid { ((columns + 1) / heads).saturating_sub(width).clamp(1, 3) } else { 2 };
        let pitch = (size.0.div_ceil(2) + 1, width + gap);
        let visible = ((lines / pitch.0).max(1), ((columns + gap) / pitch.1).max(1));
        let across = if is_grid { heads } else { visible.1 };
        Self { size, pitch, is_scored, count, across, visible }
    }

    /// Whether nothing much is lost by using this sheet in place of a roomier one.
    pub fn is_as_good_as(&self, roomier: &Self) -> bool {
        let winners =
            |sheet: &Self| (sheet.visible.0 * sheet.visible.1).min(self.count).min(IN_VIEW);
        self.visible.1 >= self.across
            && self.size.1 >= roomier.size.1.min(LEGIBLE + 2)
            && (!self.is_scored || winners(self) >= winners(roomier))
    }

    /// Draws `tiles` from the row and column `corner` on, and returns where each head is.
    pub fn draw(
        &self,
        canvas: &mut Canvas,
        scope: &Scope,
        thumbnails: &[Thumbnail],
        tiles: &[Ranked],
        corner: (usize, usize),
    ) -> Hits<(usize, usize)> {
        let (theme, focus) = (canvas.theme, scope.focus());
        let places = Vec::from_iter(scope.attention().places(scope.lens.measure));
        let under = photo(&focus).map(|photo| (photo, photo.resized([self.size.1, self.size.0])));
        let mut hits = Hits::default();
        // A last row is drawn if some of its thumbnails show. Their being cut off says that more follow.
        let rows = canvas.height().saturating_sub(1).div_ceil(self.pitch.0);
        for (row, tiles) in tiles.chunks(self.across).skip(corner.0).take(rows).enumerate() {
            for (column, &(layer, head, score)) in tiles.iter().skip(corner.1).enumerate() {
                let mut tile = canvas.part(
                    column * self.pitch.1,
                    row * self.pitch.0,
                    self.pitch.1,
                    self.pitch.0,
                );
                let is_rollout = scope.lens.measure == Measure::Rollout;
                let is_off = !is_rollout && scope.is_ablated(layer, head);
                let style = match is_off {
                    true => theme.error(),
                    false => theme.muted(),
                };
                let is_selected = (layer, head) == (focus.layer, focus.head);
                let marked =
                    |style: Style| if is_selected { style.patch(theme.selected()) } else { style };
                let name =
                    if is_rollout { format!("0-{layer}") } else { format!("{layer}.{head}") };
                if self.is_scored {
                    let rank = (corner.0 + row) * self.across + corner.1 + column + 1;
                    let x = tile.text(0, 0, &format!("#{rank} "), marked(theme.strong()));
                    let width = self.size.1.saturating_sub(x + SCORE + 1);
                    tile.text(x, 0, &format!("{name:<width$} {}", figure(score)), marked(style));
                } else {
                    tile.text(0, 0, &format!("{name:<0$}", self.size.1), marked(style));
                }
                let thumbnail =
                    places.binary_search(&(layer, head)).ok().and_then(|at| thumbnails.get(at));
                match (thumbnail, &under) {
                    (Some(Thumbnail::Map(pixels)), _) => pixels.draw(&mut tile.below(1), self.size),
                    (Some(Thumbnail::Patches(row)), Some((photo, plain)))
                        if row.len() == photo.patches().len() =>
                    {
                        half_blocks(
                            &mut tile.below(1),
                            &photo.painted(plain, row, Overlay::Attention),
                        );
                    }
                    _ => {}
                }
                if is_off {
                    tile.text(
                        self.size.1.saturating_sub(3) / 2,
                        self.pitch.0 / 2,
                        "off",
                        theme.error(),
                    );
                }
                hits.add(tile.area(), (layer, head));
            }
        }
        hits
    }
}
