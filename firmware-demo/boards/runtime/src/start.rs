//! Finds the model in flash, gives it its memory, and starts the demo on it.
//!
//! `KINDS` are the firmware's. Each test of them is a constant, so code for other kinds is not linked.

use attnscope_app::{Demo, Linked, NetworkProgram, Problem, Program, Stored, TextProgram};
use attnscope_boards::Kind::{
    self, NetworkInFloats, NetworkInIntegers, TextInFloats, TextInIntegers,
};

use crate::hardware::Hardware;
use crate::memory::{Free, Stack};
use crate::running::Running;

/// Runs the demo for ever, on the model at the start of `flash`.
///
/// # Safety
///
/// It must be called once, and `ram` bytes must be free between the statics and the deepest stack.
pub unsafe fn start<const KINDS: u8>(
    mut hardware: impl Hardware,
    flash: &'static [u8],
    ram: usize,
) -> ! {
    hardware.listen();
    // SAFETY: The caller promises the same.
    let free = unsafe { Free::new(ram) };
    let runs_text = const { TextInFloats.is_in(KINDS) || TextInIntegers.is_in(KINDS) };
    let runs_networks = const { NetworkInFloats.is_in(KINDS) || NetworkInIntegers.is_in(KINDS) };
    if runs_text && !(runs_networks && Stored::is_network(flash)) {
        run_text::<KINDS>(hardware, flash, free)
    } else {
        run_network::<KINDS>(hardware, flash, free)
    }
}

// Neither is inlined, so that the stack holds the frame of only one.
#[inline(never)]
fn run_text<const KINDS: u8>(hardware: impl Hardware, flash: &'static [u8], mut free: Free) -> ! {
    let placed = Stored::text(flash, free.limit).and_then(|stored| {
        let open = match stored.has_integers {
            false if const { TextInFloats.is_in(KINDS) } => TextProgram::floats,
            true if const { TextInIntegers.is_in(KINDS) } => TextProgram::integers,
            _ => return Err(Problem::OtherKind),
        };
        Ok((open, free.give(stored)))
    });
    run(hardware, free.into_stack(), || {
        placed.and_then(|(open, (image, arena))| open(image, arena))
    })
}

#[inline(never)]
fn run_network<const KINDS: u8>(
    hardware: impl Hardware,
    flash: &'static [u8],
    mut free: Free,
) -> ! {
    let linked =
        const { &Linked::new(NetworkInFloats.is_in(KINDS), NetworkInIntegers.is_in(KINDS)) };
    let stored = Stored::network(flash, free.limit).and_then(|stored| {
        Kind::network(stored.has_integers).is_in(KINDS).then_some(stored).ok_or(Problem::OtherKind)
    });
    let operators = stored.map(|stored| stored.operators(linked)).unwrap_or_default();
    let placed = stored.map(|stored| free.give(stored));
    run(hardware, free.into_stack(), || {
        placed.and_then(|(image, arena)| NetworkProgram::new(image, &operators, arena))
    })
}

fn run<P: Program>(
    hardware: impl Hardware,
    stack: Stack,
    load: impl FnOnce() -> Result<P, Problem>,
) -> ! {
    let mut program = load();
    let lent = program.as_mut().map_err(|problem| *problem);
    let mut demo = Demo::new(Running { hardware, stack }, lent);
    loop {
        demo.step();
    }
}
