//! The demo on Arm's MPS3 with the AN547 image: a Cortex-M55, whose Helium the kernel uses.
//!
//! No HAL covers this board. It needs only a CMSDK UART and one LED register.

#![no_std]
#![no_main]

use attnscope_boards::AN547;
use attnscope_wire::BAUD;
use board_runtime::{Hardware, cortex, inbox};
use cortex_m::interrupt::InterruptNumber;
use cortex_m::peripheral::NVIC;
use cortex_m_rt::{entry, exception};

const CORE_HERTZ: u32 = 32_000_000;
const PERIPHERAL_HERTZ: u32 = 25_000_000;

/// UART0 and the FPGA's LEDs, at their secure addresses.
#[derive(Clone, Copy)]
enum Register {
    Data = 0x5930_3000,
    State = 0x5930_3004,
    Control = 0x5930_3008,
    ClearInterrupt = 0x5930_300c,
    BaudDivider = 0x5930_3010,
    Leds = 0x5930_2000,
}

// These two mean "buffer full" in `State` and "enable" in `Control`, and name the interrupts.
const TRANSMIT: u32 = 1 << 0;
const RECEIVE: u32 = 1 << 1;
const RECEIVE_OVERRUN: u32 = 1 << 3;
const RECEIVE_INTERRUPT_ENABLE: u32 = 1 << 3;

impl Register {
    fn read(self) -> u32 {
        // SAFETY: Every `Register` is an aligned device register, outside any Rust object.
        unsafe { (self as usize as *const u32).read_volatile() }
    }

    fn write(self, value: u32) {
        // SAFETY: As for `read`, and none of them can make the device write to memory.
        unsafe { (self as usize as *mut u32).write_volatile(value) }
    }
}

/// QEMU before 8.2.7 and 9.1 signals a received byte on the transmit line. The UART's own transmit
/// interrupt stays off, so serving both lines is harmless elsewhere.
#[derive(Clone, Copy)]
enum Uart0 {
    Receive = 33,
    Transmit = 34,
}

// SAFETY: The numbers are constant, and are those of interrupts that this board has.
unsafe impl InterruptNumber for Uart0 {
    fn number(self) -> u16 {
        self as u16
    }
}

const LINES: [Uart0; 2] = [Uart0::Receive, Uart0::Transmit];

struct Mps3;

impl Hardware for Mps3 {
    fn name(&self) -> &'static str {
        AN547.name
    }

    fn send(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            while Register::State.read() & TRANSMIT != 0 {}
            Register::Data.write(byte.into());
        }
    }

    fn listen(&mut self) {
        for line in LINES {
            // SAFETY: No critical section relies on this interrupt being masked.
            unsafe { NVIC::unmask(line) };
        }
    }

    fn set_led(&mut self, on: bool) {
        Register::Leds.write(on.into());
    }

    fn micros(&self) -> u64 {
        cortex::micros()
    }

    fn idle(&mut self) {
        cortex::idle();
    }
}

#[entry]
fn main() -> ! {
    cortex::start_clock(cortex_m::Peripherals::take().unwrap().SYST, CORE_HERTZ);
    Register::BaudDivider.write(PERIPHERAL_HERTZ / BAUD);
    Register::Control.write(TRANSMIT | RECEIVE | RECEIVE_INTERRUPT_ENABLE);
    board_runtime::run!(Mps3)
}

/// Without a device crate every interrupt comes here, and only the UART's are enabled.
#[exception]
unsafe fn DefaultHandler(_: i16) {
    if inbox::room() == 0 {
        return LINES.into_iter().for_each(NVIC::mask);
    }
    Register::ClearInterrupt.write(RECEIVE);
    let state = Register::State.read();
    if state & RECEIVE_OVERRUN != 0 {
        Register::State.write(RECEIVE_OVERRUN);
        inbox::put(None);
    }
    if state & RECEIVE != 0 {
        inbox::put(Some(Register::Data.read() as u8));
    }
}
