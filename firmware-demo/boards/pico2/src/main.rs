//! The demo on a Raspberry Pi Pico 2, as a USB serial port.

#![no_std]
#![no_main]

use attnscope_boards::PICO_2;
use board_runtime::cortex;
use pico_usb::{Pico, Usb};
use rp235x_hal::block::ImageDef;
use rp235x_hal::gpio::Pins;
use rp235x_hal::pac::{self, Interrupt, interrupt};
use rp235x_hal::rom_data::sys_info_api;
use rp235x_hal::usb::UsbBus;
use rp235x_hal::{Clock, Sio, Watchdog, clocks};
use usb_device::bus::UsbBusAllocator;

const CRYSTAL_HERTZ: u32 = 12_000_000;

/// Tells the boot ROM that this is a program for the Arm cores, in their secure state.
///
/// `#[used]` would mark the ELF as GNU's, which picotool 2.0 refuses, so `memory.ld` names it instead.
#[unsafe(link_section = ".start_block")]
#[unsafe(no_mangle)]
static IMAGE_DEF: ImageDef = ImageDef::secure_exe();

static USB: Usb<UsbBus> = Usb::stopped();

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
    cortex::start_clock(core.SYST, clocks.system_clock.freq().to_Hz());

    let gpio = Sio::new(chip.SIO).gpio_bank0;
    let pins = Pins::new(chip.IO_BANK0, chip.PADS_BANK0, gpio, &mut chip.RESETS);
    let bus = UsbBus::new(chip.USB, chip.USB_DPRAM, clocks.usb_clock, true, &mut chip.RESETS);
    let bus = cortex_m::singleton!(: UsbBusAllocator<UsbBus> = UsbBusAllocator::new(bus));
    USB.start(bus.unwrap(), "attnscope Pico 2", chip_id());

    let led = pins.gpio25.into_push_pull_output();
    board_runtime::run!(Pico::new(PICO_2.name, &USB, Interrupt::USBCTRL_IRQ, led))
}

fn chip_id() -> u64 {
    let info = sys_info_api::chip_info().ok().flatten();
    info.map_or(0, |info| u64::from(info.wafer_id) << 32 | u64::from(info.device_id))
}

#[interrupt]
fn USBCTRL_IRQ() {
    USB.serve(Interrupt::USBCTRL_IRQ);
}
