//! The demo loop on the PC, on a board made of queues.

mod explorer;
#[path = "../../../../convert/tests/convert/loud.rs"]
mod loud;
mod monitor;
mod network;
mod stored;
mod story;

use std::collections::VecDeque;
use std::mem;

use attnscope_app::{Board, Demo, Program, TextProgram};
use attnscope_convert::builtin;
use attnscope_model::Image;
use embedded_io::{ErrorKind, ErrorType, Read, ReadReady, Write};

/// Its clock moves only while it idles, so no test waits.
#[derive(Default)]
struct Bench {
    /// `None` is where bytes were lost.
    received: VecDeque<Option<u8>>,
    sent: Vec<u8>,
    micros: u64,
    led: bool,
    flashes: usize,
}

impl ErrorType for Bench {
    type Error = ErrorKind;
}

impl ReadReady for Bench {
    fn read_ready(&mut self) -> Result<bool, ErrorKind> {
        Ok(!self.received.is_empty())
    }
}

impl Read for Bench {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, ErrorKind> {
        buffer[0] = self.received.pop_front().unwrap().ok_or(ErrorKind::Other)?;
        Ok(1)
    }
}

impl Write for Bench {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        self.sent.extend(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        Ok(())
    }
}

impl Board for Bench {
    fn name(&self) -> &'static str {
        "the bench"
    }

    fn micros(&self) -> u64 {
        self.micros
    }

    fn set_led(&mut self, on: bool) {
        self.flashes += usize::from(on && !self.led);
        self.led = on;
    }

    fn idle(&mut self) {
        self.micros += 10_000;
    }

    fn stack_high_water(&self) -> Option<usize> {
        Some(1234)
    }
}

struct Rig<P = TextProgram<'static>>(Demo<Bench, P>);

impl Rig {
    fn new() -> Self {
        Rig::with_image(builtin::image())
    }

    fn with_image(image: Vec<u8>) -> Self {
        let words = Image::parse(&builtin::image()).unwrap().plan().unwrap().words();
        Rig(Demo::new(Bench::default(), TextProgram::floats(image.leak(), vec![0.0; words].leak())))
    }
}

impl<P: Program> Rig<P> {
    /// Gives the board `input`, and returns all that it has sent `seconds` later.
    fn exchange(&mut self, input: &[u8], seconds: f32) -> Vec<u8> {
        self.0.board().received.extend(input.iter().copied().map(Some));
        let until = self.0.board().micros + (seconds * 1e6) as u64;
        while self.0.board().micros < until {
            self.0.step();
        }
        mem::take(&mut self.0.board().sent)
    }

    fn text(&mut self, input: &[u8], seconds: f32) -> String {
        String::from_utf8(self.exchange(input, seconds)).unwrap()
    }
}

fn corrupt_image() -> Vec<u8> {
    let mut image = builtin::image();
    image[100_000] ^= 1;
    image
}
