//! What a file of firmware says about the machine that it needs.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use attnscope_boards::{BOARDS, Board, MACHINES, MODEL_SYMBOL, Machine, RP2040};

/// Far more than firmware has, with its debugging information.
const MAX_BYTES: u64 = 256 << 20;
const HEADER_BYTES: usize = 40;
/// In an Arm ELF's flags: floats are passed in the FPU's registers.
const HARD_FLOAT: u32 = 0x400;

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
            let is_demo = String::from_utf8_lossy(&bytes).contains(MODEL_SYMBOL);
            Ok(Program { machine, is_demo })
        };
        read().with_context(|| format!("cannot emulate {}", path.display()))
    }
}

/// The machine that has memory where a program starts.
fn machine_for(header: &[u8]) -> Result<&'static Machine> {
    if header.starts_with(b"UF2\n") {
        return Ok(&RP2040);
    }
    ensure!(
        header.len() == HEADER_BYTES && header.starts_with(b"\x7fELF"),
        "it is not an ELF or UF2 file; give the file that the linker made, or a flash image with \
         --image"
    );
    let word = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|byte| header[at + byte]));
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
    if let Some(board) = BOARDS.iter().filter(|board| !board.emulated).find(in_flash) {
        bail!(
            "it starts at {entry:#010x}, in the {}'s flash, and there is no {} to emulate; leave \
             out the ELF to run the same model on an emulated board",
            board.name,
            board.chip
        );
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
        assert_eq!(machine_for(b"UF2\n").unwrap().name, "Pico");
        assert!(machine(1, 40, 0x1000_0129, HARD_FLOAT).unwrap_err().contains("no RP2350"));
        assert!(machine(1, 243, 0x4200_0020, 0).unwrap_err().contains("no ESP32-C3"));
        assert!(machine(1, 243, 0x5000_0000, 0).unwrap_err().contains("0x50000000"));
        assert!(machine(2, 62, 0x1040, 0).unwrap_err().contains("32-bit"));
        assert!(machine_for(b"\x7fELF").is_err());
    }
}
