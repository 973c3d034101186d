//! The emulated machines, for the boards and for users' own firmware.

/// A machine that an emulator provides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Machine {
    /// What it stands for, for people.
    pub name: &'static str,
    /// Its kind of processor, as an ELF header's `e_machine` numbers it.
    pub processor: u16,
    /// What runs it.
    pub emulator: Emulator,
    /// The address of the memory that it starts programs in.
    pub origin: u32,
    /// The size of that memory, in bytes.
    pub size: u32,
    /// What to check when firmware stays silent on it.
    pub advice: &'static str,
}

/// A program that emulates a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emulator {
    /// One of QEMU's programs.
    Qemu {
        /// Its name.
        program: &'static str,
        /// The Debian package that has it.
        package: &'static str,
        /// The flags that choose the machine. They come just before the firmware's `-serial`.
        flags: &'static [&'static str],
    },
    /// rp2040js, through the script in `firmware-demo/boards/pico/emulator`.
    Rp2040js,
}

impl Emulator {
    /// Its name, for people.
    pub const fn name(&self) -> &'static str {
        match self {
            Self::Qemu { .. } => "QEMU",
            Self::Rp2040js => "rp2040js",
        }
    }
}

impl Machine {
    /// Whether a program that starts at `address` is linked for this machine.
    pub fn holds(&self, address: u32) -> bool {
        address.wrapping_sub(self.origin) < self.size
    }
}

const ARM: u16 = 40;
const RISC_V: u16 = 243;

const fn qemu_arm(flags: &'static [&'static str]) -> Emulator {
    Emulator::Qemu { program: "qemu-system-arm", package: "qemu-system-arm", flags }
}

/// An STM32F405, which runs Nucleo-F4 images with USART2 as their port.
pub(super) const NETDUINO: Machine = Machine {
    name: "Nucleo-F4",
    processor: ARM,
    emulator: qemu_arm(&["-M", "netduinoplus2", "-serial", "null"]),
    origin: 0x0800_0000,
    size: 1 << 20,
    advice: "check that the firmware writes to USART2 and stays on the reset clock, since QEMU's \
             PLL never locks",
};

pub(super) const MPS3: Machine = Machine {
    name: "MPS3 AN547",
    processor: ARM,
    emulator: qemu_arm(&["-M", "mps3-an547"]),
    origin: 0,
    size: 512 << 10,
    advice: "check that the firmware writes to the first UART",
};

/// The generic RISC-V machine, with its 16550 UART.
pub(super) const VIRT: Machine = Machine {
    name: "RISC-V virt",
    processor: RISC_V,
    emulator: Emulator::Qemu {
        program: "qemu-system-riscv32",
        package: "qemu-system-misc",
        flags: &["-M", "virt", "-bios", "none"],
    },
    origin: 0x8000_0000,
    size: 128 << 20,
    advice: "check that the firmware writes to the first UART",
};

/// The first core of an RP2040, with its USB port.
pub const RP2040: Machine = Machine {
    name: "Pico",
    processor: ARM,
    emulator: Emulator::Rp2040js,
    origin: 0x1000_0000,
    size: 16 << 20,
    advice: "check that the firmware writes to its USB serial port, from the first core",
};

/// Every machine that `attnscope live --emulate` starts. No two have the same memory.
pub const MACHINES: &[Machine] = &[NETDUINO, MPS3, VIRT, RP2040];
