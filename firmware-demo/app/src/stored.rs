//! The model that lies in a board's flash: whether it is whole, and what it needs.

use attnscope_model::internal::format::{self, Detail};
use attnscope_model::internal::{Envelope, Outline};
use attnscope_model::program::Operator;
use attnscope_model::{Image, ImageError, Network};
use heapless::Vec;

use crate::problem::Problem;

const OPERATORS: usize = Operator::ALL.len();

/// A checked flash image.
#[derive(Clone, Copy, Debug)]
pub struct Stored<'a> {
    /// Its own bytes, without the flash that follows them.
    pub bytes: &'a [u8],
    /// Whether it runs in integers.
    pub has_integers: bool,
    /// The `f32`s of its arena.
    pub words: usize,
}

// Each of these runs once, and is not inlined so that its frame is gone while the model computes.
impl<'a> Stored<'a> {
    /// Whether `flash` starts as a network's image does.
    pub fn is_network(flash: &[u8]) -> bool {
        Envelope::open_trusted(flash, format::VERSION).is_ok_and(|it| it.version == format::VERSION)
    }

    /// The text model at the start of `flash`, if its arena fits in `ram` bytes.
    #[inline(never)]
    pub fn text(flash: &'a [u8], ram: usize) -> Result<Self, Problem> {
        let image = Image::parse(flash).map_err(problem)?;
        let words = image.plan().map_err(Problem::Model)?.board_words();
        Self { bytes: image.bytes(), has_integers: image.has_integers(), words }.within(ram)
    }

    /// The same for a network, whose arena also holds a window, its position and its outputs.
    #[inline(never)]
    pub fn network(flash: &'a [u8], ram: usize) -> Result<Self, Problem> {
        let network = Network::parse_to_describe(flash).map_err(problem)?;
        let outline = Outline(network);
        let [inputs, outputs] = outline.ends();
        let words =
            [inputs, 1, outputs].into_iter().fold(outline.board_words(), usize::saturating_add);
        Self { bytes: network.bytes(), has_integers: network.has_integers(), words }.within(ram)
    }

    fn within(self, left: usize) -> Result<Self, Problem> {
        let needed = self.words.saturating_mul(size_of::<f32>());
        if needed <= left {
            Ok(self)
        } else {
            Err(Problem::TooLarge { memory: "RAM", needed, left })
        }
    }

    /// Whether `ram` bytes hold the image as well as the arena. Every run reads every weight, and
    /// through a small cache that can take longer than the arithmetic does.
    pub fn has_room_for_a_copy(&self, ram: usize) -> bool {
        self.words * size_of::<f32>() + self.bytes.len() <= ram
    }

    /// Those of the `linked` operators that a network uses. The list is searched for each operation,
    /// so the most used come first.
    #[inline(never)]
    pub fn operators(&self, linked: &Linked) -> Vec<&'static Operator, OPERATORS> {
        let mut uses = [0_u16; 256];
        uses[usize::from(Operator::RESULT.code())] = 1;
        if let Ok(network) = Network::in_program(self.bytes, &[]) {
            for operation in Outline(network).operations(Detail::Stages) {
                let count = &mut uses[usize::from(operation.head.operator)];
                *count = count.saturating_add(1);
            }
        }
        let uses = |operator: &Operator| uses[usize::from(operator.code())];
        let mut used = Vec::<&Operator, OPERATORS>::new();
        for &operator in linked.0.iter().flatten().filter(|operator| uses(operator) > 0) {
            // The list has room for every operator.
            let _ =
                used.insert(used.partition_point(|other| uses(other) >= uses(operator)), operator);
        }
        used
    }
}

fn problem(error: ImageError) -> Problem {
    match error {
        ImageError::NotAnImage => Problem::NoModel,
        ImageError::Network | ImageError::NotANetwork => Problem::OtherKind,
        ImageError::Truncated { len, needed } => {
            Problem::TooLarge { memory: "flash", needed, left: len }
        }
        other => Problem::Image(other),
    }
}

/// The operators that firmware has. As a constant, it keeps the others out of flash.
#[derive(Debug)]
pub struct Linked([Option<&'static Operator>; OPERATORS]);

impl Linked {
    /// Those that networks in floats need, in integers, or both.
    pub const fn new(floats: bool, integers: bool) -> Self {
        let (mut linked, mut at) = ([None; OPERATORS], 0);
        while at < OPERATORS {
            let operator = Operator::ALL[at];
            let is_needed = match operator.name().as_bytes() {
                b"STAGE" | b"RESULT" => true,
                [b'I', b'N', b'T', b'_', ..] => integers,
                _ => floats,
            };
            if is_needed {
                linked[at] = Some(operator);
            }
            at += 1;
        }
        Self(linked)
    }
}
