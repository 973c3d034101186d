//! Compare: two texts through one model, word against word.

mod example;
mod panels;
mod study;
#[cfg(test)]
mod tests;

use attnscope_engine::analysis::compare::Alignment;
use attnscope_engine::export::{Figure, Shading, Shown};
use attnscope_engine::trace::{Kind, Lens, Trace};
use attnscope_engine::{Engine, Request};
use crossterm::event::KeyCode;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Position, Rect};

use self::example::Example;
use self::panels::Target;
use self::study::{Picture, Study, Traces};
use crate::explorer::command::{Command, Rank, stepped};
use crate::explorer::destination::{Destination, Pick};
use crate::explorer::jobs::{Derived, Jobs};
use crate::explorer::scope::{Focus, Same, Scope};
use crate::explorer::view::View;
use crate::explorer::widgets::{Canvas, Hits, Viewport, columns, rows, waiting};

/// The least width of a screen with the side panels, and of one with the words beside the map.
const NARROW: usize = 60;
const WIDE: usize = 140;

/// Two texts through one model, word against word.
#[derive(Default)]
pub struct CompareView {
    second: Derived<(Same<Engine>, Request), anyhow::Result<Same<Trace>>>,
    picture: Derived<(Focus, Same<Trace>), anyhow::Result<Picture>>,
    study: Derived<(Traces, Kind, Lens, usize), anyhow::Result<Study>>,
    /// Stands in for text B until the user has typed one.
    example: Option<Example>,
    /// Whether the selection has been moved, if need be, to a word that both texts have.
    is_placed: bool,
    shows_map: bool,
    viewport: Viewport,
    grid: Rect,
    hits: Hits<Target>,
}

/// What Compare's keys ask for.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    Word(isize),
    Rank(isize),
    MostChanged,
    Edit,
    Swap,
    ToggleMap,
    ZoomIn,
    ZoomOut,
}

impl View for CompareView {
    type Action = Action;

    const FRAMED: bool = false;

    fn commands(&self, _: &Scope) -> Vec<Command<Action>> {
        let edit = Command::letter("b", "text B", "Type the text to compare with", Action::Edit);
        let page = if self.shows_map { "words" } else { "map" };
        vec![
            Command::vertical(
                "word",
                "Select the word that looks",
                Action::Word(-1),
                Action::Word(1),
            ),
            Command::new("enter", "top head", "Open the head in which this word changed most")
                .key(KeyCode::Enter, Action::MostChanged),
            Command::horizontal(
                "head",
                "Walk through the heads, from most changed to least",
                Action::Rank(-1),
                Action::Rank(1),
            ),
            edit,
            Command::letter(
                "M",
                page,
                "Switch between this word's row and the whole difference map",
                Action::ToggleMap,
            ),
            Command::letter("S", "swap", "Swap the two texts", Action::Swap).rank(Rank::Spare),
            Command::new("+ -", "zoom", "Zoom the difference map in or out")
                .char('+', Action::ZoomIn)
                .char('-', Action::ZoomOut)
                .rank(Rank::Help),
        ]
    }

    fn act(&mut self, action: Action, scope: &mut Scope) {
        match action {
            Action::Word(step) => step_word(scope, step),
            Action::Rank(step) => self.step_rank(scope, step),
            Action::MostChanged => self.step_rank(scope, isize::MIN),
            Action::Edit => {
                let line = self.second_text(scope).unwrap_or_default();
                scope.ask("text B: change a word or two", &line);
            }
            Action::Swap => swap(self.second_text(scope), scope),
            Action::ToggleMap => self.shows_map = !self.shows_map,
            Action::ZoomIn => self.viewport.zoom_in(),
            Action::ZoomOut => self.viewport.zoom_out(),
        }
    }

    fn sync(&mut self, scope: &mut Scope, jobs: &Jobs) {
        self.example.take_if(|example| !example.is_for(scope));
        self.example = self.example.take().or_else(|| Example::new(scope));
        let (Some(engine), Some(request), Some(text)) =
            (&scope.engine, scope.request(), self.second_text(scope))
        else {
            return;
        };
        let key = (engine.clone(), Request { text, ..request.clone() });
        if scope.is_large() && self.second.is_stale(&key) {
            self.shrink();
        }
        self.second.sync(jobs, key, |(engine, request), _| engine.run(request).map(Same::from));
        self.is_placed &= self.second.get().is_some();
        let Some(Ok(second)) = self.second.get() else { return };
        if !std::mem::replace(&mut self.is_placed, true) {
            select_shared_word(scope, second);
        }
        self.picture.sync(jobs, (scope.focus(), second.clone()), |(focus, second), _| {
            Picture::new(focus, second)
        });
        let key = ([scope.trace.clone(), second.clone()], scope.kind, scope.lens, scope.query);
        self.study.sync(jobs, key, |(traces, kind, lens, token), _| {
            Study::new(traces, *kind, *lens, *token)
        });
    }

    fn rest(&mut self) {
        self.is_placed = false;
    }

    fn shrink(&mut self) {
        (self.second, self.picture, self.study) = Default::default();
    }

    fn draw(&mut self, scope: &Scope, canvas: &mut Canvas) {
        (self.grid, self.hits) = Default::default();
        match (self.second.get(), self.picture.latest()) {
            (Some(Err(error)), _) => {
                canvas.notice(&format!("Text B: {error:#}\n\nPress b to change it."))
            }
            (Some(_), Some(Err(error))) => canvas.notice(&format!("{error:#}")),
            (Some(_), Some(Ok(_))) => self.draw_panels(scope, canvas),
            _ => waiting(canvas, "running text B", (0, 0)),
        }
    }

    fn click(&mut self, position: Position, scope: &mut Scope) {
        let in_grid = || {
            let alignment = &self.picture.get()?.as_ref().ok()?.alignment;
            let row = self.viewport.at(position).0.filter(|_| self.grid.contains(position));
            let [tokens, _] =
                alignment.query_tokens(row.filter(|&row| row < alignment.queries.len())?);
            Some(Target::Token(tokens?.start))
        };
        match self.hits.at(position).or_else(in_grid) {
            Some(Target::Token(token)) => scope.query = token,
            Some(Target::Head(layer, head)) => (scope.layer, scope.head) = (layer, head),
            Some(Target::SecondText) => self.act(Action::Edit, scope),
            None => {}
        }
    }

    fn answer(&mut self, line: String, scope: &mut Scope) {
        scope.other = Some(line).filter(|line| !line.trim().is_empty());
    }

    fn caption(&self, scope: &Scope) -> Option<String> {
        if let Some(Example { change, .. }) =
            self.example.as_ref().filter(|_| scope.other.is_none())
        {
            return Some(format!(
                "To begin with, text B {change}.\nPress b to type your own, and enter for the \
                 head that notices most."
            ));
        }
        let study = self.study.latest().and_then(|study| study.as_ref().ok());
        Some(match study {
            Some(Study { too_late: true, word, .. }) => format!(
                "This model reads left to right, and the texts differ only after “{word}”, so \
                 the change cannot reach it. Select a later word, or an encoder such as BERT."
            ),
            _ => format!(
                "A head's change is the sum of |B − A| over the words, without special tokens.\n{}",
                scope.lens.measure.caveat()
            ),
        })
    }

    fn figure(&self, scope: &Scope) -> Option<Figure> {
        let picture @ Picture { focus, traces, difference, .. } =
            self.picture.get()?.as_ref().ok()?;
        let shown =
            Shown { kind: focus.kind, layer: focus.layer, head: focus.head, lens: focus.lens };
        let mut figure = Figure::new(&traces[0], shown, difference.clone());
        figure.blank = "no value";
        match picture.alignment.row_of(scope.query).filter(|_| !self.shows_map) {
            Some(row) => {
                figure.name = format!("compare-{}", figure.name);
                figure.title += &format!(": \"{}\" in both texts", difference.queries()[row].text);
                (figure.map, figure.axes) = (picture.table(row).into(), ["key", ""]);
                figure.shading = Shading::Bars { amounts: 2 };
            }
            None => {
                figure.name = format!("difference-{}", figure.name);
                figure.title += ": the second text minus the first";
                figure.shading = Shading::Signed;
            }
        }
        Some(figure)
    }
}

impl CompareView {
    fn second_text(&self, scope: &Scope) -> Option<String> {
        scope.other.clone().or_else(|| Some(self.example.as_ref()?.text.clone()))
    }

    fn step_rank(&self, scope: &mut Scope, step: isize) {
        let Some(Ok(Study { ranking, .. })) = self.study.get() else { return };
        let focus = scope.focus();
        let rank =
            ranking.iter().position(|&(layer, head, _)| (layer, head) == (focus.layer, focus.head));
        if let Some(&(layer, head, _)) =
            ranking.get(stepped(rank.unwrap_or(0), step, ranking.len()))
        {
            (scope.layer, scope.head) = (layer, head);
        }
    }

    fn draw_panels(&mut self, scope: &Scope, canvas: &mut Canvas) {
        let Some(Ok(picture)) = self.picture.latest() else { return };
        let row = picture.alignment.row_of(scope.query);
        let top = panels::sentences(canvas, picture, row, &mut self.hits);
        let side = if canvas.width() < NARROW { 0 } else { (canvas.width() / 3).min(40) };
        let [main, side] = columns(canvas.below(top).area(), [Fill(1), Length(side as u16)]);

        // The map needs every line that it can get, and leaves the predictions to the words.
        let has_guesses = panels::has_predictions(picture) && main.height >= 12;
        let guesses = if has_guesses && (!self.shows_map || main.height >= 26) { 4 } else { 0 };
        let [main, guesses] = rows(main, [Fill(1), Length(guesses)]);
        panels::predictions(canvas, guesses, picture);
        let words = match (self.shows_map, canvas.width() >= WIDE) {
            (true, _) => Length(0),
            (false, true) => Length(main.width * 9 / 20),
            (false, false) => Length(main.width),
        };
        let [words, map] = columns(main, [words, Fill(1)]);
        panels::words(canvas, words, scope, picture, row);
        self.grid = panels::difference(canvas, map, scope, picture, row, &mut self.viewport);

        let Some(Ok(study)) = self.study.latest() else { return };
        let plot = if study.divergence.is_empty() { 0 } else { (side.height * 2 / 5).min(12) };
        let [ranking, plot] = rows(side, [Fill(1), Length(plot)]);
        panels::ranking(canvas, ranking, &picture.focus, study, &mut self.hits);
        panels::divergence(canvas, plot, picture.focus.layer, study);
    }
}

/// A word that text B lacks has nothing to be compared with.
fn select_shared_word(scope: &mut Scope, second: &Trace) {
    let Some(other) = second.attention(scope.kind) else { return };
    let alignment = Alignment::new([scope.attention(), other], scope.lens);
    if alignment.row_of(scope.query).is_some_and(|row| alignment.queries[row][1].is_none()) {
        scope.query = alignment.nearest_shared(scope.query).unwrap_or(scope.query);
    }
}

/// Moves by whole words, whether or not the other views merge them.
fn step_word(scope: &mut Scope, step: isize) {
    let axis = scope.attention().query_axis(Lens { words: true, ..scope.lens });
    if let Some(word) = axis.index_of(scope.query) {
        scope.query = axis.span(stepped(word, step, axis.labels().len())).start;
    }
}

fn swap(second: Option<String>, scope: &mut Scope) {
    let (Some(first), Some(text)) = (scope.request(), second) else { return };
    let destination = Destination {
        other: Some(first.text.clone()),
        query: Some(Pick::near(scope.query_text(), scope.query)),
        ..Destination::run(Request { text, ..first.clone() })
    };
    scope.open(destination);
}
