//! Map: one head's heatmap, and what the selected token looks at.

use attnscope_engine::trace::{Cell, Map, Signal};
use crossterm::event::KeyCode;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use crate::explorer::command::{Command, Rank};
use crate::explorer::scope::{Focus, Scope};
use crate::explorer::theme::Theme;
use crate::explorer::view::View;
use crate::explorer::widgets::{
    Bar, Canvas, Heatmap, Hits, Scale, Value, Viewport, bars, clip, columns, figure, rows, waiting,
    width,
};
use crate::explorer::{predictions, signal};

/// The side panels' least and greatest width, and the least width of a screen that has them.
const SIDE: (usize, usize) = (23, 44);
const NARROW: usize = 56;

/// One head's heatmap, and what the selected token looks at.
#[derive(Default)]
pub struct MapView {
    viewport: Viewport,
    grid: Rect,
    ranking: Hits<usize>,
}

/// What the Map's keys ask for.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    Query(isize),
    Key(isize),
    Page(isize),
    Strongest,
    ZoomIn,
    ZoomOut,
}

impl View for MapView {
    type Action = Action;

    fn commands(&self, _: &Scope) -> Vec<Command<Action>> {
        let (rows, columns) = self.viewport.visible();
        let is_partial = self.viewport.zoom() > 0 || rows.start > 0 || columns.start > 0;
        vec![
            Command::vertical(
                "token",
                "Select the token that looks (a row)",
                Action::Query(-1),
                Action::Query(1),
            ),
            Command::horizontal(
                "key",
                "Select the token that it looks at (a column)",
                Action::Key(-1),
                Action::Key(1),
            ),
            Command::new("+ -", "zoom", "Zoom in or out; a pixel shows the largest of its cells")
                .char('+', Action::ZoomIn)
                .char('-', Action::ZoomOut)
                .char('=', Action::ZoomIn)
                .rank(if is_partial { Rank::Footer } else { Rank::Help }),
            Command::new(
                "enter",
                "strongest",
                "Select the other word that this token looks at most",
            )
            .key(KeyCode::Enter, Action::Strongest)
            .rank(Rank::Help),
            Command::new(
                "pgup pgdn",
                "page",
                "Move a page along the text; Home and End go to its ends",
            )
            .key(KeyCode::PageUp, Action::Page(-1))
            .key(KeyCode::PageDown, Action::Page(1))
            .key(KeyCode::Home, Action::Page(isize::MIN))
            .key(KeyCode::End, Action::Page(isize::MAX))
            .rank(Rank::Help),
        ]
    }

    fn act(&mut self, action: Action, scope: &mut Scope) {
        match action {
            Action::Query(step) => scope.move_query(step),
            Action::Key(step) => scope.move_key(step),
            Action::Page(pages) => {
                let step =
                    pages.saturating_mul((self.viewport.visible().0.len() / 2).max(1) as isize);
                scope.move_query(step);
                scope.move_key(step);
            }
            Action::Strongest => scope.select_strongest_key(),
            Action::ZoomIn => self.viewport.zoom_in(),
            Action::ZoomOut => self.viewport.zoom_out(),
        }
    }

    fn draw(&mut self, scope: &Scope, canvas: &mut Canvas) {
        (self.grid, self.ranking) = Default::default();
        let Some(shown) = &scope.shown else {
            return waiting(
                canvas,
                &format!("computing the {}", scope.lens.measure.name()),
                (0, 0),
            );
        };
        let map = match &shown.map {
            Ok(map) => map,
            Err(error) => return canvas.notice(&format!("{error:#}")),
        };
        let (queries, keys) = (map.query_axis().names(), map.key_axis().names());
        let heatmap = Heatmap {
            queries: &queries,
            keys: &keys,
            value: |query, key| Value::from(map.cell(query, key)),
            scale: Scale::Heat(map.max()),
            query: map.query_axis().index_of(scope.query),
            key: map.key_axis().index_of(scope.key),
        };
        // The side gives way if that lets each cell have the three columns that a number takes.
        let usual = (canvas.width() / 4).clamp(SIDE.0 + 3, SIDE.1);
        let side = match canvas.width().checked_sub(heatmap.margin() + 3 * keys.len() + 4) {
            _ if canvas.width() < NARROW => 0,
            Some(left) if left >= SIDE.0 => left.min(usual),
            _ => usual,
        };
        let [left, right] = columns(canvas.area(), [Fill(1), Length(side as u16)]);
        let theme = canvas.theme;
        let mut grid = canvas.panel(left, title(theme, scope, &shown.focus), legend(theme, map));
        let signal = shown.focus.trace.signal_under(shown.focus.attention());
        let above = signal.map_or(0, |signal| signal_height(signal, queries.len(), grid.height()));
        self.viewport.is_timeline = signal.is_some();
        heatmap.draw(&mut grid.below(above), &mut self.viewport);
        self.grid = grid.area();
        if let Some(signal) = signal {
            let (x, width) = self.viewport.across();
            let area = Rect { x, width, ..grid.rect(0, 0, usize::MAX, above) };
            signal::draw(&mut grid.within(area), signal, &map.keys()[self.viewport.visible().1]);
            grid.text(0, 0, "in", theme.muted());
        }
        self.draw_extent(&mut canvas.within(left), map, title(theme, scope, &shown.focus).width());
        self.ranking = side_panels(canvas, right, scope);
    }

    fn click(&mut self, position: Position, scope: &mut Scope) {
        let Some(map) = scope.map() else { return };
        let (row, column) =
            if self.grid.contains(position) { self.viewport.at(position) } else { (None, None) };
        // The viewport is of the last draw, and the map may have changed since.
        let query = row
            .filter(|&row| row < map.queries().len())
            .map(|row| map.query_axis().span(row).start);
        let key =
            column.filter(|&at| at < map.keys().len()).map(|at| map.key_axis().span(at).start);
        scope.query = query.unwrap_or(scope.query);
        scope.key = key.or(self.ranking.at(position)).unwrap_or(scope.key);
    }
}

impl MapView {
    /// A Map that shows all of the head at once, for printing.
    pub fn whole() -> Self {
        Self { viewport: Viewport::fixed(), ..Self::default() }
    }

    /// Says in the panel's upper edge how to read the axes, or which part of them is in view.
    fn draw_extent(&self, canvas: &mut Canvas, map: &Map, title: usize) {
        let (rows, columns) = self.viewport.visible();
        let more = |before: bool, after: bool, arrows: [&'static str; 2]| {
            [before, after]
                .into_iter()
                .zip(arrows)
                .filter(|(more, _)| *more)
                .map(|(_, arrow)| arrow)
        };
        let more: String = more(rows.start > 0, rows.end < map.queries().len(), ["↑", "↓"])
            .chain(more(columns.start > 0, columns.end < map.keys().len(), ["←", "→"]))
            .collect();
        let pixel = match self.viewport.block() {
            (0 | 1, 0 | 1) => None,
            (queries, keys) if queries == keys => Some(format!("{keys} tokens")),
            (queries, keys) => Some(format!("{queries} × {keys} cells")),
        };
        let note = match (pixel, more.is_empty()) {
            (None, true) => " query ↓  key → ".to_owned(),
            (None, false) => format!(" more {more} "),
            (Some(pixel), true) => format!(" {pixel} a pixel "),
            (Some(pixel), false) => format!(" {pixel} a pixel, more {more} "),
        };
        if let Some(x) = canvas.width().checked_sub(width(&note) + 2).filter(|&x| x > title + 3) {
            canvas.text(x, 0, &note, canvas.theme.muted());
        }
    }
}

/// The signal gets the lines that the map can spare, with a line for each query or else for two.
fn signal_height(signal: &Signal, queries: usize, lines: usize) -> usize {
    let least = (lines / 5).min(3);
    let spare = |rows: usize| lines.checked_sub(rows + 1).filter(|&spare| spare >= least);
    signal::height(signal, spare(queries).or(spare(queries.div_ceil(2))).unwrap_or(lines / 4))
}

/// Which head, through which lens.
pub(super) fn title(theme: &Theme, scope: &Scope, focus: &Focus) -> Line<'static> {
    let mut line = Line::from(Span::styled(focus.name(), theme.strong()));
    if scope.is_ablated(focus.layer, focus.head) && focus.name().starts_with("head") {
        line.push_span(Span::styled(" off", theme.error()));
    }
    line.extend(lens_notes(theme, focus));
    line
}

/// The measure, and the merging and hiding, as they follow a title.
pub(super) fn lens_notes(theme: &Theme, focus: &Focus) -> impl Iterator<Item = Span<'static>> {
    let lens = focus.lens;
    let notes = [(true, lens.measure.name()), (lens.words, "words"), (lens.hide, "no specials")];
    let muted = theme.muted();
    notes
        .into_iter()
        .filter(|(on, _)| *on)
        .map(move |(_, note)| Span::styled(format!(" · {note}"), muted))
}

fn legend(theme: &Theme, map: &Map) -> Line<'static> {
    let scale = Scale::Heat(map.max());
    let mut line = scale.legend(theme);
    let rows = || 0..map.queries().len();
    let marks = [
        (Value::Masked, " masked", rows().any(|row| map.masked(row).contains(&true))),
        (Value::Missing, " missing", rows().any(|row| map.row(row).is_none())),
    ];
    for (value, name, _) in marks.into_iter().filter(|(.., present)| *present) {
        let mark = scale.fill(theme, value);
        line.extend([
            Span::raw("   "),
            Span::styled(mark.glyph, mark.style),
            Span::styled(name, theme.muted()),
        ]);
    }
    line
}

/// The ranked keys above the model's predictions or outputs. Returns where each key token is.
pub(super) fn side_panels(canvas: &mut Canvas, area: Rect, scope: &Scope) -> Hits<usize> {
    let below = match &scope.trace.signal {
        Some(signal) => Some(signal::outputs_height(signal, area.height)),
        None => Some(predictions::height(scope)).filter(|lines| area.height >= 2 * lines),
    };
    let [upper, lower] = rows(area, [Fill(1), Length(below.unwrap_or(0))]);
    match &scope.trace.signal {
        Some(signal) => signal::outputs(canvas, lower, scope, signal),
        None => predictions::panel(canvas, lower, scope),
    }
    scope.map().map(|map| ranking(canvas, upper, scope, map)).unwrap_or_default()
}

fn ranking(canvas: &mut Canvas, area: Rect, scope: &Scope, map: &Map) -> Hits<usize> {
    let theme = canvas.theme;
    let row = map.query_axis().index_of(scope.query).unwrap_or(0);
    let word = clip(&scope.query_name(), usize::from(area.width).saturating_sub(13)).into_owned();
    let title = vec![Span::styled(word, theme.accent()), Span::styled(" looks at", theme.strong())];
    let hidden =
        if scope.lens.hide { format!("{} hidden", figure(map.hidden(row))) } else { String::new() };
    let mut canvas = canvas.panel(area, title, Span::styled(hidden, theme.warning()));

    let value = |column| match map.cell(row, column) {
        Cell::Value(value) => Some((column, value)),
        Cell::Masked | Cell::Missing => None,
    };
    let mut ranked: Vec<_> = (0..map.keys().len()).filter_map(value).collect();
    if ranked.is_empty() {
        canvas.notice(if map.row(row).is_some() {
            "nothing: every key is masked"
        } else {
            "this row never arrived"
        });
    }
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    // The selected key takes the last line if it would fall below it, so its number always shows.
    let selected = map.key_axis().index_of(scope.key);
    let place = ranked.iter().position(|(column, _)| Some(*column) == selected);
    if let Some(place) = place.filter(|&place| place >= canvas.height()) {
        ranked.swap(place, canvas.height().saturating_sub(1));
    }
    ranked.truncate(canvas.height());
    let names = map.key_axis().names();
    let bar = |&(column, value): &(usize, f32)| Bar {
        selected: Some(column) == selected,
        ..Bar::new(&names[column], value)
    };
    let lines =
        bars(&mut canvas, &ranked.iter().map(bar).collect::<Vec<_>>(), Scale::Heat(map.max()));
    let mut hits = Hits::default();
    hits.merge(lines, |line| map.key_axis().span(ranked[line].0).start);
    hits
}
