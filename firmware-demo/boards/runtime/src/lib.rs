//! What the demo needs from any Cortex-M: a clock, a receive queue and its memory.
//!
//! A board sets up its pins, implements [`Hardware`], fills the [`inbox`] from an interrupt, and
//! ends its `main` with [`run!`].

#![no_std]

pub mod clock;
pub mod inbox;
mod stack;

use attnscope_app::{Board, Demo};
use cortex_m::peripheral::SCB;
use embedded_io::{ErrorKind, ErrorType, Read, ReadReady, Write};
#[doc(hidden)]
pub use static_cell::ConstStaticCell;

/// What differs between boards.
pub trait Hardware {
    /// What to call the board.
    fn name(&self) -> &'static str;

    /// Sends every byte, or drops those that nobody takes. It never waits for ever.
    fn send(&mut self, bytes: &[u8]);

    /// Turns the receive interrupt on: at the start, and whenever the inbox has room again.
    fn listen(&mut self);

    /// Lights the LED, or puts it out.
    fn set_led(&mut self, on: bool);
}

/// Runs the demo for ever, on the model that the build script chose.
#[macro_export]
macro_rules! run {
    ($hardware:expr) => {{
        const IMAGE_BYTES: usize = $crate::size(env!("IMAGE_BYTES"));
        const ARENA_WORDS: usize = $crate::size(env!("ARENA_WORDS"));

        #[unsafe(link_section = ".model")]
        static IMAGE: $crate::Aligned<IMAGE_BYTES> =
            $crate::Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/model.img")));
        /// The KV cache, the activations and the logits.
        static ARENA: $crate::ConstStaticCell<[f32; ARENA_WORDS]> =
            $crate::ConstStaticCell::new([0.0; ARENA_WORDS]);

        $crate::run_demo($hardware, &IMAGE.0, ARENA.take())
    }};
}

/// The kernel reads aligned weights faster.
#[doc(hidden)]
#[repr(C, align(16))]
pub struct Aligned<const N: usize>(pub [u8; N]);

#[doc(hidden)]
pub const fn size(digits: &str) -> usize {
    match usize::from_str_radix(digits, 10) {
        Ok(size) => size,
        Err(_) => panic!("the build script gives sizes in decimal"),
    }
}

#[doc(hidden)]
pub fn run_demo(mut hardware: impl Hardware, image: &[u8], arena: &mut [f32]) -> ! {
    hardware.listen();
    // The checksum must be of what is in flash, not of what the compiler knows was put there.
    let mut demo = Demo::new(Running(hardware), core::hint::black_box(image), arena);
    loop {
        demo.step();
    }
}

struct Running<H>(H);

impl<H> ErrorType for Running<H> {
    type Error = ErrorKind;
}

impl<H> ReadReady for Running<H> {
    fn read_ready(&mut self) -> Result<bool, ErrorKind> {
        Ok(!inbox::is_empty())
    }
}

impl<H: Hardware> Read for Running<H> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, ErrorKind> {
        let Some(slot) = buffer.first_mut() else { return Ok(0) };
        loop {
            let received = inbox::take();
            self.0.listen();
            if let Some(received) = received {
                *slot = received.ok_or(ErrorKind::Other)?;
                return Ok(1);
            }
        }
    }
}

impl<H: Hardware> Write for Running<H> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        self.0.send(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        Ok(())
    }
}

impl<H: Hardware> Board for Running<H> {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn micros(&self) -> u64 {
        clock::micros()
    }

    fn set_led(&mut self, on: bool) {
        self.0.set_led(on);
    }

    fn idle(&mut self) {
        cortex_m::asm::wfi();
    }

    fn stack_high_water(&self) -> Option<usize> {
        Some(stack::high_water())
    }
}

/// The explorer follows a reset, and a monitor shows the banner again.
#[panic_handler]
fn restart(_: &core::panic::PanicInfo<'_>) -> ! {
    SCB::sys_reset()
}
