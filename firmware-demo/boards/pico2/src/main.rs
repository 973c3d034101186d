//! The demo on a Raspberry Pi Pico 2, as a USB serial port.

#![no_std]
#![no_main]

mod usb;

use attnscope_wire::board::PICO_2;
use board_runtime::{Hardware, clock};
use embedded_hal::digital::OutputPin;
use rp235x_hal::block::ImageDef;
use rp235x_hal::gpio::bank0::Gpio25;
use rp235x_hal::gpio::{FunctionSioOutput, Pin, Pins, PullDown};
use rp235x_hal::usb::UsbBus;
use rp235x_hal::{Clock, Sio, Watchdog, clocks, pac};

const CRYSTAL_HERTZ: u32 = 12_000_000;

/// Tells the boot ROM that this is a program for the Arm cores, in their secure state.
#[unsafe(link_section = ".start_block")]
#[used]
static IMAGE_DEF: ImageDef = ImageDef::secure_exe();

struct Pico {
    serial: usb::Serial,
    led: Pin<Gpio25, FunctionSioOutput, PullDown>,
}

impl Hardware for Pico {
    fn name(&self) -> &'static str {
        PICO_2.name
    }

    fn send(&mut self, bytes: &[u8]) {
        self.serial.send(bytes);
    }

    fn listen(&mut self) {
        self.serial.listen();
    }

    fn set_led(&mut self, on: bool) {
        let Ok(()) = self.led.set_state(on.into());
    }
}

#[rp235x_hal::entry]
fn main() -> ! {
    let core = cortex_m::Peripherals::take().unwrap();
    let mut chip = pac::Peripherals::take().unwrap();
    let clocks = clocks::init_clocks_and_plls(
        CRYSTAL_HERTZ,
        chip.XOSC,
        chip.CLOCKS,
        chip.PLL_SYS,
        chip.PLL_USB,
        &mut chip.RESETS,
        &mut Watchdog::new(chip.WATCHDOG),
    )
    .unwrap();
    clock::start(core.SYST, clocks.system_clock.freq().to_Hz());

    let gpio = Sio::new(chip.SIO).gpio_bank0;
    let pins = Pins::new(chip.IO_BANK0, chip.PADS_BANK0, gpio, &mut chip.RESETS);
    let bus = UsbBus::new(chip.USB, chip.USB_DPRAM, clocks.usb_clock, true, &mut chip.RESETS);

    let led = pins.gpio25.into_push_pull_output();
    board_runtime::run!(Pico { serial: usb::Serial::new(bus), led })
}
