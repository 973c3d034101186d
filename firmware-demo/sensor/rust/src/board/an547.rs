//! Arm's MPS3 with the AN547 image, a Cortex-M55, sending on UART0.

use super::register::Register;

const UART0: usize = 0x5930_3000;

pub fn start() {
    Register(UART0 + 0x10).write(25_000_000 / 115_200); // BAUDDIV
    Register(UART0 + 0x08).write(1); // CTRL: transmit
}

/// Returns once the UART has taken the byte.
pub fn send(byte: u8) {
    Register(UART0).write(byte.into()); // DATA
    while Register(UART0 + 0x04).has(0) {} // STATE: the buffer is full
}
