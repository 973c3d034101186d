//! QEMU's 32-bit RISC-V `virt` machine, sending on its 16550 UART.

pub use riscv_rt::entry;

pub const NAME: &str = "RISC-V virt (Rust)";

const UART_DATA: *mut u8 = 0x1000_0000 as _;
const UART_LINE_STATUS: *const u8 = 0x1000_0005 as _;
/// The low half of the machine timer, which counts at 10 MHz.
const MTIME: *const u32 = 0x0200_bff8 as _;

pub fn start() {}

pub fn send(byte: u8) {
    // SAFETY: these are the machine's UART registers, and nothing else uses them.
    unsafe {
        while UART_LINE_STATUS.read_volatile() & 1 << 5 == 0 {} // THRE
        UART_DATA.write_volatile(byte);
    }
}

pub fn wait_a_step() {
    // SAFETY: this is the machine's timer, and reading it changes nothing.
    let now = || unsafe { MTIME.read_volatile() };
    let start = now();
    while now().wrapping_sub(start) < 10_000_000 / crate::STEPS_A_SECOND {}
}
