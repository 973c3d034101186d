//! What the demo needs from any board: a receive queue and its memory, and on Cortex-M a clock.
//!
//! A board sets up its pins, implements [`Hardware`], fills the [`inbox`], and
//! ends its `main` with [`run!`].

#![no_std]

#[cfg(target_arch = "arm")]
pub mod cortex;
pub mod inbox;
mod stack;

#[doc(hidden)]
pub use attnscope_app as app;
use attnscope_app::{Board, Demo, Problem, Program};
use embedded_io::{ErrorKind, ErrorType, Read, ReadReady, Write};
#[doc(hidden)]
pub use static_cell::ConstStaticCell;

/// What differs between boards.
pub trait Hardware {
    /// What to call the board.
    fn name(&self) -> &'static str;

    /// Sends every byte, or drops those that nobody takes. It never waits for ever.
    fn send(&mut self, bytes: &[u8]);

    /// Is called while the inbox has room. It turns the receive interrupt on or, if the port holds
    /// bytes back until they are read, moves them to the inbox itself.
    fn listen(&mut self);

    /// Lights the LED, or puts it out.
    fn set_led(&mut self, on: bool);

    /// Microseconds since the start.
    fn micros(&self) -> u64;

    /// Waits for a received byte, or for a few milliseconds at most.
    fn idle(&mut self);
}

/// Runs the demo for ever, on the model that the build script chose.
#[macro_export]
macro_rules! run {
    ($hardware:expr) => {{
        const IMAGE_BYTES: usize = $crate::size(env!("IMAGE_BYTES"));
        const COPIED_BYTES: usize = $crate::size(env!("COPIED_BYTES"));
        const ARENA_WORDS: usize = $crate::size(env!("ARENA_WORDS"));

        // The ESP32-C3's boot loader maps no section of constants but the usual one.
        #[cfg_attr(target_arch = "arm", unsafe(link_section = ".model"))]
        #[unsafe(export_name = env!("MODEL_SYMBOL"))]
        static IMAGE: $crate::Aligned<IMAGE_BYTES> =
            $crate::Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/model.img")));
        /// The KV cache, the activations and the logits.
        static ARENA: $crate::ConstStaticCell<[f32; ARENA_WORDS]> =
            $crate::ConstStaticCell::new([0.0; ARENA_WORDS]);
        /// Room for the whole image, or for none of it.
        static IMAGE_IN_RAM: $crate::ConstStaticCell<$crate::Aligned<COPIED_BYTES>> =
            $crate::ConstStaticCell::new($crate::Aligned([0; COPIED_BYTES]));

        let load = include!(concat!(env!("OUT_DIR"), "/program.rs"));
        // The checksum must be of what is in flash, not of what the compiler knows was put there.
        let image = $crate::fastest(core::hint::black_box(&IMAGE.0), &mut IMAGE_IN_RAM.take().0);
        $crate::run_demo($hardware, || load(image, ARENA.take()))
    }};
}

/// The kernel reads aligned weights faster.
#[doc(hidden)]
#[repr(C, align(16))]
pub struct Aligned<const N: usize>(pub [u8; N]);

/// The image in `ram` if that has room for it. Every run reads every weight, and through a small
/// cache that can take longer than the arithmetic does.
#[doc(hidden)]
pub fn fastest(flash: &'static [u8], ram: &'static mut [u8]) -> &'static [u8] {
    let Some(copy) = ram.get_mut(..flash.len()) else { return flash };
    copy.copy_from_slice(flash);
    copy
}

#[doc(hidden)]
pub const fn size(digits: &str) -> usize {
    match usize::from_str_radix(digits, 10) {
        Ok(size) => size,
        Err(_) => panic!("the build script gives sizes in decimal"),
    }
}

#[doc(hidden)]
pub fn run_demo<P: Program>(
    mut hardware: impl Hardware,
    load: impl FnOnce() -> Result<P, Problem>,
) -> ! {
    hardware.listen();
    stack::paint();
    let mut demo = Demo::new(Running(hardware), load());
    loop {
        demo.step();
    }
}

struct Running<H>(H);

impl<H> ErrorType for Running<H> {
    type Error = ErrorKind;
}

impl<H: Hardware> ReadReady for Running<H> {
    fn read_ready(&mut self) -> Result<bool, ErrorKind> {
        if inbox::is_half_empty() {
            self.0.listen();
        }
        Ok(!inbox::is_empty())
    }
}

impl<H: Hardware> Read for Running<H> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, ErrorKind> {
        let Some(slot) = buffer.first_mut() else { return Ok(0) };
        loop {
            if let Some(received) = inbox::take() {
                *slot = received.ok_or(ErrorKind::Other)?;
                return Ok(1);
            }
            self.0.listen();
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
        self.0.micros()
    }

    fn set_led(&mut self, on: bool) {
        self.0.set_led(on);
    }

    fn idle(&mut self) {
        self.0.idle();
    }

    fn stack_high_water(&self) -> Option<usize> {
        Some(stack::high_water())
    }
}
