//! Takes the windows that it is sent through a network.

use core::fmt::Write;

use attnscope_model::internal::board_words;
use attnscope_model::network::Pooling;
use attnscope_model::{Activations, Error, HeadId, Network, Observer, Site, Stage};
use attnscope_wire::{Begin, Description, Detail, Place, RowId, WindowPiece, WindowShape};
use heapless::String;

use crate::Board;
use crate::pace::BANNER_PERIOD;
use crate::problem::Problem;
use crate::program::Program;
use crate::report::{Audience, Reporter};

/// The pass in floats, or the one in integers.
type Pass<'a> =
    fn(&Network<'a>, &[f32], &mut [f32], &mut [f32], &mut dyn Observer) -> Result<(), Error>;

/// A network, which reads windows of a signal.
pub struct NetworkProgram<'a> {
    network: Network<'a>,
    pass: Pass<'a>,
    window: &'a mut [f32],
    output: &'a mut [f32],
    buffer: &'a mut [f32],
    /// The window that is coming, and how many of its values are here.
    asked: Option<(Asked, usize)>,
}

#[derive(Clone, Copy)]
struct Asked {
    request: u16,
    place: Place,
    detail: Detail,
}

impl<'a> NetworkProgram<'a> {
    /// Checks a flash `image` of floats. `arena` holds a window, its output and the network's buffer.
    pub fn floats(image: &'a [u8], arena: &'a mut [f32]) -> Result<Self, Problem> {
        Self::new(image, arena, Network::run_floats)
    }

    /// The same, for an image of integers.
    pub fn integers(image: &'a [u8], arena: &'a mut [f32]) -> Result<Self, Problem> {
        Self::new(image, arena, Network::run_integers)
    }

    fn new(image: &'a [u8], arena: &'a mut [f32], pass: Pass<'a>) -> Result<Self, Problem> {
        let network = Network::parse(image).map_err(Problem::Image)?;
        let (inputs, outputs) = (network.design().input_len(), network.design().output_len());
        let (found, needed) = (arena.len(), inputs + outputs + board_words(&network));
        if found < needed {
            return Err(Problem::Model(Error::Arena { found, needed }));
        }
        // The buffer comes first, where the arena is aligned.
        let (buffer, ends) = arena.split_at_mut(found - inputs - outputs);
        let (window, output) = ends.split_at_mut(inputs);
        Ok(Self { network, pass, window, output, buffer, asked: None })
    }

    fn run(&mut self, observer: &mut dyn Observer) -> Result<(), Problem> {
        (self.pass)(&self.network, self.window, self.output, self.buffer, observer)
            .map_err(Problem::Model)
    }

    /// Runs the window as firmware that shows nothing would, and gives the microseconds.
    fn time(&mut self, board: &impl Board) -> Result<u32, Problem> {
        let started = board.micros();
        self.run(&mut ())?;
        Ok((board.micros() - started) as u32)
    }

    fn answer(&mut self, asked: Asked, reporter: &mut Reporter<impl Board>) -> Result<(), Problem> {
        let design = *self.network.design();
        let [frames, channels, tokens, rows, outputs] =
            [design.frames, design.channels, design.tokens(), design.output_rows(), design.outputs]
                .map(|size| size as u16);
        let description = self.description(reporter.board().name());
        reporter.describe(&description);
        reporter.begin(Begin::new(tokens).answering(asked.request));
        reporter.send(|sender| sender.place(asked.place));
        let micros = self.time(reporter.board())?;
        reporter.timing(tokens.into(), micros);
        let shape = &[rows, outputs][usize::from(design.pooling != Pooling::None)..];
        reporter.send(|sender| sender.tensor("output", shape, self.output));
        if asked.detail >= Detail::Attention {
            reporter.send(|sender| sender.tensor("x", &[frames, channels], self.window));
            self.run(&mut Watcher { reporter, detail: asked.detail, tokens, rows })?;
        }
        reporter.end(tokens.into());
        Ok(())
    }

    fn take_whole(&mut self) -> Option<Asked> {
        self.asked.take_if(|(_, here)| *here == self.window.len()).map(|(asked, _)| asked)
    }
}

impl Program for NetworkProgram<'_> {
    fn description(&self, board: &'static str) -> Description<'_> {
        let (design, name) = (self.network.design(), self.network.name());
        let shape = WindowShape::new(design.frames as u16, design.channels as u16)
            .with_convolution(design.kernel as u16, design.stride as u16, design.padding[0] as u16)
            .with_class_token(design.class_token);
        Description::new(
            board,
            name,
            design.layers as u16,
            design.heads as u16,
            design.tokens() as u16,
        )
        .with_causal(design.causal)
        .with_windows(shape)
        .with_checksum(self.network.checksum())
    }

    fn introduce(&self, reporter: &mut Reporter<impl Board>) {
        let (design, name) = (self.network.design(), self.network.name());
        let numbers = if self.network.has_integers() { "int8" } else { "floats" };
        reporter.print(format_args!(
            "{name}: {} layers of {} heads, {} frames of {} channels, {numbers}\n\
             `attnscope live --input FILE` sends it windows.\n",
            design.layers, design.heads, design.frames, design.channels
        ));
    }

    fn first_head(&self) -> (usize, usize) {
        (0, 0)
    }

    fn is_listening(&self, _: Audience) -> bool {
        !self.is_running()
    }

    fn is_running(&self) -> bool {
        self.asked.is_some_and(|(_, here)| here == self.window.len())
    }

    fn stop(&mut self, _: &mut Reporter<impl Board>) {
        self.asked = None;
    }

    fn take_text(&mut self, _: &[u8], _: u16, _: &mut Reporter<impl Board>) -> Result<(), Problem> {
        Err(Problem::TakesWindows)
    }

    fn take_window(&mut self, piece: &WindowPiece<'_>) -> Result<bool, Problem> {
        let WindowPiece { request, place, detail, values, .. } = *piece;
        let (found, needed, offset) =
            (piece.length as usize, self.window.len(), piece.offset as usize);
        if offset == 0 {
            self.asked = (found == needed).then_some((Asked { request, place, detail }, 0));
            self.asked.ok_or(Problem::WindowLength { found, needed })?;
        }
        // After a lost piece the rest are ignored, and the explorer sends them all again.
        if let Some((asked, here)) = &mut self.asked
            && (asked.request, *here, found) == (request, offset, needed)
        {
            self.window[offset..].iter_mut().zip(values.iter()).for_each(|(to, value)| *to = value);
            *here += values.len();
        }
        Ok(self.is_running())
    }

    /// Answers a window. A monitor, which can send none, is shown how long one takes.
    fn compute(&mut self, reporter: &mut Reporter<impl Board>) -> u64 {
        if let Some(asked) = self.take_whole() {
            if let Err(problem) = self.answer(asked, reporter) {
                reporter.problem(problem, asked.request);
            }
        } else if reporter.audience == Audience::Monitor {
            match self.time(reporter.board()) {
                Ok(micros) => reporter.print(format_args!("A window takes {micros} us.\n")),
                Err(problem) => reporter.problem(problem, 0),
            }
        }
        BANNER_PERIOD
    }
}

/// Sends the weights and, if they were asked for, the stages.
struct Watcher<'a, B> {
    reporter: &'a mut Reporter<B>,
    detail: Detail,
    tokens: u16,
    /// The vectors that are left after the pooling.
    rows: u16,
}

impl<B: Board> Observer for Watcher<'_, B> {
    fn wants_stages(&self) -> bool {
        self.detail >= Detail::Stages
    }

    fn stage(&mut self, Activations { site, stage, first, width, values, .. }: Activations<'_>) {
        if self.wants_stages() {
            let mut name = String::<32>::new();
            let _ = write!(name, "{}.{}", site.layer, stage.name());
            let is_pooled = matches!(stage, Stage::Pooled | Stage::HeadNorm | Stage::HeadInner);
            let shape = [if is_pooled { self.rows } else { self.tokens }, width as u16];
            self.reporter
                .send(|sender| sender.tensor_part(&name, &shape, (first * width) as u32, values));
        }
    }

    fn wants_weights(&self, _: Site) -> bool {
        true
    }

    fn weights(&mut self, HeadId { site, head }: HeadId, query: usize, weights: &[f32]) {
        let id = RowId { layer: site.layer as u16, head: head as u16, query: query as u16 };
        self.reporter.send(|sender| sender.row(id, weights));
    }
}
