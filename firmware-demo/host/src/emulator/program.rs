//! What a file of firmware says about the machine that it needs.

use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use attnscope_boards::{
    BOARDS, Board, DEMO_MARK, ESP32_C3, Format, MACHINES, Machine, NUCLEO_F4, RP2040,
};

/// Far more than firmware has, with its debugging information.
const MAX_BYTES: u64 = 256 << 20;
const HEADER_BYTES: usize = 40;
/// In an Arm ELF's flags: floats are passed in the FPU's registers.
const HARD_FLOAT: u32 = 0x400;
/// The first byte of an Espressif chip's flash.
const ESPRESSIF_MAGIC: u8 = 0xe9;
/// Where an STM32F4's stack can start.
const SRAM: RangeInclusive<u32> = 0x2000_0000..=0x2003_0000;

/// Firmware that can be emulated.
pub(super) struct Program {
    pub machine: &'static Machine,
    /// Whether it is the demo. That never waits in a busy loop, so it can be run by a clock that
    /// counts instructions, under which such a wait would take minutes.
    pub is_demo: bool,
}

impl Program {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || -> Result<_> {
            let (mut file, mut bytes) = (File::open(path)?, Vec::new());
            file.by_ref().take(HEADER_BYTES as u64).read_to_end(&mut bytes)?;
            let machine = machine_for(&bytes)?;
            file.take(MAX_BYTES).read_to_end(&mut bytes)?;
            let is_demo = String::from_utf8_lossy(&bytes).contains(DEMO_MARK);
            Ok(Program { machine, is_demo })
        };
        read().with_context(|| format!("cannot emulate {}", path.display()))
    }
}

/// The machine that has memory where a program starts.
fn machine_for(header: &[u8]) -> Result<&'static Machine> {
    const UNKNOWN: &str = "it is not an ELF or UF2 file, or a Nucleo's .bin; give the file that the \
                           linker made, or a flash image with --image";
    ensure!(header.len() == HEADER_BYTES, UNKNOWN);
    let word = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|byte| header[at + byte]));
    let missing = |board: &Board| {
        anyhow!(
            "it is for the {}, and there is no {} to emulate; leave out the file to run the same \
             model on an emulated board",
            board.name,
            board.chip
        )
    };
    let mut not_emulated = BOARDS.iter().filter(|board| !board.emulated);
    if header.starts_with(b"UF2\n") {
        let has_family =
            |it: &&Board| matches!(it.format, Format::Uf2 { family, .. } if family == word(28));
        return not_emulated.find(has_family).map_or(Ok(&RP2040), |board| Err(missing(board)));
    }
    if !header.starts_with(b"\x7fELF") {
        // A Cortex-M's flash starts with the top of its stack, and then its entry point.
        let is_started = |nucleo: &&Machine| SRAM.contains(&word(0)) && nucleo.holds(word(4));
        return NUCLEO_F4.machine.filter(is_started).ok_or_else(|| match header[0] {
            ESPRESSIF_MAGIC if word(4) >> 24 == 0x40 => missing(&ESP32_C3),
            _ => anyhow!(UNKNOWN),
        });
    }
    let (is_32_bit, processor, entry) = (header[4] == 1, word(18) as u16, word(24));
    let mut machines = MACHINES.iter().filter(|machine| machine.processor == processor).peekable();
    ensure!(
        is_32_bit && machines.peek().is_some(),
        "it is not built for a 32-bit Arm or RISC-V microcontroller"
    );
    // A Pico 2 has its flash where a Pico has, but it also has an FPU.
    let can_run = |machine: &Machine| *machine != RP2040 || word(36) & HARD_FLOAT == 0;
    if let Some(machine) = machines.find(|machine| machine.holds(entry) && can_run(machine)) {
        return Ok(machine);
    }
    let in_flash = |board: &&Board| (entry.wrapping_sub(board.origin) as usize) < board.flash;
    if let Some(board) = not_emulated.find(in_flash) {
        return Err(missing(board));
    }
    let places: Vec<_> =
        MACHINES.iter().map(|m| format!("{:#010x} ({})", m.origin, m.name)).collect();
    bail!("it starts at {entry:#010x}; link it at one of {}", places.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine(class: u8, processor: u8, entry: u32, flags: u32) -> Result<&'static str, String> {
        let mut header = [0; HEADER_BYTES];
        header[..4].copy_from_slice(b"\x7fELF");
        (header[4], header[18]) = (class, processor);
        header[24..28].copy_from_slice(&entry.to_le_bytes());
        header[36..].copy_from_slice(&flags.to_le_bytes());
        machine_for(&header).map(|machine| machine.name).map_err(|error| error.to_string())
    }

    #[test]
    fn the_load_address_picks_the_machine() {
        assert_eq!(machine(1, 40, 0x0800_01a9, HARD_FLOAT), Ok("Nucleo-F4"));
        assert_eq!(machine(1, 40, 0x0000_0801, HARD_FLOAT), Ok("MPS3 AN547"));
        assert_eq!(machine(1, 243, 0x8000_0000, 0), Ok("RISC-V virt"));
        assert_eq!(machine(1, 40, 0x1000_01c1, 0), Ok("Pico"));
        assert!(machine(1, 40, 0x1000_0129, HARD_FLOAT).unwrap_err().contains("no RP2350"));
        assert!(machine(1, 243, 0x4200_0020, 0).unwrap_err().contains("no ESP32-C3"));
        assert!(machine(1, 243, 0x5000_0000, 0).unwrap_err().contains("0x50000000"));
        assert!(machine(2, 62, 0x1040, 0).unwrap_err().contains("32-bit"));
        assert!(machine_for(b"\x7fELF").is_err());
    }

    #[test]
    fn a_file_that_flashes_a_board_picks_it_too() {
        let machine = |first: u32, second: u32, family: u32| {
            let header = [first, second, 0, 0, 0, 0, 0, family, 0, 0].map(u32::to_le_bytes);
            machine_for(header.as_flattened()).map(|it| it.name).map_err(|error| error.to_string())
        };
        let uf2 = u32::from_le_bytes(*b"UF2\n");
        assert_eq!(machine(uf2, 0, 0xe48b_ff56), Ok("Pico"));
        assert!(machine(uf2, 0, 0xe48b_ff59).unwrap_err().contains("no RP2350"));
        assert_eq!(machine(0x2001_8000, 0x0800_01a9, 0), Ok("Nucleo-F4"));
        assert!(machine(0x2001_8000, 0x1000_01a9, 0).unwrap_err().contains("not an ELF"));
        assert!(machine(0x2f02_03e9, 0x403c_bf1a, 0).unwrap_err().contains("no ESP32-C3"));
    }
}
