//! A Raspberry Pi Pico on its 12 MHz crystal, sending on UART0 (GP0).

use super::register::Register;

const CLOCKS: usize = 0x4000_8000;
const RESETS: usize = 0x4000_c000;
const GPIO0_CTRL: Register = Register(0x4001_4004);
const XOSC: usize = 0x4002_4000;
const UART0: usize = 0x4003_4000;

/// The boot ROM runs this first. It sets the flash up for code to run from it.
// SAFETY: `memory.x` keeps this section and this name for it alone.
#[unsafe(link_section = ".boot2")]
#[unsafe(no_mangle)]
static SECOND_STAGE: [u8; 256] = rp2040_boot2::BOOT_LOADER_W25Q080;

pub fn start() {
    Register(XOSC).write(0xfab << 12 | 0xaa0); // CTRL: ENABLE, 1 to 15 MHz
    while !Register(XOSC + 0x04).has(31) {} // STATUS: STABLE
    Register(CLOCKS + 0x30).write(2); // CLK_REF_CTRL: the crystal, which the core then follows
    Register(CLOCKS + 0x48).write(1 << 11); // CLK_PERI_CTRL: ENABLE, from the core's clock
    // IO_BANK0, PADS_BANK0 and UART0 leave their reset.
    for part in [5, 8, 22] {
        Register(RESETS).update(1 << part, 0);
        while !Register(RESETS + 0x08).has(part) {} // RESET_DONE
    }
    Register(UART0 + 0x24).write(6); // IBRD and FBRD: 12 MHz / 16 / 115,200 is 6 + 33/64.
    Register(UART0 + 0x28).write(33);
    Register(UART0 + 0x2c).write(3 << 5); // LCR_H: 8 bits
    Register(UART0 + 0x30).write(1 << 8 | 1); // CR: TXE, UARTEN
    GPIO0_CTRL.write(2); // Its function 2 is UART0 TX.
}

/// Returns once the byte has left.
pub fn send(byte: u8) {
    Register(UART0).write(byte.into()); // DR
    while Register(UART0 + 0x18).has(3) {} // FR: BUSY
}
