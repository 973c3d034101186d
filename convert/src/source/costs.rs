//! The memory and the time that a network needs on a microcontroller, and the boards that it fits.

use attnscope_boards::{BOARDS, Board, Kind, Needs};
use attnscope_model::internal::format::Detail;

use super::instructions::{self, CORES};
use super::sizes;
use crate::loaded::LoadedNetwork;

const KIB: usize = 1024;

/// Sizes in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    kind: Kind,
    image: usize,
    code: usize,
    stack: usize,
    buffer: usize,
    /// One sample's inputs and outputs.
    ends: usize,
    /// Of one run, on each of [`CORES`].
    instructions: [usize; CORES.len()],
}

impl Costs {
    pub fn of(network: &LoadedNetwork) -> Self {
        let (outline, operators) = (network.outline(), network.operators(Detail::Outputs));
        Costs {
            kind: Kind::network(network.network().has_integers()),
            image: network.network().bytes().len(),
            code: sizes::code(&operators),
            stack: sizes::stack(&operators),
            buffer: outline.board_words() * size_of::<f32>(),
            ends: outline.ends().iter().sum::<usize>() * size_of::<f32>(),
            instructions: instructions::estimate(outline),
        }
    }

    /// What it needs beside the demo firmware, whose arena also holds the position of a stream's frame.
    pub fn in_demo(&self) -> Needs {
        let arena = self.buffer + self.ends + size_of::<f32>();
        Needs { kind: self.kind, image: self.image, arena }
    }

    /// A line each for the flash, the RAM and the stack.
    pub fn lines(&self) -> [String; 3] {
        let Self { image, code, stack, buffer, ends, .. } = *self;
        [
            format!("Flash: {image} bytes of image, and up to {code} of code."),
            format!("RAM: {buffer} bytes of buffer, and {ends} for the inputs and outputs."),
            format!(
                "Stack: up to {stack} bytes. Code and stack are a Cortex-M4F's, at opt-level s."
            ),
        ]
    }

    /// The estimated instructions of one run on each core, to the two digits that mean something.
    pub fn speed(&self) -> String {
        let row = |(core, count): (&str, usize)| {
            let unit = 10_usize.pow(count.max(1).ilog10().saturating_sub(1));
            format!("\n{core:<13}{:>16}", (count + unit / 2) / unit * unit)
        };
        let rows = String::from_iter(CORES.into_iter().zip(self.instructions).map(row));
        format!("Instructions of one run, estimated for opt-level 3:{rows}")
    }

    /// A table of the demo boards, and whether the network fits each.
    pub fn table(&self) -> String {
        let row = |name: &str, flash: &str, ram: &str, verdict: &str| {
            format!("{name:<13}{flash:>16}{ram:>16}   {verdict}").trim_end().to_owned()
        };
        let share =
            |needed: usize, has: usize| format!("{} of {}", needed.div_ceil(KIB), has / KIB);
        let rows = BOARDS.iter().map(|board| {
            row(
                board.name,
                &share(self.flash(), board.flash),
                &share(self.ram(), board.ram),
                self.verdict(board),
            )
        });
        Vec::from_iter([row("", "flash, KiB", "RAM, KiB", "")].into_iter().chain(rows)).join("\n")
    }

    fn verdict(&self, board: &Board) -> &'static str {
        if board.fits(self.in_demo()).is_ok() {
            "fits"
        } else if self.flash() <= board.flash && self.ram() <= board.ram {
            "fits, but not beside the demo firmware"
        } else {
            "too large"
        }
    }

    fn flash(&self) -> usize {
        self.image + self.code
    }

    fn ram(&self) -> usize {
        self.buffer + self.ends + self.stack
    }
}
