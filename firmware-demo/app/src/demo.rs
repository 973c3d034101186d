//! The loop: listen, then compute or rest.

use attnscope_wire::{DecodeError, Decoder, Description, Message};

use crate::Board;
use crate::input::{LineBuffer, Typed};
use crate::pace::{
    BANNER_PERIOD, EXAMPLE_PAUSE, EXPLORER_PATIENCE, SECOND, TOKEN_PAUSE, TYPING_PAUSE,
};
use crate::problem::Problem;
use crate::program::Program;
use crate::report::{Audience, Reporter};

/// The demo on one board.
pub struct Demo<B, P> {
    decoder: Decoder,
    state: State<B, P>,
}

/// All but the decoder, which a frame borrows from while it is handled.
struct State<B, P> {
    reporter: Reporter<B>,
    program: Result<P, Problem>,
    line: LineBuffer,
    /// Whether the cursor of a monitor stands after a `> `.
    typing: bool,
    /// When to compute again.
    due: u64,
    /// When the explorer was last heard.
    greeted: u64,
    /// When the banner was last printed.
    introduced: u64,
}

impl<B: Board, P: Program> Demo<B, P> {
    /// Prints the banner.
    ///
    /// If there is no program, as when its image is corrupt, the demo still runs, and says so to whoever listens.
    pub fn new(board: B, program: Result<P, Problem>) -> Self {
        let (reporter, line) = (Reporter::new(board), LineBuffer::default());
        let mut state =
            State { reporter, program, line, typing: false, due: 0, greeted: 0, introduced: 0 };
        state.reporter.shown = state.program.as_ref().map_or((0, 0), P::first_head);
        state.banner();
        state.rest(SECOND);
        Self { decoder: Decoder::new(), state }
    }

    /// The board that it runs on.
    pub fn board(&mut self) -> &mut B {
        self.state.reporter.board()
    }

    /// Handles what has been received, then computes one step or waits a moment.
    pub fn step(&mut self) {
        while self.state.is_listening() && self.board().read_ready().unwrap_or(false) {
            let mut byte = [0];
            match self.board().read(&mut byte) {
                Ok(0) => break,
                Ok(_) => self.receive(byte[0]),
                Err(_) => self.state.overrun(),
            }
        }
        self.state.work();
    }

    /// A byte may be typed or part of a frame, and which it is shows only when a frame ends.
    fn receive(&mut self, byte: u8) {
        let state = &mut self.state;
        match (self.decoder.push(byte), state.reporter.audience) {
            (Some(Ok(frame)), _) => state.obey(&frame.message),
            (Some(Err(DecodeError::Version(theirs))), _) => {
                state.reporter.fault(Problem::Version(theirs), 0);
            }
            (Some(Err(_)), Audience::Explorer) => state.reporter.problem(Problem::Garbled, 0),
            (None, Audience::Explorer) => {}
            (_, Audience::Monitor) => state.type_byte(byte),
        }
    }
}

impl<B: Board, P: Program> State<B, P> {
    fn now(&mut self) -> u64 {
        self.reporter.board().micros()
    }

    fn rest(&mut self, micros: u64) {
        self.due = self.now() + micros;
    }

    fn is_listening(&self) -> bool {
        self.program
            .as_ref()
            .ok()
            .is_none_or(|program| program.is_listening(self.reporter.audience))
    }

    fn work(&mut self) {
        let now = self.now();
        // A heartbeat: two short flashes each second.
        self.reporter.board().set_led(matches!(now as u32 % SECOND as u32 / 100_000, 0 | 2));
        let is_free = self.is_listening();
        if self.reporter.audience == Audience::Explorer
            && is_free
            && now > self.greeted + EXPLORER_PATIENCE
        {
            self.turn_to(Audience::Monitor);
        }
        if now < self.due {
            return self.reporter.board().idle();
        }
        if core::mem::take(&mut self.typing) {
            self.line.clear();
            self.reporter.print(format_args!("\n"));
        }
        let between_runs = !self.program.as_ref().is_ok_and(P::is_running);
        if between_runs && now > self.introduced + BANNER_PERIOD {
            self.banner();
        }
        let pause = match &mut self.program {
            Ok(program) => program.compute(&mut self.reporter),
            Err(problem) => {
                self.reporter.problem(*problem, 0);
                EXAMPLE_PAUSE
            }
        };
        self.rest(pause);
    }

    fn stop(&mut self) {
        if let Ok(program) = &mut self.program {
            program.stop(&mut self.reporter);
        }
    }

    fn turn_to(&mut self, audience: Audience) {
        self.stop();
        self.line.clear();
        (self.reporter.audience, self.typing) = (audience, false);
        self.banner();
        self.rest(TOKEN_PAUSE);
    }

    /// The board and its model, or why there is none.
    fn description(&mut self) -> Result<Description<'_>, Problem> {
        let name = self.reporter.board().name();
        self.program.as_ref().map(|program| program.description(name)).map_err(|problem| *problem)
    }

    fn banner(&mut self) {
        self.introduced = self.now();
        let (board, version) = (self.reporter.board().name(), env!("CARGO_PKG_VERSION"));
        self.reporter.print(format_args!("\nattnscope {version} on {board}\n"));
        if let Ok(program) = &self.program {
            program.introduce(&mut self.reporter);
        }
    }

    fn overrun(&mut self) {
        match self.reporter.audience {
            Audience::Monitor => self.line.note_loss(),
            Audience::Explorer => self.reporter.problem(Problem::Overrun, 0),
        }
    }

    fn obey(&mut self, message: &Message<'_>) {
        match message {
            Message::Leave => return self.turn_to(Audience::Monitor),
            Message::Greet | Message::Prompt(_) | Message::Window(_) => self.greeted = self.now(),
            _ => return,
        }
        if self.reporter.audience == Audience::Monitor {
            self.turn_to(Audience::Explorer);
        }
        match (message, &mut self.program) {
            (_, Err(problem)) => self.reporter.problem(*problem, 0),
            (Message::Prompt(piece), _) => match self.line.gather(piece) {
                Ok(false) => {}
                Ok(true) => self.run_line(piece.request),
                Err(problem) => self.reporter.problem(problem, piece.request),
            },
            (Message::Window(piece), Ok(program)) => match program.take_window(piece) {
                Ok(false) => {}
                Ok(true) => self.due = 0,
                Err(problem) => self.reporter.problem(problem, piece.request),
            },
            (_, Ok(program)) => {
                let description = program.description(self.reporter.board().name());
                self.reporter.describe(&description);
            }
        }
    }

    fn type_byte(&mut self, byte: u8) {
        let typed = self.line.type_byte(byte);
        if matches!(typed, Typed::Nothing) {
            return;
        }
        if !core::mem::replace(&mut self.typing, true) {
            self.stop();
            self.reporter.print(format_args!("\n> "));
        }
        self.rest(TYPING_PAUSE);
        match typed {
            Typed::Added(echo) => self.reporter.print(format_args!("{echo}")),
            Typed::Begun => {}
            Typed::Erased(columns) => {
                (0..columns).for_each(|_| self.reporter.print(format_args!("\x08 \x08")));
            }
            _ => self.enter(),
        }
    }

    fn enter(&mut self) {
        self.typing = false;
        self.reporter.print(format_args!("\n"));
        self.rest(EXAMPLE_PAUSE);
        match self.line.text().map(<[u8]>::trim_ascii) {
            Ok(b"" | b"/help") => self.banner(),
            Ok(b"/stack") => match self.reporter.board().stack_high_water() {
                Some(bytes) => self.reporter.print(format_args!("stack: at most {bytes} bytes\n")),
                None => self.reporter.print(format_args!("stack: not measured here\n")),
            },
            Ok([b'/', b'h', b'e', b'a', b'd', head @ ..]) => {
                match self.check_head(parse_head(head)) {
                    Ok(head) => {
                        (self.reporter.shown, self.reporter.wants_bars, self.due) = (head, true, 0)
                    }
                    Err(problem) => self.reporter.problem(problem, 0),
                }
            }
            _ => self.run_line(0),
        }
        self.line.clear();
    }

    /// `head` is `None` if it is misspelled.
    fn check_head(&mut self, head: Option<(usize, usize)>) -> Result<(usize, usize), Problem> {
        let Description { layers, heads, .. } = self.description()?;
        let (layers, heads) = (usize::from(layers), usize::from(heads));
        head.filter(|&(layer, head)| layer < layers && head < heads)
            .ok_or(Problem::NoSuchHead { layers, heads })
    }

    fn run_line(&mut self, request: u16) {
        let started = match (&mut self.program, self.line.text()) {
            (Ok(program), Ok(text)) => program.take_text(text, request, &mut self.reporter),
            (&mut Err(problem), _) | (_, Err(problem)) => Err(problem),
        };
        match started {
            Ok(()) => self.due = 0,
            Err(problem) => {
                self.reporter.problem(problem, request);
                self.rest(EXAMPLE_PAUSE);
            }
        }
    }
}

fn parse_head(text: &[u8]) -> Option<(usize, usize)> {
    let (layer, head) = str::from_utf8(text.trim_ascii()).ok()?.split_once('.')?;
    Some((layer.parse().ok()?, head.parse().ok()?))
}
