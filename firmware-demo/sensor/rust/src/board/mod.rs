//! The board that `build.rs` chose. Firmware of your own would use its chip's HAL.

#[cfg_attr(nucleo, path = "nucleo.rs")]
#[cfg_attr(pico, path = "pico.rs")]
#[cfg_attr(an547, path = "an547.rs")]
mod chip;
mod register;

use core::fmt::{self, Write};

pub use chip::start;
use register::Register;

const AIRCR: Register = Register(0xe000_ed0c);

/// Sends a line on the serial port, at 115,200 baud.
pub fn print(line: fmt::Arguments<'_>) {
    let _ = write!(Serial, "{line}\r\n");
}

/// Ends an emulator. A real Pico stops at a breakpoint, and the other boards start again.
pub fn finish() -> ! {
    loop {
        if cfg!(pico) {
            // SAFETY: the instruction only halts the core.
            unsafe { core::arch::asm!("bkpt") }
        } else {
            AIRCR.update(0xffff << 16, 0x05fa << 16 | 1 << 2); // VECTKEY, SYSRESETREQ
        }
    }
}

struct Serial;

impl Write for Serial {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(chip::send);
        Ok(())
    }
}
