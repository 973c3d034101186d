//! The memory that a network needs on a microcontroller, and the boards that have it.

use attnscope_boards::{BOARDS, Board, Needs};
use attnscope_model::Network;
use attnscope_model::internal::board_words;

const KIB: usize = 1024;

/// The most code and stack that one call needs, from C on a Cortex-M4F at opt-level `s`.
/// They are a little over the figures in `benches/mcu/network.json`, and that benchmark fails if it
/// measures more.
const FLOAT_CODE: usize = 35 * KIB;
const INTEGER_CODE: usize = 26 * KIB;
const FLOAT_STACK: usize = 1664;
const INTEGER_STACK: usize = 1792;

/// Sizes in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    image: usize,
    code: usize,
    stack: usize,
    buffer: usize,
    /// One window and its output.
    ends: usize,
}

impl Costs {
    pub fn of(network: &Network<'_>) -> Self {
        let design = network.design();
        Costs {
            image: network.bytes().len(),
            code: if network.has_integers() { INTEGER_CODE } else { FLOAT_CODE },
            stack: if network.has_integers() { INTEGER_STACK } else { FLOAT_STACK },
            buffer: board_words(network) * size_of::<f32>(),
            ends: (design.input_len() + design.output_len()) * size_of::<f32>(),
        }
    }

    /// A line each for the flash, the RAM and the stack.
    pub fn lines(&self) -> [String; 3] {
        let Self { image, code, stack, buffer, ends } = *self;
        [
            format!("Flash: {image} bytes of weights, and up to {code} of code."),
            format!("RAM: {buffer} bytes of buffer, and {ends} for a window and its output."),
            format!(
                "Stack: up to {stack} bytes. Code and stack are a Cortex-M4F's, at opt-level s."
            ),
        ]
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
        if board.fits(Needs::new(self.image, self.buffer + self.ends)).is_ok() {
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
