//! The one table of the demo boards.
//!
//! The `attnscope` command and the boards' firmware read it here, and the example `rows` prints it
//! for scripts. Any release may change this crate.

#![no_std]

mod firmware;
mod fit;
mod machine;

pub use self::firmware::{DEMO_MARK, Firmware, Format, Kind, Mark};
pub use self::fit::{Needs, TooLarge};
pub use self::machine::{Emulator, MACHINES, Machine, RP2040};
use self::machine::{MPS3, NETDUINO, VIRT};

const KIB: usize = 1024;

/// The RAM that is set aside for the firmware's stack and buffers, besides the model's arena.
pub const FIRMWARE_RAM: usize = 16 * KIB;

/// The USB vendor and product of the Picos' firmware: the pair that pid.codes keeps for testing.
pub const USB_PRODUCT: (u16, u16) = (0x1209, 0x0001);

/// The ESP32-C3's flash that its `flash` leaves out: 64 KiB for the boot loader and the partition
/// table, and as much for the padding between a program's constants and its code.
pub const ESP32_C3_RESERVED: usize = 128 * KIB;

/// STMicroelectronics, as a USB vendor.
const ST: u16 = 0x0483;

/// Espressif, likewise.
pub const ESPRESSIF: u16 = 0x303a;

/// A demo board.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Board {
    /// Its name, for people.
    pub name: &'static str,
    /// Its folder in `firmware-demo/boards`.
    pub folder: &'static str,
    /// The Rust target that it is built for.
    pub target: &'static str,
    /// Its flash, in bytes.
    pub flash: usize,
    /// Its RAM, in bytes.
    pub ram: usize,
    /// Whether an emulator runs its image.
    pub emulated: bool,
    /// The machine that does so.
    pub machine: Option<&'static Machine>,
    /// Its microcontroller.
    pub chip: &'static str,
    /// The address at which its code starts.
    pub origin: u32,
    /// The USB vendors and products that its serial port can have.
    pub usb: &'static [(u16, u16)],
    /// Whether its processor lacks an FPU, so that it has the built-in model in int8.
    pub prefers_integers: bool,
    /// The address at which it reads its flash as data.
    pub flash_address: u32,
    /// The builds of its firmware. A model gets the first that runs it.
    pub firmware: &'static [Firmware],
    /// The file that flashes it.
    pub format: Format,
}

/// One image serves three Nucleos, so it has the memory of the smallest, the F401RE.
pub const NUCLEO_F4: Board = Board {
    name: "Nucleo-F4",
    folder: "nucleo-f4",
    target: "thumbv7em-none-eabihf",
    flash: 512 * KIB,
    ram: 96 * KIB,
    emulated: true,
    machine: Some(&NETDUINO),
    chip: "STM32F4",
    origin: NETDUINO.origin,
    // The ST-LINK/V2-1 and V3 probes that have a serial port.
    usb: &[
        (ST, 0x374b),
        (ST, 0x374e),
        (ST, 0x374f),
        (ST, 0x3752),
        (ST, 0x3753),
        (ST, 0x3754),
        (ST, 0x3757),
    ],
    prefers_integers: false,
    flash_address: NETDUINO.origin,
    // The code for every kind of model would leave too little flash for `stories260K`.
    firmware: &[Firmware::FLOATS, Firmware::INTEGERS],
    format: Format::StLink,
};

/// The Raspberry Pi Pico, on one of its Cortex-M0+ cores.
pub const PICO: Board = Board {
    name: "Pico",
    folder: "pico",
    target: "thumbv6m-none-eabi",
    flash: 2048 * KIB,
    ram: 264 * KIB,
    emulated: true,
    machine: Some(&RP2040),
    chip: "RP2040",
    origin: RP2040.origin,
    usb: &[USB_PRODUCT],
    prefers_integers: true,
    flash_address: RP2040.origin,
    firmware: &[Firmware::ALL],
    format: Format::Uf2 { family: 0xe48b_ff56, drive: "RPI-RP2" },
};

/// An ESP32-C3 with 4 MiB of flash, less its boot loader, and the RAM that `esp-hal` gives a program.
pub const ESP32_C3: Board = Board {
    name: "ESP32-C3",
    folder: "esp32c3",
    target: "riscv32imc-unknown-none-elf",
    flash: 3968 * KIB,
    ram: 304 * KIB,
    emulated: false,
    machine: None,
    chip: "ESP32-C3",
    origin: 0x4200_0000,
    // The chip's own USB serial and JTAG port.
    usb: &[(ESPRESSIF, 0x1001)],
    prefers_integers: true,
    // The firmware maps its model into the upper half of the data bus, which a program never uses.
    flash_address: 0x3c40_0000,
    firmware: &[Firmware::ALL],
    format: Format::Espressif,
};

/// The Raspberry Pi Pico 2, on one of its Cortex-M33 cores.
pub const PICO_2: Board = Board {
    name: "Pico 2",
    folder: "pico2",
    target: "thumbv8m.main-none-eabihf",
    flash: 4096 * KIB,
    ram: 520 * KIB,
    emulated: false,
    machine: None,
    chip: "RP2350",
    origin: 0x1000_0000,
    usb: &[USB_PRODUCT],
    prefers_integers: false,
    flash_address: 0x1000_0000,
    // The first leaves room for `bert-tiny` with 11,600 pieces.
    firmware: &[Firmware::TEXT_IN_FLOATS, Firmware::ALL],
    // The family of programs for its Arm cores, in their secure state.
    format: Format::Uf2 { family: 0xe48b_ff59, drive: "RP2350" },
};

/// Arm's MPS3 with the AN547 image: a Cortex-M55 with QSPI flash and on-chip SRAM.
pub const AN547: Board = Board {
    name: "MPS3 AN547",
    folder: "an547",
    target: "thumbv8m.main-none-eabihf",
    flash: 8192 * KIB,
    ram: 4096 * KIB,
    emulated: true,
    machine: Some(&MPS3),
    chip: "SSE-300",
    origin: MPS3.origin,
    usb: &[],
    prefers_integers: false,
    flash_address: 0x2800_0000,
    firmware: &[Firmware::ALL],
    format: Format::Elf,
};

/// QEMU's generic RISC-V machine, which stands in for the ESP32-C3's processor.
pub const RISCV_VIRT: Board = Board {
    name: "RISC-V virt",
    folder: "riscv-virt",
    target: ESP32_C3.target,
    flash: 8192 * KIB,
    ram: 4096 * KIB,
    emulated: true,
    machine: Some(&VIRT),
    chip: "RV32IMC",
    origin: VIRT.origin,
    usb: &[],
    prefers_integers: true,
    flash_address: VIRT.origin,
    firmware: &[Firmware::ALL],
    format: Format::Elf,
};

/// Every board, smallest first.
pub const BOARDS: &[Board] = &[NUCLEO_F4, PICO, ESP32_C3, PICO_2, AN547, RISCV_VIRT];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_agrees_with_itself() {
        assert!(BOARDS.is_sorted_by_key(|board| board.flash));
        for board in BOARDS {
            assert_eq!(board.emulated, board.machine.is_some(), "{}", board.name);
            if let Some(machine) = board.machine {
                assert!(
                    MACHINES.contains(machine) && machine.holds(board.origin),
                    "{}",
                    board.name
                );
            }
        }
        for machine in MACHINES {
            assert_eq!(MACHINES.iter().filter(|other| other.holds(machine.origin)).count(), 1);
        }
    }

    #[test]
    fn an_esp32c3_leaves_its_boot_loader_and_reads_its_flash_at_full_speed() {
        let config = include_str!("../../esp32c3/.cargo/config.toml");
        let runner = config.lines().find(|line| line.starts_with("runner")).unwrap();
        assert!(runner.contains("--after watchdog-reset"), "{runner}");
        assert!(runner.contains("--flash-freq 80mhz"), "{runner}");
    }
}
