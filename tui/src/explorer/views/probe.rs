//! Probe: a table of pronoun sentences through every head.

mod findings;
mod panels;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use attnscope_engine::analysis::heads::ranked;
use attnscope_engine::analysis::probe::{self, Outcome, Sheet};
use attnscope_engine::export::{Figure, Shading};
use attnscope_engine::files::own_name;
use attnscope_engine::trace::Measure;
use attnscope_engine::{Engine, Request};
use crossterm::event::KeyCode;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Position;

use self::findings::{Entry, Findings};
use self::panels::Target;
use crate::explorer::command::{Command, stepped};
use crate::explorer::destination::{Destination, Pick};
use crate::explorer::jobs::{Derived, Jobs, Progress};
use crate::explorer::scope::{Same, Scope};
use crate::explorer::tab::Tab;
use crate::explorer::view::View;
use crate::explorer::widgets::{Canvas, Hits, columns, rows, waiting};

/// The least width of the list beside the grid.
const LIST: usize = 30;

/// Everything that a report depends on.
#[derive(Clone, PartialEq)]
struct Setup {
    engine: Same<Engine>,
    /// Each time that a file is named it is read again, since it may have been mended.
    file: Option<Same<PathBuf>>,
    /// The request without its texts.
    base: Request,
    measure: Measure,
}

impl Setup {
    fn run(&self, progress: &Progress) -> Result<Same<Findings>> {
        let sheet = self.file.as_ref().map_or_else(Sheet::builtin, |path| Sheet::open(path))?;
        let report = probe::run(&self.engine, &sheet, &self.base, self.measure, |done| {
            progress.report(done as u64, sheet.rows.len() as u64);
            if progress.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(Findings { sheet: sheet.name, report, by_layer: self.measure == Measure::Rollout }
            .into())
    }
}

/// A table of pronoun sentences through every head.
#[derive(Default)]
pub struct ProbeView {
    file: Option<Same<PathBuf>>,
    findings: Derived<Setup, Result<Same<Findings>>>,
    /// The findings whose best head has been selected.
    announced: Option<Same<Findings>>,
    /// The selected entry, the first in view, and the head whose list they are in.
    entry: usize,
    first_entry: usize,
    listed: (usize, usize),
    hits: Hits<Target>,
}

/// What Probe's keys ask for.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    Entry(isize),
    Rank(isize),
    Open,
    File,
}

impl View for ProbeView {
    type Action = Action;

    const FRAMED: bool = false;

    fn commands(&self, _: &Scope) -> Vec<Command<Action>> {
        let file = Command::letter("O", "table", "Probe your own table of sentences", Action::File);
        if self.current().is_none() {
            return vec![file];
        }
        vec![
            Command::vertical(
                "failure",
                "Select a row that this head gets wrong",
                Action::Entry(-1),
                Action::Entry(1),
            ),
            Command::new("enter", "open", "Open that sentence in the Map")
                .key(KeyCode::Enter, Action::Open),
            Command::horizontal(
                "head",
                "Walk through the heads, from most accurate to least",
                Action::Rank(-1),
                Action::Rank(1),
            ),
            file,
        ]
    }

    fn act(&mut self, action: Action, scope: &mut Scope) {
        let findings = self.current().cloned();
        match (action, findings) {
            (Action::File, _) => {
                let path =
                    self.file.as_ref().map(|path| path.display().to_string()).unwrap_or_default();
                scope
                    .ask("a CSV of sentence, pronoun, referent, distractor; empty for ours", &path);
            }
            (Action::Entry(step), Some(findings)) => {
                self.entry =
                    stepped(self.entry, step, findings.entries(findings.head(scope)).len());
            }
            (Action::Rank(step), Some(findings)) => {
                let order = ranked(&findings.report.accuracy);
                let rank = order
                    .iter()
                    .position(|&(layer, head, _)| (layer, head) == findings.head(scope));
                (scope.layer, scope.head, _) = order[stepped(rank.unwrap_or(0), step, order.len())];
            }
            (Action::Open, Some(findings)) => {
                match findings.entries(findings.head(scope)).get(self.entry) {
                    Some(Entry::Failure(outcome)) => open(scope, outcome),
                    Some(Entry::Skipped(_)) => scope.say("This row did not run, so it has no map."),
                    None => {}
                }
            }
            (_, None) => {}
        }
    }

    fn sync(&mut self, scope: &mut Scope, jobs: &Jobs) {
        let Some(engine) = scope.engine.clone() else { return };
        let setup = Setup {
            engine,
            file: self.file.clone(),
            base: retold(scope, ""),
            measure: scope.lens.measure,
        };
        self.findings.sync(jobs, setup, Setup::run);
        let Some(findings) = self.current().cloned() else { return };
        if self.announced.as_ref() != Some(&findings) {
            scope.kind = scope.trace.primary().kind();
            (scope.layer, scope.head) = findings.report.best();
        }
        if self.announced.as_ref() != Some(&findings) || self.listed != findings.head(scope) {
            (self.entry, self.listed) = (0, findings.head(scope));
        }
        self.announced = Some(findings);
    }

    fn draw(&mut self, scope: &Scope, canvas: &mut Canvas) {
        self.hits = Hits::default();
        let findings = match self.findings.get() {
            Some(Ok(findings)) => findings,
            Some(Err(error)) => {
                return canvas.notice(&attnscope_engine::text::safe_lines(&format!(
                    "{error:#}\n\nPress O to name a file."
                )));
            }
            None => {
                let (done, total) = self.findings.progress();
                return waiting(
                    canvas,
                    &format!("probing every head: {done} of {total} sentences"),
                    (done, total),
                );
            }
        };
        let (head, margin) = (findings.head(scope), canvas.width().saturating_sub(2));
        let entries = findings.entries(head);
        let top = panels::headline(&mut canvas.part(1, 0, margin, 3), findings)
            + usize::from(canvas.height() > 24);
        let [middle, bottom] = rows(canvas.below(top).area(), [Fill(1), Length(2)]);
        let grid = panels::grid_width(findings, canvas.width().saturating_sub(LIST));
        let [grid, list] = columns(middle, [Length(grid as u16), Fill(1)]);
        panels::grid(canvas, grid, findings, head, &mut self.hits);
        panels::list(
            canvas,
            list,
            findings,
            head,
            (self.entry, &mut self.first_entry),
            &mut self.hits,
        );
        if let Some(entry) = entries.get(self.entry) {
            panels::detail(&mut canvas.within(bottom).part(1, 0, margin, 2), *entry, head);
        }
    }

    fn click(&mut self, position: Position, scope: &mut Scope) {
        match self.hits.at(position) {
            Some(Target::Head(layer, head)) => (scope.layer, scope.head) = (layer, head),
            Some(Target::Entry(entry)) if entry == self.entry => self.act(Action::Open, scope),
            Some(Target::Entry(entry)) => self.entry = entry,
            None => {}
        }
    }

    fn answer(&mut self, line: String, scope: &mut Scope) {
        // A file dropped on a terminal arrives in quotes.
        match line.trim().trim_matches(['\'', '"']) {
            "" => self.file = None,
            "-" => scope.say("Standard input is the keyboard here; name a file."),
            path => self.file = Some(PathBuf::from(path).into()),
        }
    }

    fn caption(&self, _: &Scope) -> Option<String> {
        let warning = self.current()?.report.caveat().map_or_else(
            || {
                "That shows where a head looks, not that the model relies on it: x tests that."
                    .into()
            },
            |caveat| format!("Take care: {caveat}. Press m for another."),
        );
        Some(format!(
            "A head is right when the pronoun gives its referent more than the distractor.\n{warning}"
        ))
    }

    fn figure(&self, scope: &Scope) -> Option<Figure> {
        let Findings { sheet, report, .. } = &**self.current()?;
        let mut figure =
            Figure::of_scores(&scope.trace.model, "Pronoun probe", "accuracy", &report.accuracy);
        figure.details.push(format!("{} rows of {}", report.outcomes.len(), own_name(sheet)));
        figure.details.push(format!("nearest mention {:.2}", report.nearest));
        figure.shading = Shading::Around { middle: report.nearest, reach: panels::REACH };
        Some(figure)
    }
}

impl ProbeView {
    fn current(&self) -> Option<&Same<Findings>> {
        self.findings.get()?.as_ref().ok()
    }
}

/// The request in use, on `text` alone.
fn retold(scope: &Scope, text: &str) -> Request {
    Request {
        text: text.into(),
        pair: None,
        target: None,
        reply: Vec::new(),
        ..scope.request().cloned().unwrap_or_default()
    }
}

/// Opens a row in the Map, with its pronoun on the word that misled the head.
fn open(scope: &mut Scope, outcome: &Outcome) {
    let ([pronoun, _, distractor], tokens) = (outcome.row.words(), outcome.tokens);
    let last_word = |phrase: &str| phrase.rsplit(' ').next().unwrap_or_default().to_owned();
    scope.open(Destination {
        tab: Some(Tab::Map),
        kind: Some(scope.trace.primary().kind()),
        query: Some(Pick::near(&last_word(&pronoun), tokens[0])),
        key: Some(Pick::near(&last_word(&distractor), tokens[2])),
        ..Destination::run(retold(scope, &outcome.row.sentence))
    });
}
