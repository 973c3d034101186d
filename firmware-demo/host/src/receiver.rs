//! From bytes to runs. It does no input or output, and keeps no time.

use std::sync::Arc;

use attnscope_engine::text::safe;
use attnscope_wire::{DecodeError, Decoder, Description, FaultCode, Frame, Message, VERSION};

use crate::{BoardInfo, BoardRun};

/// What a stretch of bytes turned out to be. Texts are safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A frame that changed [`Receiver::run`].
    Progress,
    /// Any other good frame.
    Alive,
    /// Text or noise.
    Noise,
    /// The board cannot be used at all, for this reason.
    Unusable(String),
    /// Something went wrong, and the board goes on.
    Complaint {
        /// The prompt that the board refused, or 0.
        request: u16,
        /// What went wrong.
        text: String,
    },
}

/// Follows one board through losses and resets.
#[derive(Debug, Default)]
pub struct Receiver {
    decoder: Decoder,
    stream: Stream,
}

/// All that is known of the stream, apart from the decoder that each frame borrows from.
#[derive(Debug, Default)]
struct Stream {
    board: Option<Arc<BoardInfo>>,
    run: Option<BoardRun>,
    /// Whether more frames may belong to `run`.
    open: bool,
    displaced: Option<BoardRun>,
    sequence: Option<u32>,
    lost: u64,
    corrupt: u64,
    tokens_per_second: Option<f32>,
}

impl Receiver {
    /// Takes the next byte of the line.
    pub fn push(&mut self, byte: u8) -> Option<Event> {
        Some(match self.decoder.push(byte)? {
            Ok(frame) => self.stream.take(&frame),
            Err(DecodeError::Version(theirs)) => Event::Unusable(format!(
                "the board speaks protocol version {theirs} and this attnscope speaks version \
                 {VERSION}; {}",
                if theirs > VERSION { "update attnscope" } else { "flash the board again" }
            )),
            Err(error) => {
                // Joining in the middle of a frame is no fault of the line's.
                let counts = error != DecodeError::Text && self.stream.sequence.is_some();
                self.stream.corrupt += u64::from(counts);
                Event::Noise
            }
        })
    }

    /// Notes that the line went away. What comes next may be from another board.
    pub fn hang_up(&mut self) {
        self.decoder = Decoder::new();
        (self.stream.board, self.stream.sequence, self.stream.open) = (None, None, false);
    }

    /// The board, once it has described itself.
    pub fn board(&self) -> Option<&Arc<BoardInfo>> {
        self.stream.board.as_ref()
    }

    /// The newest run.
    pub fn run(&self) -> Option<&BoardRun> {
        self.stream.run.as_ref()
    }

    /// The newest run, unless it has ended or the board has been reset or unplugged since.
    pub(crate) fn open_run(&self) -> Option<&BoardRun> {
        self.run().filter(|_| self.stream.open)
    }

    /// The run that the newest one replaced, once.
    pub fn take_displaced(&mut self) -> Option<BoardRun> {
        self.stream.displaced.take()
    }

    /// How many frames were sent and did not arrive.
    pub fn lost(&self) -> u64 {
        self.stream.lost
    }

    /// How many stretches of bytes were not a usable frame.
    pub fn corrupt(&self) -> u64 {
        self.stream.corrupt
    }

    /// The board's latest speed, by its own clock.
    pub fn tokens_per_second(&self) -> Option<f32> {
        self.stream.tokens_per_second
    }
}

impl Stream {
    fn take(&mut self, frame: &Frame<'_>) -> Event {
        self.count(frame.sequence);
        match &frame.message {
            Message::Description(description) => self.describe(description),
            Message::Fault(fault) if fault.code == FaultCode::MODEL => {
                Event::Unusable(format!("the board cannot run its model: {}", safe(fault.text)))
            }
            Message::Fault(fault) => {
                let (request, text) = (fault.request, safe(fault.text).into_owned());
                let is_of_run = self.open && fault.code == FaultCode::PROMPT;
                if let Some(run) = self.run.as_mut().filter(|run| is_of_run && run.id == frame.run)
                    && run.request().unwrap_or(0) == request
                {
                    run.fault = Some(text.clone());
                }
                Event::Complaint { request, text }
            }
            Message::Timing(timing) => {
                let seconds = timing.micros as f32 * 1e-6;
                self.tokens_per_second =
                    (seconds > 0.0).then(|| f32::from(timing.tokens) / seconds);
                if let Some(run) = self.run.as_mut().filter(|run| self.open && run.id == frame.run)
                {
                    run.add_timing(timing);
                }
                Event::Alive
            }
            // A line that echoes gives the explorer its own frames back.
            Message::Greet | Message::Prompt(_) | Message::Window(_) | Message::Leave => {
                Event::Noise
            }
            Message::Unknown { .. } => Event::Alive,
            _ => self.extend_run(frame),
        }
    }

    fn count(&mut self, sequence: u32) {
        match self.sequence.replace(sequence) {
            // The board was reset, and will use its run numbers again.
            Some(last) if sequence <= last => self.open = false,
            Some(last) if sequence - last > 1 => {
                self.lost += u64::from(sequence - last - 1);
                if let Some(run) = self.run.as_mut().filter(|_| self.open) {
                    run.damaged = true;
                }
            }
            _ => {}
        }
    }

    fn describe(&mut self, description: &Description<'_>) -> Event {
        let board = BoardInfo::try_from(description);
        if self.board.as_deref() != board.as_ref().ok() {
            (self.board, self.open) = (board.clone().ok().map(Arc::new), false);
        }
        board.map_or_else(Event::Unusable, |_| Event::Alive)
    }

    fn extend_run(&mut self, frame: &Frame<'_>) -> Event {
        // Nothing is kept until a description has bounded it.
        let Some(board) = &self.board else { return Event::Noise };
        let continues = self.open && !matches!(frame.message, Message::Begin(_));
        let run = match &mut self.run {
            Some(run) if continues && run.id == frame.run => run,
            slot => {
                self.displaced = slot.take();
                let number = self.displaced.as_ref().map_or(0, |run| run.number) + 1;
                slot.insert(BoardRun::new(number, frame.run, board.clone()))
            }
        };
        let added = run.add(&frame.message);
        if let (Message::Begin(_), Some(before)) = (&frame.message, &self.displaced) {
            run.follow(before);
        }
        self.open = !run.has_ended();
        let Err(reason) = added else { return Event::Progress };
        run.damaged = true;
        self.corrupt += 1;
        Event::Complaint {
            request: 0,
            text: format!("the firmware is at fault: {}", safe(&reason)),
        }
    }
}

#[cfg(test)]
mod tests;
