//! The Steps view: one token's way through one layer, in real numbers.

mod action;
mod arithmetic;
mod block;
mod controls;
mod figure;
mod ledger;
mod order;
mod page;
mod step;
mod table;
#[cfg(test)]
mod tests;
mod vector;
pub mod worked;

use anyhow::Result;
use attnscope_engine::Request;
use attnscope_engine::export::Figure;
use attnscope_engine::trace::{Kind, Trace, WhatIf};
use crossterm::event::KeyCode;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Position;

use self::action::Action;
use self::arithmetic::{Arithmetic, Question};
use self::block::Layer;
use self::order::Reversal;
use self::page::Page;
use self::step::Step;
use crate::explorer::command::{Command, Rank};
use crate::explorer::destination::Destination;
use crate::explorer::jobs::{Derived, Jobs};
use crate::explorer::scope::{Same, Scope};
use crate::explorer::view::View;
use crate::explorer::widgets::{Canvas, Hits, columns, rows, waiting};

const PAGE: isize = 10;
/// The page on which a beginner first meets Q, K and V.
pub const BARE: &str = "qkv alone";

/// The Steps view.
#[derive(Default)]
pub struct StepsView {
    step: Step,
    what_if: WhatIf,
    /// Whether Q, K and V are shown without the norms and the turns around them.
    is_bare: bool,
    arithmetic: Derived<Question, Result<Arithmetic>>,
    layer: Derived<(Same<Trace>, Kind, usize), Result<Layer>>,
    reversal: Derived<Same<Trace>, Result<Option<Reversal>>>,
    first_key: usize,
    hits: Hits<Action>,
}

impl View for StepsView {
    type Action = Action;

    fn commands(&self, scope: &Scope) -> Vec<Command<Action>> {
        use Action::*;
        let toggle =
            |key, name, help, action| Command::letter(key, name, help, action).rank(Rank::Help);
        let mut commands = vec![
            Command::horizontal("step", "the step before or after this one", Walk(-1), Walk(1)),
            Command::vertical("key", "the key whose numbers are worked out", Key(-1), Key(1)),
            Command::new("p n", "token", "the previous or next token")
                .char('p', Query(-1))
                .char('n', Query(1)),
            Command::new("pgup pgdn", "page", "ten keys up or down")
                .key(KeyCode::PageUp, Key(-PAGE))
                .key(KeyCode::PageDown, Key(PAGE))
                .rank(Rank::Help),
            toggle("d", "no ÷√d", "what this head would do without the scaling", Scale),
            toggle("U", "no mask", "what this head would do without the mask", Mask),
            toggle("F", "f16", "what this head would do in f16", Half),
            toggle("B", "int8", "what this head would do in int8", Bytes),
        ];
        if scope.engine.is_some() {
            commands.push(toggle(
                "z",
                "no positions",
                "run the whole model without positions",
                Positions,
            ));
        }
        commands
    }

    fn act(&mut self, action: Action, scope: &mut Scope) {
        match action {
            Action::Walk(by) => self.step = self.step.moved(by, Step::all(scope)),
            Action::Open(step) => self.step = step,
            Action::Query(by) => scope.move_query(by),
            Action::Key(by) => scope.move_key(by),
            Action::Select(key) => scope.key = key,
            Action::Scale => self.toggle(|what_if| &mut what_if.no_scale),
            Action::Mask => self.toggle(|what_if| &mut what_if.no_mask),
            Action::Half => self.toggle(|what_if| {
                what_if.int8 = false;
                &mut what_if.f16
            }),
            Action::Bytes => self.toggle(|what_if| {
                what_if.f16 = false;
                &mut what_if.int8
            }),
            Action::Positions => {
                if let Some(request) = scope.request() {
                    let request =
                        Request { no_positions: !request.no_positions, ..request.clone() };
                    scope.open(Destination::run(request));
                }
            }
        }
    }

    fn page(&self) -> Option<&'static str> {
        let name = if self.is_bare { BARE } else { self.step.names()[0] };
        (self.what_if == WhatIf::default()).then_some(name)
    }

    fn turn_to(&mut self, page: &str) {
        (self.is_bare, self.what_if) = (page == BARE, WhatIf::default());
        self.step =
            if self.is_bare { Step::Project } else { Step::named(page).unwrap_or(self.step) };
    }

    fn sync(&mut self, scope: &mut Scope, jobs: &Jobs) {
        self.is_bare &= self.step == Step::Project && scope.is_touring;
        self.step = self.step.moved(0, Step::all(scope));
        if self.step.is_attention() {
            self.arithmetic
                .sync(jobs, Question::new(scope, self.what_if), |question, _| question.answer());
        } else {
            let (engine, input) = (scope.engine.clone(), scope.input.clone());
            if let Some(engine) =
                engine.clone().filter(|_| self.step == Step::Embed && scope.has_text())
            {
                self.reversal
                    .sync(jobs, scope.trace.clone(), move |trace, _| Reversal::run(&engine, trace));
            }
            let key = (scope.trace.clone(), scope.kind, scope.layer);
            self.layer.sync(jobs, key, move |(trace, kind, layer), _| {
                Layer::run(engine.as_deref(), input.as_deref(), trace, kind.layer(*layer))
            });
        }
    }

    fn shrink(&mut self) {
        self.layer = Derived::default();
    }

    fn release(&mut self) {
        (self.arithmetic, self.layer, self.reversal) = Default::default();
    }

    fn draw(&mut self, scope: &Scope, canvas: &mut Canvas) {
        let [top, middle, bottom] = rows(canvas.area(), [Length(1), Fill(1), Length(1)]);
        self.hits = Hits::default();
        controls::path(&mut canvas.within(top), Step::all(scope), self.step, &mut self.hits);
        if self.step.is_attention() {
            self.draw_attention(scope, &mut canvas.within(middle));
            let arithmetic = self.arithmetic.latest().and_then(|result| result.as_ref().ok());
            controls::what_if(
                &mut canvas.within(bottom),
                scope,
                self.what_if,
                arithmetic,
                &mut self.hits,
            );
        } else {
            self.draw_block(scope, &mut canvas.within(middle));
            if scope.engine.is_some() {
                controls::positions(&mut canvas.within(bottom), scope, &mut self.hits);
            }
        }
    }

    fn click(&mut self, position: Position, scope: &mut Scope) {
        if let Some(action) = self.hits.at(position) {
            self.act(action, scope);
        }
    }

    fn caption(&self, scope: &Scope) -> Option<String> {
        Some(self.step.lesson(scope).to_owned())
    }

    fn figure(&self, scope: &Scope) -> Option<Figure> {
        Some(match self.step {
            step if step.is_attention() => {
                figure::of_table(scope, self.arithmetic.get()?.as_ref().ok()?, step)
            }
            step => {
                figure::of_page(scope, self.vectors(self.layer.get()?.as_ref().ok()?, scope), step)
            }
        })
    }
}

impl StepsView {
    /// Flips a what-if, and goes to where its effect shows.
    fn toggle(&mut self, switch: impl FnOnce(&mut WhatIf) -> &mut bool) {
        *switch(&mut self.what_if) ^= true;
        if !self.step.is_attention() {
            self.step = Step::Softmax;
        }
    }

    fn draw_attention(&mut self, scope: &Scope, canvas: &mut Canvas) {
        let Some(arithmetic) = ready(self.arithmetic.latest(), canvas) else { return };
        let key = scope.key.min(arithmetic.keys().len().saturating_sub(1));
        let side = match canvas.width() {
            ..70 => 0,
            width => (width / 4).clamp(28, 40) as u16,
        };
        let [left, right] = columns(canvas.area(), [Fill(1), Length(side)]);
        let table = table::Table { arithmetic, step: self.step, key };
        table.draw(&mut canvas.within(left), &mut self.first_key, &mut self.hits);
        let is_invented = scope.is_touring && scope.engine.is_none();
        ledger::draw(&mut canvas.within(right), arithmetic, self.step, key, is_invented);
    }

    fn vectors(&self, layer: &Layer, scope: &Scope) -> Page {
        let mut page = layer.page(self.step, scope);
        page.rows.retain(|row| !self.is_bare || ["input", "Q", "K", "V"].contains(&&*row.name));
        page
    }

    fn draw_block(&self, scope: &Scope, canvas: &mut Canvas) {
        let Some(layer) = ready(self.layer.get(), canvas) else { return };
        let mut page = self.vectors(layer, scope);
        if self.step == Step::Embed && scope.has_text() {
            page.notes.extend(match self.reversal.get() {
                Some(Ok(Some(reversal))) if scope.kind == Kind::Encoder => reversal.describe(scope),
                Some(Err(error)) => vec![format!("{error:#}")],
                _ => Vec::new(),
            });
        }
        page.draw(canvas);
    }
}

/// The result of a job, or else a word on the canvas about why there is none.
fn ready<'a, T>(result: Option<&'a Result<T>>, canvas: &mut Canvas) -> Option<&'a T> {
    match result {
        Some(Ok(value)) => return Some(value),
        Some(Err(error)) => canvas.notice(&format!("{error:#}")),
        None => waiting(canvas, "working it out", (0, 0)),
    }
    None
}
