//! The demo on a Nucleo-F401RE, F411RE or F446RE, over the ST-LINK's serial port.

#![no_std]
#![no_main]

use attnscope_boards::NUCLEO_F4;
use attnscope_wire::BAUD;
use board_runtime::{Hardware, cortex, inbox};
use cortex_m::peripheral::NVIC;
use stm32f4xx_hal::gpio::{Output, PA5};
use stm32f4xx_hal::pac::{self, Interrupt, USART2, interrupt};
use stm32f4xx_hal::prelude::*;
use stm32f4xx_hal::serial::Tx;
use stm32f4xx_hal::{nb, rcc};

/// QEMU clocks the core at this, whatever the clock controller is told.
const EMULATED_HERTZ: u32 = 168_000_000;

struct Nucleo {
    serial: Tx<USART2>,
    led: PA5<Output>,
}

impl Hardware for Nucleo {
    fn name(&self) -> &'static str {
        NUCLEO_F4.name
    }

    fn send(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let _ = nb::block!(self.serial.write(byte));
        }
    }

    fn listen(&mut self) {
        // SAFETY: No critical section relies on this interrupt being masked.
        unsafe { NVIC::unmask(Interrupt::USART2) };
    }

    fn set_led(&mut self, on: bool) {
        self.led.set_state(on.into());
    }

    fn micros(&self) -> u64 {
        cortex::micros()
    }

    fn idle(&mut self) {
        cortex::idle();
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let (core, chip) = (cortex_m::Peripherals::take().unwrap(), pac::Peripherals::take().unwrap());
    // A real chip starts on its internal oscillator, so only an emulator says that it is not ready.
    let is_emulated = chip.RCC.cr().read().hsirdy().bit_is_clear();
    if !is_emulated {
        // Otherwise a probe cannot attach while the demo sleeps, which is most of the time.
        chip.DBGMCU.cr().modify(|_, control| control.dbg_sleep().set_bit());
    }
    let clocks = rcc::Config::hsi();
    let mut rcc =
        chip.RCC.freeze(if cfg!(feature = "pll") { clocks.sysclk(84.MHz()) } else { clocks });
    cortex::start_clock(
        core.SYST,
        if is_emulated { EMULATED_HERTZ } else { rcc.clocks.hclk().raw() },
    );

    let pins = chip.GPIOA.split(&mut rcc);
    let serial = chip.USART2.serial::<u8>((pins.pa2, pins.pa3), BAUD.bps(), &mut rcc).unwrap();
    let (serial, mut receiver) = serial.split();
    receiver.listen();

    board_runtime::run!(Nucleo { serial, led: pins.pa5.into_push_pull_output() })
}

#[interrupt]
fn USART2() {
    if inbox::room() == 0 {
        return NVIC::mask(Interrupt::USART2);
    }
    // SAFETY: Nothing else reads the data register, and `main` has dropped the receiving half.
    let usart = unsafe { USART2::steal() };
    // Reading the status and then the data clears both the byte's flag and an overrun's.
    let status = usart.sr().read();
    let byte = usart.dr().read().dr().bits() as u8;
    if status.rxne().bit_is_set() {
        inbox::put(Some(byte));
    }
    if status.ore().bit_is_set() {
        inbox::put(None);
    }
}
