//! Heads: a thumbnail of every head, in their places or sorted by a score.

mod order;
mod sheet;
mod thumbnail;

use anyhow::Result;
use attnscope_engine::Engine;
use attnscope_engine::analysis::heads::{Behaviours, behaviours};
use attnscope_engine::export::Figure;
use attnscope_engine::trace::Measure;
use crossterm::event::KeyCode;
use order::{Order, Question, Ranked};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Position;
use ratatui::text::{Line, Span};
use sheet::{Sheet, photo};
use thumbnail::{Pixels, Thumbnail};

use super::map::{lens_notes, side_panels};
use crate::explorer::command::{Command, Rank, stepped};
use crate::explorer::jobs::{Derived, Jobs, Progress};
use crate::explorer::scope::{Focus, Same, Scope};
use crate::explorer::tab::Tab;
use crate::explorer::view::View;
use crate::explorer::widgets::{Canvas, Hits, columns, scrolled, waiting};

/// The width of the ranked keys beside the thumbnails, where there is room for them.
const SIDE: usize = 26;

/// A thumbnail of every head.
#[derive(Default)]
pub struct HeadsView {
    order: Order,
    /// Steps of zoom from the size that suits the screen.
    zoom: isize,
    /// Over a picture they are of one query, and else of all.
    thumbnails: Derived<(Focus, Option<usize>), Result<Vec<Thumbnail>>>,
    scores: Derived<(Focus, Order, usize, usize), Result<Vec<Ranked>>>,
    behaviours: Derived<Same<Engine>, Result<Behaviours>>,
    /// The heads as they are laid out, or why they cannot be sorted. `None` while sorting.
    tiles: Option<Result<Vec<Ranked>, String>>,
    /// What the heads were last ranked for. Each new question selects its winner.
    answered: Option<Question>,
    across: usize,
    corner: (usize, usize),
    hits: Hits<(usize, usize)>,
    keys: Hits<usize>,
}

/// What the Heads view's keys ask for.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    Across(isize),
    Down(isize),
    Open,
    Sort,
    Zoom(isize),
}

impl View for HeadsView {
    type Action = Action;

    fn commands(&self, _: &Scope) -> Vec<Command<Action>> {
        vec![
            Command::new("←↓↑→", "head", "Select a head")
                .key(KeyCode::Left, Action::Across(-1))
                .key(KeyCode::Right, Action::Across(1))
                .key(KeyCode::Up, Action::Down(-1))
                .key(KeyCode::Down, Action::Down(1))
                .key(KeyCode::PageUp, Action::Down(-4))
                .key(KeyCode::PageDown, Action::Down(4)),
            Command::new("enter", "open", "Open this head in the Map, as a second click does")
                .key(KeyCode::Enter, Action::Open),
            Command::letter(
                "r",
                "rank",
                "Sort by weight, entropy, previous, duplicate or induction",
                Action::Sort,
            ),
            Command::new("+ -", "zoom", "Larger or smaller thumbnails")
                .char('+', Action::Zoom(1))
                .char('-', Action::Zoom(-1))
                .char('=', Action::Zoom(1))
                .rank(Rank::Spare),
        ]
    }

    fn act(&mut self, action: Action, scope: &mut Scope) {
        match action {
            Action::Across(step) => self.step(0, step, scope),
            Action::Down(step) => self.step(step, 0, scope),
            Action::Open => {
                scope.all_heads = false;
                scope.show(Tab::Map);
            }
            Action::Sort => {
                self.order = self.order.next(scope);
                (self.answered, self.tiles) = (None, None);
            }
            Action::Zoom(step) => self.zoom = (self.zoom + step).clamp(-3, 3),
        }
    }

    fn page(&self) -> Option<&'static str> {
        Order::NAMED.into_iter().find(|(_, order)| *order == self.order).map(|(name, _)| name)
    }

    fn turn_to(&mut self, page: &str) {
        if let Some((_, order)) = Order::NAMED.into_iter().find(|(name, _)| *name == page) {
            (self.order, self.answered, self.tiles) = (order, None, None);
        }
    }

    fn sync(&mut self, scope: &mut Scope, jobs: &Jobs) {
        let all = Focus { layer: 0, head: 0, ..scope.focus() };
        self.thumbnails.sync(jobs, (all.clone(), photo(&all).map(|_| scope.query)), thumbnails);
        let text = |error: &anyhow::Error| format!("{error:#}");
        if self.order.is_behaviour()
            && (!scope.has_text() || scope.lens.measure == Measure::Rollout)
        {
            self.order = Order::Place;
        }
        self.tiles = match (self.order, &scope.engine) {
            (Order::Place, _) => {
                Some(Ok(places(&all).map(|(layer, head)| (layer, head, 0.0)).collect()))
            }
            (order, Some(engine)) if order.is_behaviour() => {
                let compute = scope.request().map(|request| request.compute).unwrap_or_default();
                self.behaviours
                    .sync(jobs, engine.clone(), move |engine, _| behaviours(engine, compute));
                self.behaviours
                    .get()
                    .map(|found| found.as_ref().map(|it| order.rank_behaviour(it)).map_err(text))
            }
            (order, _) => {
                // The selected tokens are those of the first layer that is like the selected one.
                let layer =
                    (0..scope.layer).find(|&layer| scope.attention().shares_tokens_with(layer));
                self.scores.sync(
                    jobs,
                    (
                        Focus { layer: layer.unwrap_or(scope.layer), ..all },
                        order,
                        scope.query,
                        scope.key,
                    ),
                    |(focus, order, query, key), _| order.rank_text(focus, *query, *key),
                );
                // Until the new scores are there, the last ones of the same order stand in.
                let fresh = self.scores.get().map(|scores| scores.as_ref().cloned().map_err(text));
                fresh.or(self.tiles.take())
            }
        };
        let question = self.order.question(scope);
        if let Some(Ok([(layer, head, _), ..])) = self.tiles.as_ref().map(Result::as_deref)
            && (self.order.is_behaviour() || self.scores.get().is_some())
            && question != self.answered
        {
            (scope.layer, scope.head, self.answered) = (*layer, *head, question);
        }
    }

    fn release(&mut self) {
        (self.thumbnails, self.scores) = Default::default();
    }

    fn draw(&mut self, scope: &Scope, canvas: &mut Canvas) {
        let theme = canvas.theme;
        let focus = scope.focus();
        let sheet = |columns: usize| {
            let room = (columns.saturating_sub(4), canvas.height().saturating_sub(2));
            Sheet::new(&focus, self.order != Order::Place, self.zoom, room)
        };
        // The ranked keys are worth a little of the thumbnails' size, but not their legibility.
        let (whole, beside) = (sheet(canvas.width()), sheet(canvas.width().saturating_sub(SIDE)));
        let has_side =
            photo(&focus).is_none() && canvas.width() >= 3 * SIDE && beside.is_as_good_as(&whole);
        let sheet = if has_side { beside } else { whole };
        let [left, right] =
            columns(canvas.area(), [Fill(1), Length(if has_side { SIDE as u16 } else { 0 })]);
        self.keys = side_panels(canvas, right, scope);

        let mut title = Line::from(Span::styled(self.order.title(scope), theme.strong()));
        title.extend(lens_notes(theme, &focus));
        let looker = photo(&focus).map(|_| format!(" · what {} looks at", scope.query_name()));
        title.extend(looker.map(|text| Span::styled(text, theme.muted())));
        let foot = self.scroll(&sheet, &focus);
        let mut canvas = canvas.panel(left, title, Span::styled(foot, theme.muted()));
        (self.hits, self.across) = (Hits::default(), sheet.across);
        let current = self.thumbnails.latest().filter(|made| {
            let fits = made.as_ref().is_ok_and(|made| made.len() == places(&focus).count());
            self.thumbnails.get().is_some() || fits && self.thumbnails.progress().0 == 0
        });
        match (current, &self.tiles) {
            (Some(Err(error)), _) => canvas.notice(&format!("{error:#}")),
            (_, Some(Err(error))) => canvas.notice(error),
            (None, _) => waiting(&mut canvas, "drawing every head", self.thumbnails.progress()),
            (_, None) => waiting(&mut canvas, "scoring every head", (0, 0)),
            (Some(Ok(thumbnails)), Some(Ok(tiles))) => {
                self.hits = sheet.draw(&mut canvas, scope, thumbnails, tiles, self.corner);
            }
        }
    }

    fn click(&mut self, position: Position, scope: &mut Scope) {
        let focus = scope.focus();
        match self.hits.at(position) {
            Some(head) if head == (focus.layer, focus.head) => self.act(Action::Open, scope),
            Some(head) => (scope.layer, scope.head) = head,
            None => scope.key = self.keys.at(position).unwrap_or(scope.key),
        }
    }

    fn figure(&self, scope: &Scope) -> Option<Figure> {
        let tiles = self.tiles.as_ref()?.as_ref().ok().filter(|_| self.order != Order::Place)?;
        let heads = places(&scope.focus()).map(|(_, head)| head + 1).max()?;
        let mut scores = vec![vec![f32::NAN; heads]; scope.attention().layers()];
        for &(layer, head, score) in tiles {
            *scores.get_mut(layer)?.get_mut(head)? = score;
        }
        Some(Figure::of_scores(&scope.trace.model, &self.order.title(scope), "score", &scores))
    }

    fn caption(&self, scope: &Scope) -> Option<String> {
        self.order.caption().filter(|_| scope.unablated.is_none()).map(str::to_owned)
    }
}

impl HeadsView {
    /// Brings the selected head and the rows beside it into view, and says what is in view.
    fn scroll(&mut self, sheet: &Sheet, focus: &Focus) -> String {
        let Some(Ok(tiles)) = &self.tiles else { return String::new() };
        let (index, across, (rows, columns)) =
            (position(tiles, focus), sheet.across, sheet.visible);
        let row = index / across;
        let in_view = |top, row| scrolled(top, row, rows, tiles.len().div_ceil(across));
        let top = [row.saturating_sub(1), row + 1, row].into_iter().fold(self.corner.0, in_view);
        self.corner = (top, scrolled(self.corner.1, index % across, columns, across));
        let shown = (tiles.len() - top * across).min(rows * across) * columns.min(across) / across;
        let part = if shown < tiles.len() {
            format!("{shown} of {} in view · ", tiles.len())
        } else {
            String::new()
        };
        part + "each to its own scale"
    }

    fn step(&self, rows: isize, columns: isize, scope: &mut Scope) {
        let Some(Ok(tiles)) = &self.tiles else { return };
        let index = position(tiles, &scope.focus());
        let across = self.across.max(1);
        let row = stepped(index / across, rows, tiles.len().div_ceil(across));
        let next = stepped(row * across + index % across, columns, tiles.len());
        if let Some(&(layer, head, _)) = tiles.get(next) {
            scope.layer = layer;
            scope.head = if scope.lens.measure == Measure::Rollout { scope.head } else { head };
        }
    }
}

fn position(tiles: &[Ranked], focus: &Focus) -> usize {
    tiles
        .iter()
        .position(|&(layer, head, _)| (layer, head) == (focus.layer, focus.head))
        .unwrap_or(0)
}

/// Every layer and head, in order.
fn places(focus: &Focus) -> impl Iterator<Item = (usize, usize)> + use<> {
    focus.attention().places(focus.lens.measure)
}

fn thumbnails(
    (focus, query): &(Focus, Option<usize>),
    progress: &Progress,
) -> Result<Vec<Thumbnail>> {
    let (started, total) = (std::time::Instant::now(), places(focus).count() as u64);
    let wanted = (1..).zip(places(focus)).take_while(|_| !progress.is_cancelled());
    let thumbnail = |(done, (layer, head))| {
        // Until there is progress to show, the old thumbnails stay: quick work must not flicker.
        if started.elapsed().as_millis() > 200 {
            progress.report(done, total);
        }
        Ok(match photo(focus).zip(*query) {
            Some((photo, query)) => {
                let row = focus.attention().mean_row(
                    [(layer, head)],
                    focus.lens.measure,
                    query..query + 1,
                )?;
                Thumbnail::Patches(row[photo.patches()].into())
            }
            None => Thumbnail::Map(Pixels::new(&focus.attention().map(layer, head, focus.lens)?)),
        })
    };
    wanted.map(thumbnail).collect()
}
