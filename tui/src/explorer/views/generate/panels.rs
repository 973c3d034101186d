//! The text, the triangle, the candidates, the cache and the work.

use anyhow::Result;
use attnscope_engine::export::{Figure, Shading, Shown};
use attnscope_engine::trace::{Cell, Kind, Map, Token, names};
use indicatif::{BinaryBytes, HumanCount};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Position;
use ratatui::text::{Line, Span};

use super::work::Work;
use super::writer::{Draft, Stop};
use crate::explorer::command::stepped;
use crate::explorer::predictions;
use crate::explorer::scope::Focus;
use crate::explorer::widgets::{
    Canvas, Heatmap, Hits, Scale, Sentence, Value, Viewport, Word, columns, percent, pixels,
    pooled, rows,
};

/// A draft, and the map of one of its heads.
pub struct Page {
    pub draft: Draft,
    focus: Focus,
    map: Map,
}

impl Page {
    /// `focus` may be on an encoder that is deeper than its decoder.
    pub fn new(draft: Draft, focus: &Focus) -> Result<Self> {
        let attention = draft.attention();
        let focus = Focus { layer: stepped(focus.layer, 0, attention.layers()), ..focus.clone() };
        let map = attention.map(focus.layer, focus.head, focus.lens)?;
        Ok(Self { draft, focus, map })
    }

    /// The triangle, with the head's cached keys and values beneath it, for export.
    pub fn figure(&self) -> Figure {
        let Focus { layer, head, lens, .. } = self.focus;
        let shown = Shown { kind: Kind::Decoder, layer, head, lens };
        let triangle = Figure::new(&self.draft.trace, shown, self.map.clone().into());
        let tokens = Token::labelled(names(self.draft.attention().keys()));
        let cached = |(name, vectors): Cached| {
            let dimensions = Token::numbered(vectors.first().map_or(0, |vector| vector.len()));
            let cell = |dimension: usize, token: usize| Cell::Value(vectors[token][dimension]);
            Figure {
                title: format!("KV cache: {name}"),
                measure: "value",
                axes: ["dimension", "token"],
                shading: Shading::Signed,
                map: Map::from_cells(dimensions, tokens.clone(), cell).into(),
                ..triangle.clone()
            }
        };
        let beneath = cached_vectors(&self.draft, &self.focus).into_iter().flatten().map(cached);
        Figure { beneath: beneath.collect(), ..triangle }
    }
}

/// A name, and a vector for each token.
type Cached<'a> = (&'static str, Vec<&'a [f32]>);

/// The selected head's key for each token, and its value.
fn cached_vectors<'a>(draft: &'a Draft, focus: &Focus) -> Option<[Cached<'a>; 2]> {
    let head = draft.attention().head(focus.layer, focus.head)?;
    let tokens = || 0..draft.attention().keys().len();
    let keys = tokens().map(|token| head.key(token)).collect();
    Some([("K", keys), ("V", tokens().map(|token| head.value(token)).collect())])
}

/// What was drawn where.
#[derive(Default)]
pub struct Panels {
    hits: Hits<usize>,
    candidates: usize,
}

impl Panels {
    /// How many candidates were on screen.
    pub fn candidates(&self) -> usize {
        self.candidates
    }

    pub fn candidate_at(&self, position: Position) -> Option<usize> {
        self.hits.at(position)
    }

    /// `omission` says what the prompt leaves out of the user's text.
    pub fn draw(&mut self, canvas: &mut Canvas, page: &Page, candidate: usize, omission: &str) {
        let Page { draft, focus, map } = page;
        let text = text(canvas, draft, map);
        let lines =
            text.height(canvas.width().saturating_sub(2)).clamp(1, (canvas.height() / 8).max(1));
        let [top, middle] = rows(canvas.area(), [Length(lines as u16), Fill(1)]);
        text.draw(&mut canvas.part(1, 0, canvas.width().saturating_sub(2), top.height.into()));

        let side = (middle.width / 3).clamp(34, 56).min(middle.width / 2);
        let [left, right] = columns(middle, [Fill(1), Length(side)]);
        let shared = right.height.saturating_sub(5);
        // The cache gets an odd number of lines: K, a gap, and V.
        let choices = shared.saturating_sub((shared.saturating_sub((shared / 2).min(12) + 1)) | 1);
        let [next, cached, saved] = rows(right, [Length(choices), Fill(1), Length(5)]);
        triangle(&mut canvas.within(left), focus, map);
        self.next(&mut canvas.within(next), draft, candidate, omission);
        cache(&mut canvas.within(cached), focus, draft);
        work(&mut canvas.within(saved), draft.work);
    }

    fn next(&mut self, canvas: &mut Canvas, draft: &Draft, candidate: usize, omission: &str) {
        let (theme, area) = (canvas.theme, canvas.area());
        let foot = Span::styled(omission, theme.warning());
        let mut inside = canvas.panel(area, Span::styled("next token", theme.strong()), foot);
        (self.hits, self.candidates) = (Hits::default(), 0);
        match draft.stop {
            Some(Stop::Ended) => {
                inside.notice("The model ended its text. Press ← to go back, or Home to restart.")
            }
            Some(Stop::Full) => {
                inside.notice(&format!("All {} positions are used.", draft.capacity))
            }
            None => {
                self.hits =
                    predictions::candidates(&mut inside, &draft.trace.next, Some(candidate));
                self.candidates = draft.trace.next.len().min(inside.height());
            }
        }
    }
}

fn triangle(canvas: &mut Canvas, focus: &Focus, map: &Map) {
    let (theme, area) = (canvas.theme, canvas.area());
    let (queries, keys) = (map.query_axis().names(), map.key_axis().names());
    let scale = Scale::Heat(map.max());
    let title = Span::styled(format!("{} so far", focus.name()), theme.strong());
    let heatmap = Heatmap {
        queries: &queries,
        keys: &keys,
        value: |query, key| map.cell(query, key).into(),
        scale,
        query: queries.len().checked_sub(1),
        key: None,
    };
    let (mut inside, mut viewport) =
        (canvas.panel(area, title, scale.legend(theme)), Viewport::default());
    // Its growth is the point, so it zooms out where the Map would scroll.
    loop {
        heatmap.draw(&mut inside, &mut viewport);
        let (zoom, (rows, columns)) = (viewport.zoom(), viewport.visible());
        viewport.zoom_out();
        if rows.is_empty()
            || (rows.len(), columns.len()) == (queries.len(), keys.len())
            || viewport.zoom() == zoom
        {
            break;
        }
        inside.clear();
    }
}

/// The text, tinted by its newest token, with what the model wrote underlined.
fn text<'a>(canvas: &Canvas, draft: &Draft, map: &'a Map) -> Sentence<'a> {
    let (theme, last) = (canvas.theme, map.queries().len().saturating_sub(1));
    let prompt = draft.attention().queries().len() - draft.written;
    let words = map.queries().iter().enumerate().map(|(row, token)| {
        let start = map.query_axis().span(row).start;
        let style = if token.special { theme.muted() } else { theme.text() };
        Word {
            text: &token.text,
            spaced: token.space_before
                || row > 0 && map.queries()[row - 1].special != token.special,
            value: map
                .key_axis()
                .index_of(start)
                .map_or(Value::Masked, |key| map.cell(last, key).into()),
            style: if start < prompt { style } else { style.underlined() },
        }
    });
    Sentence {
        words: words.collect(),
        scale: Scale::Heat(1.0),
        selected: last..last + 1,
        focus: last,
    }
}

/// The selected head's keys and values, a column a token, in a frame that they will grow to fill.
fn cache(canvas: &mut Canvas, focus: &Focus, draft: &Draft) {
    let (theme, area, attention) = (canvas.theme, canvas.area(), draft.attention());
    let tokens = attention.keys().len();
    let foot = format!("{tokens} of {} tokens · {}", draft.capacity, BinaryBytes(draft.work.bytes));
    let title = Line::styled("KV cache", theme.strong());
    let mut inside = canvas.panel(area, title, Span::styled(foot, theme.muted()));
    let Some(cached) = cached_vectors(draft, focus) else { return };

    let lines = inside.height() / 2;
    let room = inside.width().saturating_sub(2);
    let share = tokens.div_ceil(room.max(1));
    let (used, slots) = (tokens.div_ceil(share), draft.capacity.div_ceil(share).min(room));
    for (index, (name, vectors)) in cached.into_iter().enumerate() {
        let top = index * (lines + 1);
        inside.text(0, top, name, theme.muted());
        for y in top..top + lines {
            inside.text(2 + used, y, &"·".repeat(slots.saturating_sub(used)), theme.faint());
        }
        let size = vectors.first().map_or(0, |vector| vector.len());
        let most = vectors.iter().copied().flatten().fold(0.0, |most, x| x.abs().max(most));
        pixels(
            &mut inside.part(2, top, room, lines),
            (2 * lines, used),
            Scale::Signed(most),
            |y, x| {
                let first = y * size / (2 * lines);
                let dimensions = first..((y + 1) * size / (2 * lines)).max(first + 1);
                pooled(x * share..tokens.min((x + 1) * share), dimensions, |token, dimension| {
                    Value::Number(vectors[token][dimension])
                })
            },
        );
    }
}

fn work(canvas: &mut Canvas, Work { passes, dots, .. }: Work) {
    let (theme, area) = (canvas.theme, canvas.area());
    let foot = Span::styled(format!("{} fewer tokens run", percent(passes.saved())), theme.good());
    let mut inside = canvas.panel(area, Span::styled("work so far", theme.strong()), foot);
    let cell = (inside.width().saturating_sub(10) / 2).min(16);
    inside.right(
        0,
        Span::styled(format!("{:>cell$}{:>cell$}", "with cache", "without"), theme.muted()),
    );
    for (y, (name, count)) in (1..).zip([("tokens run", passes), ("q·k", dots)]) {
        let [cached, uncached] = [count.cached, count.uncached].map(|count| match count {
            ..10_000_000 => HumanCount(count).to_string(),
            _ => format!("{:.2e}", count as f64),
        });
        inside.text(0, y, name, theme.muted());
        inside.right(y, format!("{cached:>cell$}{uncached:>cell$}"));
    }
}
