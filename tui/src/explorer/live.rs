//! A board's stream on screen: following it, freezing it and stepping through it.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use attnscope_engine::trace::{Kind, Lens, Rows, Trace};
use attnscope_host::{Feed, Link, Snapshot, Status};
use ratatui::style::Style;
use ratatui::text::Span;

use super::command::{Command, Rank};
use super::destination::{first_look, opening_token};
use super::scope::Scope;
use super::theme::Theme;
use super::tour;
use super::widgets::Canvas;

/// How many sequences are kept to step back through.
const HISTORY: usize = 32;

/// Where snapshots come from.
pub(super) trait Stream {
    fn poll(&mut self) -> Option<Snapshot>;
    fn send_prompt(&self, text: &str) -> Result<()>;
    fn show_window(&self, index: usize) -> Result<()>;
}

impl Stream for Feed {
    fn poll(&mut self) -> Option<Snapshot> {
        Feed::poll(self)
    }

    fn send_prompt(&self, text: &str) -> Result<()> {
        Feed::send_prompt(self, text)
    }

    fn show_window(&self, index: usize) -> Result<()> {
        Feed::show_window(self, index)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Freeze,
    Back,
    Forward,
}

/// A place in a copy of the history, which the stream goes on without.
struct Frozen {
    traces: Vec<Arc<Trace>>,
    index: usize,
    /// How many of that sequence's tokens are shown.
    tokens: usize,
}

pub(super) struct Live {
    stream: Box<dyn Stream>,
    pub status: Status,
    /// The last sequences, by number, the newest last.
    history: VecDeque<(u64, Arc<Trace>)>,
    frozen: Option<Frozen>,
}

impl Live {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, status: Status::default(), history: VecDeque::new(), frozen: None }
    }

    pub fn commands(&self) -> Vec<Command<Action>> {
        let name = if self.frozen.is_some() { "resume" } else { "freeze" };
        let step =
            Command::new("{ }", "step", "Step back or forward by a token or a window, frozen");
        vec![
            Command::new("space", name, "Freeze the picture, or catch up with the board")
                .char(' ', Action::Freeze),
            step.char('{', Action::Back).char('}', Action::Forward).rank(Rank::Footer),
        ]
    }

    /// Takes in the newest snapshot, and shows it unless the picture is frozen.
    pub fn sync(&mut self, scope: &mut Option<Scope>) {
        let Some(snapshot) = self.stream.poll() else { return };
        self.status = snapshot.status;
        let Some(trace) = snapshot.trace else { return };
        let grown = self.history.pop_back_if(|(sequence, _)| *sequence == snapshot.sequence);
        self.history.push_back((snapshot.sequence, Arc::clone(&trace)));
        self.history.drain(..self.history.len().saturating_sub(HISTORY));
        if self.frozen.is_some() || grown.as_ref().is_some_and(|(_, old)| Arc::ptr_eq(old, &trace))
        {
            return;
        }
        // Like `tail -f`: the selection follows the newest token unless the user has moved it.
        let is_following = |scope: &Scope| scope.query + 1 >= scope.attention().queries().len();
        let follows = grown.is_none() || scope.as_ref().is_none_or(is_following);
        let scope = show(scope, trace, follows);
        if follows
            && snapshot.finished
            && scope.trace.signal.is_none()
            && scope.trace.story.is_none()
        {
            scope.query = first_look(scope.attention().queries());
            scope.confine();
            scope.select_strongest_key();
        }
    }

    pub fn act(&mut self, action: Action, scope: &mut Option<Scope>) -> Result<()> {
        let Some((_, newest)) = self.history.back() else { return Ok(()) };
        if action == Action::Freeze && self.frozen.take().is_some() {
            show(scope, Arc::clone(newest), true);
            return Ok(());
        }
        let frozen = self.frozen.get_or_insert_with(|| Frozen {
            traces: self.history.iter().map(|(_, trace)| Arc::clone(trace)).collect(),
            index: self.history.len() - 1,
            tokens: length(newest),
        });
        let (least, most) = stops(&frozen.traces[frozen.index]);
        (frozen.index, frozen.tokens) = match action {
            Action::Back if frozen.tokens > least => (frozen.index, frozen.tokens - 1),
            Action::Forward if frozen.tokens < most => (frozen.index, frozen.tokens + 1),
            Action::Back if frozen.index > 0 => {
                (frozen.index - 1, length(&frozen.traces[frozen.index - 1]))
            }
            Action::Forward if frozen.index + 1 < frozen.traces.len() => {
                (frozen.index + 1, stops(&frozen.traces[frozen.index + 1]).0)
            }
            _ => return Ok(()),
        };
        show(scope, prefix(&frozen.traces[frozen.index], frozen.tokens)?, true);
        Ok(())
    }

    /// Sends a prompt, and goes back to following the stream so that its answer is seen.
    pub fn prompt(&mut self, text: &str) -> Result<()> {
        self.stream.send_prompt(text)?;
        self.frozen = None;
        Ok(())
    }

    /// Asks the board for one window, and goes back to following the stream so that it is seen.
    pub fn show_window(&mut self, index: usize) -> Result<()> {
        self.stream.show_window(index)?;
        self.frozen = None;
        Ok(())
    }

    /// What is wrong with the link, what the board last complained of, or how it did on `--expect`.
    pub fn report(&self, theme: &Theme) -> Option<(String, Style)> {
        let (text, style) = match (&self.status.link, &self.status.last_error, &self.status.verdict)
        {
            (Link::Silent(message) | Link::Unplugged(message), ..) => (message, theme.warning()),
            (_, Some(complaint), _) => (complaint, theme.warning()),
            (.., Some(verdict)) if verdict.matches => (&verdict.summary, theme.good()),
            (.., Some(verdict)) => (&verdict.summary, theme.error()),
            _ => return None,
        };
        Some((text.clone(), style))
    }

    /// The state of the link and its figures, for as long as they fit.
    pub fn draw_status(&self, canvas: &mut Canvas) {
        let (theme, status) = (canvas.theme, &self.status);
        let count = |count: u64, what: &str| {
            Span::styled(
                format!("{count} {what}"),
                if count > 0 { theme.warning() } else { theme.muted() },
            )
        };
        let muted = |text: String| Span::styled(text, theme.muted());
        let figures = [
            self.speed().map(muted),
            Some(count(status.lost, "lost")),
            Some(count(status.corrupt, "corrupt")),
            status.largest_difference.map(|most| muted(format!("within {most:.1e} of the PC"))),
        ];
        let mut line = vec![self.state(theme)];
        line.extend(figures.into_iter().flatten().flat_map(|figure| [muted(" · ".into()), figure]));
        canvas.line(0, 0, line);
    }

    /// An emulator that counts instructions has no speed worth showing.
    fn speed(&self) -> Option<String> {
        let unit = if self.status.runs_windows { "window" } else { "token" };
        match (self.status.instructions, self.status.tokens_per_second) {
            (Some(count), _) => Some(format!("{:.2}M instr/{unit}", count as f64 / 1e6)),
            (None, rate) => rate.map(|rate| format!("{rate:.1} tokens/s")),
        }
    }

    fn state(&self, theme: &Theme) -> Span<'static> {
        let (text, style) = match &self.status.link {
            _ if self.frozen.is_some() => ("‖ frozen", theme.accent()),
            Link::Connecting => ("○ connecting", theme.warning()),
            Link::Streaming => ("● live", theme.good()),
            Link::Replaying => ("● replay", theme.good()),
            Link::Silent(_) => ("○ silent", theme.warning()),
            Link::Unplugged(_) => ("○ unplugged", theme.error()),
            Link::Ended => ("■ ended", theme.muted()),
        };
        Span::styled(text, style)
    }

    /// The board's name, and whether it is emulated.
    pub fn board(&self) -> String {
        let Status { board, emulation, .. } = &self.status;
        let emulation = emulation.filter(|_| !board.is_empty());
        emulation.map_or_else(|| board.clone(), |how| format!("{board} in {}", how.emulator))
    }
}

/// Puts `trace` on screen, with the same head and, if `follows`, its last token selected. The
/// windows of a signal all have the same tokens, so there the selection stays.
fn show(scope: &mut Option<Scope>, trace: Arc<Trace>, follows: bool) -> &mut Scope {
    let is_window = trace.signal.as_ref().is_some_and(|signal| !signal.is_stream);
    let follows = if is_window { scope.is_none() } else { follows };
    let scope = scope.get_or_insert_with(|| {
        let (_, layer, head) = tour::showcase(&trace.model);
        Scope {
            layer,
            head,
            all_heads: trace.story.is_some(),
            ..Scope::new(Arc::clone(&trace).into())
        }
    });
    scope.trace = trace.into();
    if follows {
        let of_signal = scope
            .trace
            .signal
            .as_ref()
            .map(|_| opening_token(&scope.trace, scope.kind, scope.layer));
        scope.query = of_signal.unwrap_or(usize::MAX);
    }
    scope.confine();
    if follows {
        scope.select_strongest_key();
    }
    scope
}

fn length(trace: &Trace) -> usize {
    trace.primary().queries().len()
}

/// The shortest and the longest start of a sequence that was ever a state of the model. An encoder
/// takes all its tokens at once, and so does a network.
fn stops(trace: &Trace) -> (usize, usize) {
    let grows = trace.primary().kind() == Kind::Decoder && trace.tokens().len() == length(trace);
    let first = 1 + trace.story.as_ref().map_or(0, |story| story.carried);
    (
        if grows && trace.signal.is_none() { first.min(length(trace)) } else { length(trace) },
        length(trace),
    )
}

/// A causal sequence as it was after `tokens` tokens.
fn prefix(trace: &Arc<Trace>, tokens: usize) -> Result<Arc<Trace>> {
    if tokens == length(trace) {
        return Ok(Arc::clone(trace));
    }
    let attention = trace.primary();
    let mut rows = Rows::new(attention.layers(), attention.heads(), true);
    for layer in 0..attention.layers() {
        for head in 0..attention.heads() {
            let map = attention.map(layer, head, Lens::default())?;
            for (query, row) in (0..tokens).filter_map(|query| Some((query, map.row(query)?))) {
                let first =
                    map.masked(query).iter().take_while(|masked| **masked).count().min(query);
                rows.set(layer, head, query, first, &row[first..=query]);
            }
        }
    }
    let mut start = Trace::from_rows(&trace.model, trace.tokens()[..tokens].to_vec(), rows);
    start.story.clone_from(&trace.story);
    Ok(Arc::new(start))
}
