//! Reading: a long text as text, tinted by what the selected token looks at.

mod page;
mod parts;
#[cfg(test)]
mod tests;
mod writing;

use anyhow::Result;
use attnscope_engine::export::{Figure, Shading, Words};
use attnscope_engine::trace::{Cell, Map, Token};
use crossterm::event::KeyCode;
use ratatui::layout::Position;

use self::page::{Page, Target};
use self::parts::Parts;
use self::writing::Writing;
use super::gaze::Gaze;
use super::walk::Walk;
use crate::explorer::command::{Command, Rank};
use crate::explorer::jobs::{Derived, Jobs};
use crate::explorer::scope::Scope;
use crate::explorer::view::View;
use crate::explorer::widgets::{Canvas, figure};

/// How many of the strongest words Enter walks through.
const STRONGEST: usize = 10;

/// What one query gives each token, word and paragraph.
pub struct Look {
    gaze: Gaze,
    row: Vec<f32>,
    parts: Parts,
    /// The other words, from the one that gets most.
    ranked: Vec<(usize, f32)>,
}

impl Look {
    fn new(gaze: &Gaze) -> Result<Self> {
        let (row, parts) = (gaze.row()?, Parts::new(&gaze.focus.trace, gaze.focus.attention()));
        Ok(Self { gaze: gaze.clone(), ranked: parts.ranked(&row, gaze.query), row, parts })
    }

    /// The value with the strongest colour. An idle token would black out all the words.
    fn brightest(&self) -> f32 {
        self.ranked.iter().map(|&(token, _)| self.row[token]).fold(0.0, f32::max)
    }

    fn name(&self, token: usize) -> String {
        self.parts.name(self.gaze.focus.attention().keys(), token)
    }
}

/// A long text, tinted by what the selected token looks at.
#[derive(Default)]
pub struct ReadingView {
    look: Derived<Gaze, Result<Look>>,
    /// The row that the selected key was last settled for, and that key.
    settled: Option<(Gaze, usize)>,
    wants_reply: bool,
    writing: Option<Writing>,
    page: Page,
}

/// What the keys ask of a text.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    Walk(Walk),
    NextStrongest,
    Reply,
}

impl View for ReadingView {
    type Action = Action;

    fn commands(&self, scope: &Scope) -> Vec<Command<Action>> {
        let mut commands = vec![
            Walk::arrows("Select the token that looks; Home and End go to the ends")
                .map(Action::Walk),
            Command::new("enter", "next", "Show the next strongest word")
                .key(KeyCode::Enter, Action::NextStrongest),
            Walk::pages().rank(Rank::Spare).map(Action::Walk),
        ];
        if scope.engine.as_ref().is_some_and(|engine| engine.replies()) {
            let name = if self.writing.is_some() { "stop" } else { "reply" };
            let reply = Command::new("space", name, "Let the model write its reply, or stop it");
            commands.insert(1, reply.char(' ', Action::Reply));
        }
        commands
    }

    fn act(&mut self, action: Action, scope: &mut Scope) {
        match action {
            Action::Walk(Walk::Token(step)) => scope.move_query(step),
            Action::Walk(Walk::Line { is_below }) => {
                scope.query = self.page.neighbour(scope.query, is_below)
            }
            Action::Walk(Walk::Scroll(pages)) => return self.page.scroll(pages),
            // After scrolling away, the first press only comes back.
            Action::NextStrongest if self.page.is_scrolled() => {}
            Action::NextStrongest => {
                let Some(Look { ranked, .. }) = self.current(scope) else { return };
                let ranked = &ranked[..ranked.len().min(STRONGEST)];
                let next =
                    ranked.iter().position(|it| it.0 == scope.key).map_or(0, |rank| rank + 1);
                scope.key = ranked.get(next).or(ranked.first()).map_or(scope.key, |it| it.0);
            }
            Action::Reply => match self.writing.take() {
                Some(writing) => writing.keep(scope),
                None => self.wants_reply = true,
            },
        }
        self.page.follow();
    }

    fn sync(&mut self, scope: &mut Scope, jobs: &Jobs) {
        self.write(scope, jobs);
        let gaze = Gaze::new(scope);
        self.look.sync(jobs, gaze.clone(), |gaze, _| Look::new(gaze));
        let Some(Ok(look)) = self.look.get() else { return };
        // The key follows the strongest word, unless it has just been chosen along with the query.
        let follows = self.settled.as_ref().is_none_or(|(old, key)| {
            old.focus.trace != gaze.focus.trace || *old != gaze && *key == scope.key
        });
        if follows {
            scope.key = look.ranked.first().map_or(scope.key, |it| it.0);
            self.page.follow();
        }
        self.settled = Some((gaze, scope.key));
    }

    fn release(&mut self) {
        (self.look, self.settled) = Default::default();
    }

    fn draw(&mut self, scope: &Scope, canvas: &mut Canvas) {
        if let Some(Err(error)) = self.look.get() {
            return canvas.notice(&format!("{error:#}"));
        }
        let look = self.look.latest().and_then(|look| look.as_ref().ok());
        let written = self.writing.as_ref().map(|writing| writing.tokens().clone());
        self.page.draw(canvas, scope, look.filter(|look| is_of(look, scope)), written.as_deref());
    }

    fn click(&mut self, position: Position, scope: &mut Scope) {
        match self.page.at(position) {
            Some(Target::Query(token)) => scope.query = token,
            Some(Target::Key(token)) => {
                scope.key = token;
                self.page.follow();
            }
            None => {}
        }
    }

    fn caption(&self, scope: &Scope) -> Option<String> {
        if self.writing.is_some() {
            return Some(
                "The model is writing its reply. Space stops it, and keeps what is there.".into(),
            );
        }
        let look = self.current(scope).filter(|_| scope.unablated.is_none())?;
        let (query, key) = (look.name(look.gaze.query), look.name(scope.key));
        let has_reply = !scope.trace.reply_in(scope.attention()).is_empty();
        let parked = format!(
            "The shares include {} on the first token, which is not tinted.",
            figure(look.row[0])
        );
        let is_parked =
            look.ranked.iter().all(|&(token, _)| token != 0) && look.row[0] > look.brightest();
        let hint = match scope.request() {
            Some(request) if request.chat && !has_reply => "Press space for the model's reply.",
            _ if has_reply => "Looking is not using: press 7 to see what the reply rests on.",
            _ if is_parked => &parked,
            _ => look.gaze.focus.lens.measure.caveat(),
        };
        let notes = scope.trace.notes.iter().map(|note| format!(" Note: {note}."));
        let (amount, notes) = (figure(look.row[scope.key]), String::from_iter(notes));
        Some(format!(
            "{query} gives {amount} to {key}.\n{}",
            if notes.is_empty() { hint } else { notes.trim() }
        ))
    }

    fn figure(&self, scope: &Scope) -> Option<Figure> {
        let look @ Look { gaze, row, parts, .. } = self.current(scope)?;
        let tokens = gaze.focus.attention().keys();
        let columns = Token::labelled([gaze.focus.lens.measure.name()]);
        let map = Map::from_cells(tokens.to_vec(), columns, |key, _| Cell::Value(row[key]));
        let place = |token| parts.span_of(token).map_or(parts.rest(), |span| &span.name).to_owned();
        let words = Words { heading: "place", rows: (0..tokens.len()).map(place).collect() };
        Some(Figure {
            axes: ["key", ""],
            shading: Shading::Text { most: look.brightest() },
            words: Some(words),
            ..gaze.figure(&look.name(gaze.query), map)
        })
    }
}

impl ReadingView {
    /// The newest row of the text on screen.
    fn current(&self, scope: &Scope) -> Option<&Look> {
        self.look.latest()?.as_ref().ok().filter(|look| is_of(look, scope))
    }

    /// Starts the reply that was asked for, and opens it once it is written.
    fn write(&mut self, scope: &mut Scope, jobs: &Jobs) {
        if std::mem::take(&mut self.wants_reply) {
            let asked = scope.engine.clone().zip(scope.request().cloned());
            self.writing = asked.map(|(engine, request)| Writing::start(engine, request, jobs));
        }
        let Some(writing) = self.writing.take().filter(|it| it.is_for(scope)) else { return };
        match writing.outcome() {
            Some(Ok(())) => writing.keep(scope),
            Some(Err(error)) => scope.say(format!("{error:#}")),
            None => self.writing = Some(writing),
        }
    }
}

fn is_of(look: &Look, scope: &Scope) -> bool {
    look.gaze.focus.trace == scope.trace && look.gaze.focus.kind == scope.kind
}
