//! Takes the windows that it is sent through a network.

use attnscope_model::internal::{Outline, Timeline};
use attnscope_model::program::{Operator, Port, ValueKind};
use attnscope_model::{Error, HeadId, Kind, Network, Observer, Site};
use attnscope_wire::{Begin, Description, Detail, Place, RowId, WindowPiece, WindowShape};

use crate::Board;
use crate::pace::BANNER_PERIOD;
use crate::problem::Problem;
use crate::program::Program;
use crate::report::{Audience, Reporter};
use crate::tensors::{self, Shape};

/// A network, which reads windows: the values of all of its inputs, one after another.
pub struct NetworkProgram<'a> {
    network: Network<'a>,
    shape: WindowShape,
    /// Its layers, and the most heads and tokens that one has.
    sizes: [u16; 3],
    window: &'a mut [f32],
    output: &'a mut [f32],
    buffer: &'a mut [f32],
    /// The window that is coming, and how many of its values are here.
    asked: Option<(Asked, usize)>,
    /// In a stream, the position of the last frame that has run, and what was out of range in it.
    last_frame: Option<(u32, Option<usize>)>,
}

#[derive(Clone, Copy)]
struct Asked {
    request: u16,
    place: Place,
    detail: Detail,
}

impl<'a> NetworkProgram<'a> {
    /// Checks a flash `image`. `arena` holds a window, its outputs and the network's buffer.
    pub fn new(
        image: &'a [u8],
        operators: &'a [&'a Operator],
        arena: &'a mut [f32],
    ) -> Result<Self, Problem> {
        let network = Network::parse_with(image, operators).map_err(Problem::Image)?;
        let outline = Outline(network);
        let ([inputs, outputs], [heads, queries, keys]) = (outline.ends(), outline.most());
        // A stream's frame comes with its position.
        let inputs = inputs + usize::from(network.is_stream());
        let (found, needed) = (arena.len(), inputs + outputs + outline.board_words());
        if found < needed {
            return Err(Problem::Model(Error::Arena { found, needed }));
        }
        let sizes = short([outline.layers().count(), heads, queries.max(keys)])?;
        // The buffer comes first, where the arena is aligned.
        let (buffer, ends) = arena.split_at_mut(found - inputs - outputs);
        let (window, output) = ends.split_at_mut(inputs);
        let shape = if network.is_stream() {
            frame_shape(&network)?
        } else {
            window_shape(outline.timeline())?
        };
        Ok(Self { network, shape, sizes, window, output, buffer, asked: None, last_frame: None })
    }

    /// Gives the number of the first input or operation that was out of range, if one was.
    fn run(&mut self, observer: &mut dyn Observer) -> Result<Option<usize>, Problem> {
        let inputs = &self.window[..self.window.len() - usize::from(self.network.is_stream())];
        match self.network.run(inputs, self.output, self.buffer, observer) {
            Ok(()) => Ok(None),
            Err(Error::InputOutOfRange(number) | Error::OutOfRange(number)) => Ok(Some(number)),
            Err(error) => Err(Problem::Model(error)),
        }
    }

    /// Runs the window as firmware that shows nothing would, and gives the microseconds too.
    fn time(&mut self, board: &impl Board) -> Result<(Option<usize>, u32), Problem> {
        let started = board.micros();
        Ok((self.run(&mut ())?, (board.micros() - started) as u32))
    }

    fn answer(&mut self, asked: Asked, reporter: &mut Reporter<impl Board>) -> Result<(), Problem> {
        let (outline, [layers, _, tokens]) = (Outline(self.network), self.sizes);
        let description = self.description(reporter.board().name());
        reporter.describe(&description);
        reporter.begin(Begin::new(tokens).answering(asked.request));
        reporter.send(|sender| sender.place(asked.place));
        let is_watched = asked.detail >= Detail::Attention;
        let (out_of_range, micros) = match self.network.is_stream() {
            true => self.step(asked.detail, reporter),
            false => self
                .time(reporter.board())
                .map(|(out_of_range, micros)| (out_of_range, Some(micros))),
        }
        .map_err(Problem::of_window)?;
        micros.inspect(|&micros| reporter.timing(tokens.into(), micros));
        if let Some(number) = out_of_range {
            reporter.send(|sender| sender.tensor("out_of_range", &[1], &[number as f32]));
        }
        send_ports(reporter, "output", self.network.outputs(), self.output);
        if is_watched {
            for (offset, layer) in (0..).step_by(3).zip(outline.layers()) {
                let sizes = layer.sizes().map(|size| size as f32);
                reporter.send(|sender| sender.tensor_part("sizes", &[layers, 3], offset, &sizes));
            }
            send_ports(reporter, "x", self.network.inputs(), self.window);
        }
        if is_watched && !self.network.is_stream() {
            self.run(&mut Watcher { reporter, outline, detail: asked.detail, shape: None })?;
        }
        reporter.end(tokens.into());
        Ok(())
    }

    /// Runs a stream's frame, which can be done only once: timed, or else watched. A frame that is
    /// asked for again gets the outputs that it had.
    fn step(
        &mut self,
        detail: Detail,
        reporter: &mut Reporter<impl Board>,
    ) -> Result<(Option<usize>, Option<u32>), Problem> {
        let position = self.window[self.window.len() - 1];
        reporter.send(|sender| sender.tensor("position", &[1], &[position]));
        match (position as u32, self.last_frame.take()) {
            (0, _) => self.buffer.fill(0.0),
            (position, Some((last, _))) if position == last + 1 => {}
            (position, Some(last)) if position == last.0 => {
                return Ok((self.last_frame.insert(last).1, None));
            }
            (position, _) => return Err(Problem::FrameOutOfTurn(position)),
        }
        let (out_of_range, micros) = match detail {
            Detail::Output => {
                self.time(reporter.board()).map(|(number, micros)| (number, Some(micros)))?
            }
            _ => (
                self.run(&mut Watcher {
                    reporter,
                    outline: Outline(self.network),
                    detail,
                    shape: None,
                })?,
                None,
            ),
        };
        self.last_frame = Some((position as u32, out_of_range));
        Ok((out_of_range, micros))
    }

    fn take_whole(&mut self) -> Option<Asked> {
        self.asked.take_if(|(_, here)| *here == self.window.len()).map(|(asked, _)| asked)
    }
}

impl Program for NetworkProgram<'_> {
    fn description(&self, board: &'static str) -> Description<'_> {
        let [layers, heads, tokens] = self.sizes;
        Description::new(board, self.network.name(), layers, heads, tokens)
            .with_causal(self.network.kind() == Kind::Decoder)
            .with_windows(self.shape)
            .with_checksum(self.network.checksum())
    }

    fn introduce(&self, reporter: &mut Reporter<impl Board>) {
        let (name, [layers, heads, _], WindowShape { planes, frames, channels, .. }) =
            (self.network.name(), self.sizes, self.shape);
        let frames = frames.max(1);
        let channels = u32::from(planes) * u32::from(channels);
        let numbers = if self.network.has_integers() { "int8" } else { "floats" };
        reporter.print(format_args!(
            "{name}: {layers} layers of {heads} heads, {frames} frames of {channels} channels, {numbers}\n\
             `attnscope live --input FILE` sends it windows.\n"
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
            let noun = if self.network.is_stream() { "frame" } else { "window" };
            self.buffer.fill(0.0);
            self.last_frame = None;
            match self.time(reporter.board()) {
                Ok((_, micros)) => reporter.print(format_args!("A {noun} takes {micros} us.\n")),
                Err(problem) => reporter.problem(problem, 0),
            }
        }
        BANNER_PERIOD
    }
}

fn short<const N: usize>(sizes: [usize; N]) -> Result<[u16; N], Problem> {
    let fits = sizes.iter().all(|&size| size <= u16::MAX.into());
    fits.then(|| sizes.map(|size| size as u16)).ok_or(Problem::LongAxis)
}

fn window_shape(
    Timeline { planes, frames, channels, framing }: Timeline,
) -> Result<WindowShape, Problem> {
    // The line has room for one class token. With more, the tokens are only numbered.
    let framing = framing.filter(|framing| framing.class_tokens <= 1).unwrap_or_default();
    let [planes, frames, channels] = short([planes, frames, channels])?;
    let [kernel, stride, padding] =
        short([framing.kernel, framing.stride, framing.padding].map(|n| n as usize))?;
    Ok(WindowShape::new(frames, channels)
        .with_planes(planes)
        .with_convolution(kernel, stride, padding)
        .with_class_token(framing.class_tokens == 1))
}

/// What a stream takes: no window, and a token for each frame if its first input is a signal.
fn frame_shape(network: &Network<'_>) -> Result<WindowShape, Problem> {
    let first = network.inputs().next();
    let [channels] = short([first.map_or(0, |port| port.size())])?;
    let is_signal = first.is_some_and(|port| port.kind() == ValueKind::Float);
    Ok(WindowShape::new(0, channels).with_convolution(is_signal.into(), 1, 0))
}

/// Sends each port's part of `values` as a tensor.
fn send_ports<'a>(
    reporter: &mut Reporter<impl Board>,
    stem: &str,
    ports: impl Iterator<Item = Port<'a>>,
    mut values: &[f32],
) {
    for (at, port) in ports.enumerate() {
        if let Some((own, shape)) = values.split_off(..port.size()).zip(tensors::port_shape(&port))
        {
            reporter.send(|sender| sender.tensor(&tensors::port_name(stem, at), &shape, own));
        }
    }
}

/// Sends the weights and, if they were asked for, each operation's result.
struct Watcher<'a, B> {
    reporter: &'a mut Reporter<B>,
    outline: Outline<'a>,
    detail: Detail,
    /// The shape of the result that is being sent.
    shape: Option<Shape>,
}

impl<B: Board> Observer for Watcher<'_, B> {
    fn wants_stages(&self) -> bool {
        self.detail >= Detail::Stages
    }

    fn operation(&mut self, number: usize, first: usize, values: &[f32]) {
        if first == 0 {
            self.shape = self.outline.result_size(number).and_then(tensors::of_size);
        }
        if let Some(shape) = &self.shape {
            let name = tensors::numbered("operation", number);
            self.reporter.send(|sender| sender.tensor_part(&name, shape, first as u32, values));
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
