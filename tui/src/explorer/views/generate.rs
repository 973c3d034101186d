//! The Generate view: a decoder writing one token at a time, and what its KV cache saves.

mod panels;
mod prompt;
#[cfg(test)]
mod tests;
mod work;
mod writer;

use std::time::Duration;

use anyhow::Result;
use attnscope_engine::export::Figure;
use attnscope_engine::trace::Trace;
use crossterm::event::KeyCode;
use ratatui::layout::Position;

use self::panels::{Page, Panels};
use self::prompt::{Omission, script};
use self::writer::{Script, Writer};
use crate::explorer::command::{Command, Rank, stepped};
use crate::explorer::destination::Destination;
use crate::explorer::jobs::{Derived, Job, Jobs};
use crate::explorer::scope::{Focus, LARGE, Same, Scope};
use crate::explorer::view::View;
use crate::explorer::widgets::{Canvas, waiting};

/// The pause between tokens while it plays. A small model would otherwise be done in a blink.
const BEAT: Duration = Duration::from_millis(150);

/// What a key asks of the Generate view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Move among the candidates for the next token.
    Choose(isize),
    /// Append the selected candidate.
    Write,
    /// Take back the last token.
    Undo,
    /// Keep appending the likeliest token, or stop.
    Play,
    /// Take back every token.
    Restart,
    /// Make the text so far the one that the other views show.
    Keep,
}

/// The Generate view.
#[derive(Default)]
pub struct GenerateView {
    /// The trace that the script was begun from.
    source: Option<Same<Trace>>,
    script: Script,
    omission: Option<Omission>,
    writer: Writer,
    page: Derived<(Focus, Script), Result<Page>>,
    candidate: usize,
    is_playing: bool,
    beat: Option<Job<()>>,
    panels: Panels,
}

impl View for GenerateView {
    type Action = Action;

    const FRAMED: bool = false;

    fn commands(&self, _: &Scope) -> Vec<Command<Action>> {
        use Action::*;
        let play = if self.is_playing { "stop" } else { "play" };
        vec![
            Command::horizontal(
                "back, on",
                "take a token back, or write the selected one",
                Undo,
                Write,
            )
            .key(KeyCode::Backspace, Undo)
            .key(KeyCode::Enter, Write),
            Command::vertical(
                "choose",
                "choose among the likeliest next tokens",
                Choose(-1),
                Choose(1),
            ),
            Command::new("space", play, "write the likeliest tokens until the end, or stop")
                .char(' ', Play),
            Command::new("home", "restart", "take back all that was written")
                .key(KeyCode::Home, Restart)
                .rank(Rank::Spare),
            Command::letter("u", "use", "use the text so far in the other views", Keep)
                .rank(Rank::Spare),
        ]
    }

    fn act(&mut self, action: Action, scope: &mut Scope) {
        self.is_playing = action == Action::Play && !self.is_playing;
        match action {
            Action::Choose(by) => {
                self.candidate = stepped(self.candidate, by, self.panels.candidates())
            }
            Action::Write => self.write(),
            Action::Undo => self.keep_first(self.script.choices.len().saturating_sub(1)),
            Action::Restart => self.keep_first(0),
            Action::Play => self.candidate = 0,
            Action::Keep => {
                // The end token is chosen like any other, and is no part of the text.
                let is_end = |id| scope.engine.as_ref().is_some_and(|engine| engine.is_end(id));
                let mut request = self.script.whole();
                request.reply.pop_if(|last| is_end(*last));
                scope.open(Destination::run(request));
            }
        }
    }

    fn page(&self) -> Option<&'static str> {
        self.script.choices.is_empty().then_some("prompt")
    }

    fn sync(&mut self, scope: &mut Scope, jobs: &Jobs) {
        let Some(engine) = scope.engine.clone() else { return };
        if self.source.as_ref() != Some(&scope.trace) {
            let (script, omission) = script(scope);
            *self = Self { source: Some(scope.trace.clone()), script, omission, ..Self::default() };
        }
        if self.beat.as_ref().and_then(Job::take).is_some() {
            self.beat = None;
            if self.is_playing {
                self.write();
            }
        }
        let (writer, key) = (self.writer.clone(), (scope.focus(), self.script.clone()));
        // A page that stays on screen makes the next token copy the whole trace.
        if scope.trace.bytes() > 2 * LARGE && self.page.is_stale(&key) {
            self.page = Derived::default();
        }
        self.page.sync(jobs, key, move |(focus, script), _| {
            Page::new(writer.perform(&engine, script)?, focus)
        });
        match self.page.get() {
            Some(Ok(page)) if page.draft.stop.is_none() && self.is_playing => {
                self.beat.get_or_insert_with(|| jobs.spawn(|_| std::thread::sleep(BEAT)));
            }
            Some(_) => self.is_playing = false,
            None => {}
        }
    }

    fn shrink(&mut self) {
        (self.writer, self.page) = Default::default();
    }

    fn release(&mut self) {
        *self = Self::default();
    }

    fn draw(&mut self, _: &Scope, canvas: &mut Canvas) {
        let omission = self.omission.as_ref().map_or("", |omission| &omission.brief);
        match self.page.latest() {
            Some(Ok(page)) => self.panels.draw(canvas, page, self.candidate, omission),
            Some(Err(error)) => canvas.notice(&format!("{error:#}")),
            None if self.script.choices.is_empty() => waiting(canvas, "reading the prompt", (0, 0)),
            None => waiting(canvas, "writing", (0, 0)),
        }
    }

    fn click(&mut self, position: Position, scope: &mut Scope) {
        match self.panels.candidate_at(position) {
            Some(candidate) if candidate == self.candidate => self.act(Action::Write, scope),
            Some(candidate) => (self.candidate, self.is_playing) = (candidate, false),
            None => {}
        }
    }

    fn caption(&self, _: &Scope) -> Option<String> {
        if let Some(omission) = self.omission.as_ref().filter(|_| self.script.choices.is_empty()) {
            return Some(omission.reason.clone());
        }
        let lesson = "A new token adds one row, and the old rows never change. So their keys and values \
                      are kept, and only the new token passes through the model.";
        Some(lesson.to_owned())
    }

    fn figure(&self, _: &Scope) -> Option<Figure> {
        self.page.get()?.as_ref().ok().map(Page::figure)
    }
}

impl GenerateView {
    /// Appends the selected candidate. A key pressed before the candidates are known does nothing,
    /// so a held key never runs ahead of a slow model.
    fn write(&mut self) {
        if let Some(Ok(Page { draft, .. })) = self.page.get()
            && draft.stop.is_none()
            && draft.written == self.script.choices.len()
        {
            self.script
                .choices
                .extend(draft.trace.next.get(self.candidate).map(|next| next.token.id));
            self.candidate = 0;
        }
    }

    fn keep_first(&mut self, count: usize) {
        self.script.choices.truncate(count);
        self.candidate = 0;
    }
}
