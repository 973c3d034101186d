//! Everything that the demo says, as text or as frames.
//!
//! Nothing can be done about a port that fails, so its errors are dropped here.

use core::fmt::{self, Write};

use attnscope_model::{HeadId, Observer, Prediction, Site};
use attnscope_wire::{Begin, Candidate, Description, MAX_CANDIDATES, RowId, Sender};
use heapless::{String, Vec};

use crate::Board;
use crate::console::{Bars, Console, Guesses};
use crate::problem::Problem;
use crate::prose::Prose;
use crate::sampler::Sampler;
use crate::sequence::Sequence;

/// Who is listening.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Monitor,
    Explorer,
}

pub struct Reporter<B> {
    sender: Sender<B>,
    pub audience: Audience,
    /// The layer and head whose bars a monitor shows. The explorer is sent them all.
    pub shown: (usize, usize),
    /// Whether a monitor has asked for those bars in place of a story's text.
    pub wants_bars: bool,
    /// The story that a monitor is being told.
    story: Option<Prose>,
}

impl<B: Board> Reporter<B> {
    pub fn new(board: B) -> Self {
        Self {
            sender: Sender::new(board),
            audience: Audience::Monitor,
            shown: (0, 0),
            wants_bars: false,
            story: None,
        }
    }

    pub fn board(&mut self) -> &mut B {
        self.sender.port()
    }

    /// Prints on a monitor, and says nothing to the explorer.
    pub fn print(&mut self, text: fmt::Arguments<'_>) {
        if self.audience == Audience::Monitor {
            let _ = Console(self.board()).write_fmt(text);
        }
    }

    /// Sends to the explorer, and says nothing on a monitor.
    pub fn send<E>(&mut self, frames: impl FnOnce(&mut Sender<B>) -> Result<(), E>) {
        if self.audience == Audience::Explorer {
            let _ = frames(&mut self.sender);
        }
    }

    pub fn describe(&mut self, description: &Description<'_>) {
        self.send(|sender| sender.describe(description));
    }

    pub fn problem(&mut self, problem: Problem, request: u16) {
        let gap = if self.story.take().is_some() { "\n" } else { "" };
        self.print(format_args!("{gap}error: {problem}\n"));
        if self.audience == Audience::Explorer {
            self.fault(problem, request);
        }
    }

    /// Sends a problem as a frame, whoever is listening.
    pub fn fault(&mut self, problem: Problem, request: u16) {
        let mut text = String::<200>::new();
        let _ = write!(text, "{problem}");
        let _ = self.sender.fault(problem.code(), request, &text);
    }

    /// Starts a text on a monitor: as it is written if it `is_story`, and else as bars.
    pub fn open(&mut self, is_story: bool) {
        let (layer, head) = self.shown;
        self.story = (is_story && !self.wants_bars).then(Prose::default);
        match self.story {
            Some(_) => self.print(format_args!("\n")),
            None => {
                self.print(format_args!("\n      token | looks most at, in head {layer}.{head}\n"))
            }
        }
    }

    pub fn begin(&mut self, begin: Begin) {
        self.send(|sender| sender.begin(begin));
    }

    /// Names a token to the explorer.
    pub fn token(&mut self, sequence: &Sequence<'_>, position: usize) {
        let (id, piece) = (sequence.source_id_at(position), sequence.piece_at(position));
        self.send(|sender| sender.token(position as u16, id, piece));
    }

    /// Adds a token to the story on a monitor.
    pub fn tell(&mut self, sequence: &Sequence<'_>, position: usize) {
        if let Some(mut story) = self.story.take() {
            self.spell(&mut story, sequence, position);
            self.story = Some(story);
        }
    }

    fn spell(&mut self, prose: &mut Prose, sequence: &Sequence<'_>, position: usize) {
        let print = &mut |c| self.print(format_args!("{c}"));
        sequence.spell(position, &mut |byte| prose.push(byte, print));
    }

    /// The explorer is sent every prediction. A monitor shows those that have a `label`.
    pub fn guesses(
        &mut self,
        sequence: &Sequence<'_>,
        position: usize,
        likeliest: &[Prediction],
        label: Option<&str>,
    ) {
        if let Some(label) = label.filter(|_| self.story.is_none()) {
            self.print(format_args!("{}\n", Guesses { label, sequence, likeliest }));
        }
        let candidate = |&Prediction { id, p }| Candidate {
            id: sequence.source_id(id),
            probability: p,
            text: sequence.piece(id),
        };
        let candidates: Vec<_, MAX_CANDIDATES> =
            likeliest.iter().take(MAX_CANDIDATES).map(candidate).collect();
        self.send(|sender| sender.next(position as u16, &candidates));
    }

    pub fn timing(&mut self, tokens: usize, micros: u32) {
        self.send(|sender| sender.timing(tokens as u16, micros));
    }

    /// Sums a finished text up on a monitor, with all that it takes to write it again.
    pub fn summary(&mut self, sequence: &Sequence<'_>, tokens: u32, each: u32, sampler: &Sampler) {
        if self.story.take().is_none() {
            self.print(format_args!("\n  "));
            let prose = &mut Prose::default();
            (0..sequence.len()).for_each(|position| self.spell(prose, sequence, position));
        }
        self.print(format_args!("\n  ({tokens} tokens, {each} us each"));
        let Sampler { temperature, seed, .. } = sampler;
        if temperature.0 > 0 {
            self.print(format_args!(", /temp {temperature}, /seed {seed}"));
        }
        self.print(format_args!(")\n"));
    }

    pub fn end(&mut self, tokens: usize) {
        self.send(|sender| sender.end(tokens as u16));
    }

    /// Forgets a story that is broken off.
    pub fn close(&mut self) {
        self.story = None;
    }

    /// Runs `pass` and reports its weights. Also gives its microseconds, less those of reporting.
    pub fn watch<T>(
        &mut self,
        sequence: &Sequence<'_>,
        pass: impl FnOnce(&mut dyn Observer) -> T,
    ) -> (T, u32) {
        let started = self.board().micros();
        let mut watcher = Watcher { reporter: self, sequence, reporting: 0 };
        let result = pass(&mut watcher);
        let excluded = started + watcher.reporting;
        (result, self.board().micros().saturating_sub(excluded) as u32)
    }
}

struct Watcher<'a, B> {
    reporter: &'a mut Reporter<B>,
    sequence: &'a Sequence<'a>,
    /// Microseconds spent on the serial port.
    reporting: u64,
}

impl<B: Board> Observer for Watcher<'_, B> {
    fn wants_stages(&self) -> bool {
        false
    }

    fn wants_weights(&self, site: Site) -> bool {
        let Reporter { audience, shown, story, .. } = &*self.reporter;
        *audience == Audience::Explorer || (story.is_none() && site.layer == shown.0)
    }

    fn weights(&mut self, HeadId { site, head }: HeadId, query: usize, weights: &[f32]) {
        let Self { reporter, sequence, reporting } = self;
        let started = reporter.board().micros();
        if (site.layer, head) == reporter.shown {
            reporter.print(format_args!("{}\n", Bars { sequence, query, weights }));
        }
        let id = RowId { layer: site.layer as u16, head: head as u16, query: query as u16 };
        reporter.send(|sender| sender.row(id, weights));
        *reporting += reporter.board().micros().saturating_sub(started);
    }
}
