//! The demo on QEMU's RISC-V `virt` machine, built for the ESP32-C3's processor.
//!
//! It takes no interrupts. They only end a sleep, and QEMU holds bytes back until they are read.

#![no_std]
#![no_main]

use attnscope_boards::RISCV_VIRT;
use board_runtime::{Hardware, inbox};
use riscv::register::{mie, time};

const TICKS_A_MICRO: u64 = 10;
const SLEEP_MICROS: u64 = 10_000;

/// A device register that holds a `T`.
struct Register<T>(*mut T);

// A 16550 UART.
const DATA: Register<u8> = Register(0x1000_0000 as _);
const INTERRUPT_ENABLE: Register<u8> = Register(0x1000_0001 as _);
const LINE_STATUS: Register<u8> = Register(0x1000_0005 as _);
const RECEIVED: u8 = 1 << 0;
const READY_TO_SEND: u8 = 1 << 5;

// The interrupt controller, of which the UART is source 10.
const UART_SOURCE: u32 = 10;
const UART_PRIORITY: Register<u32> = Register((0x0c00_0000 + 4 * UART_SOURCE) as _);
const ENABLED_SOURCES: Register<u32> = Register(0x0c00_2000 as _);
const CLAIM: Register<u32> = Register(0x0c20_0004 as _);

const ALARM: Register<u64> = Register(0x0200_4000 as _);
const POWER: Register<u32> = Register(0x0010_0000 as _);
const RESTART: u32 = 0x7777;

impl<T> Register<T> {
    fn read(&self) -> T {
        // SAFETY: Every `Register` is an aligned device register, outside any Rust object.
        unsafe { self.0.read_volatile() }
    }

    fn write(&self, value: T) {
        // SAFETY: As for `read`, and none of them can make a device write to memory.
        unsafe { self.0.write_volatile(value) }
    }
}

struct Virt;

impl Hardware for Virt {
    fn name(&self) -> &'static str {
        RISCV_VIRT.name
    }

    fn send(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            while LINE_STATUS.read() & READY_TO_SEND == 0 {}
            DATA.write(byte);
        }
    }

    fn listen(&mut self) {
        while inbox::room() > 0 && LINE_STATUS.read() & RECEIVED != 0 {
            inbox::put(Some(DATA.read()));
        }
    }

    /// The machine has no LED.
    fn set_led(&mut self, _: bool) {}

    fn micros(&self) -> u64 {
        time::read64() / TICKS_A_MICRO
    }

    fn idle(&mut self) {
        ALARM.write(time::read64() + SLEEP_MICROS * TICKS_A_MICRO);
        riscv::asm::wfi();
        CLAIM.write(CLAIM.read());
    }
}

#[riscv_rt::entry]
fn main() -> ! {
    INTERRUPT_ENABLE.write(RECEIVED);
    UART_PRIORITY.write(1);
    ENABLED_SOURCES.write(1 << UART_SOURCE);
    // SAFETY: Interrupts stay off as a whole, so these two start no handler.
    unsafe {
        mie::set_mext();
        mie::set_mtimer();
    }
    board_runtime::run!(Virt)
}

/// The explorer follows a reset, and a monitor shows the banner again.
#[panic_handler]
fn restart(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {
        POWER.write(RESTART);
    }
}
