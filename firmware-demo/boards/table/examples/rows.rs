//! Prints a line for each board, with tabs between its folder, its target, the flash and the RAM that
//! are set aside for its firmware, and its emulator if it has one: `rp2040js`, or a QEMU command.

use attnscope_boards::{BOARDS, Board, Emulator, FIRMWARE_FLASH, FIRMWARE_RAM, Machine};

fn command(machine: &Machine) -> String {
    match machine.emulator {
        Emulator::Qemu { program, flags, .. } => format!("{program} {}", flags.join(" ")),
        Emulator::Rp2040js => machine.emulator.name().into(),
    }
}

fn main() {
    for Board { folder, target, machine, .. } in BOARDS {
        let emulator = machine.map(command).unwrap_or_default();
        println!("{folder}\t{target}\t{FIRMWARE_FLASH}\t{FIRMWARE_RAM}\t{emulator}");
    }
}
