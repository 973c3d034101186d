//! Prints a line for each board, with tabs between: its folder, its target, the RAM that it leaves for
//! a model, the extensions of its prebuilt firmware and of the file that flashes it, its builds, the
//! `--store` and the build of its built-in model, and any emulator: `rp2040js`, or a QEMU command.

use attnscope_boards::{BOARDS, Board, Emulator, Kind, Machine};

fn command(machine: &Machine) -> String {
    match machine.emulator {
        Emulator::Qemu { program, flags, .. } => format!("{program} {}", flags.join(" ")),
        Emulator::Rp2040js => machine.emulator.name().into(),
    }
}

fn main() {
    for board @ &Board { folder, target, machine, format, prefers_integers, .. } in BOARDS {
        let cells = [
            folder,
            target,
            &board.model_ram().to_string(),
            format.prebuilt_extension(),
            format.extension(),
            &Vec::from_iter(board.firmware.iter().map(|firmware| firmware.name)).join(" "),
            if prefers_integers { "int8" } else { "f16" },
            board.firmware_for(Kind::text(prefers_integers)).name,
            &machine.map(command).unwrap_or_default(),
        ];
        println!("{}", cells.join("\t"));
    }
}
