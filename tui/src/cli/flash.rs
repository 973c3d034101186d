//! `--board`, with which `pack` and `convert` write the demo firmware and their model as one file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use attnscope_boards::{BOARDS, Board, Format, Kind};
use attnscope_convert::flashable::Flashable;
use attnscope_engine::files::extension;
use attnscope_engine::text::safe;
use attnscope_host::firmware;
use attnscope_host::firmware::drive::{self, Drive};

use clap::builder::PossibleValuesParser;

use super::output::{Binary, note, remark, usage};

#[derive(Debug, clap::Args)]
pub struct ForBoard {
    /// Write this board's firmware with the model: .uf2 for a Pico, .bin for a Nucleo or an ESP32-C3, and .elf for the others. -o may be the board's drive
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(BOARDS.iter().map(|board| board.folder)))]
    board: Option<String>,
}

/// A board, and where its file goes.
pub struct Flash {
    board: &'static Board,
    is_on_drive: bool,
}

impl ForBoard {
    /// Checks `output` before any work is done. If that is a board's drive, it becomes a file there.
    pub fn check(&self, output: &mut PathBuf) -> Result<Option<Flash>> {
        let Some(board) = self.board.as_deref().and_then(firmware::board) else {
            return match extension(output).as_str() {
                "uf2" => Err(usage("a .uf2 file holds firmware too; give --board pico or pico2")),
                _ => Ok(None),
            };
        };
        let wanted = board.format.extension();
        if output.as_os_str() == "-" {
            return Ok(Some(Flash { board, is_on_drive: false }));
        }
        if Drive::at(output).is_some() {
            output.push(format!("model.{wanted}"));
        }
        let shown = output.display();
        if extension(output) != wanted {
            return Err(usage(format!(
                "for the {}, -o must end in .{wanted} or be a board's drive, and {shown} is neither",
                board.name
            )));
        }
        let drive = output.parent().and_then(Drive::at);
        let checked = drive.map(|drive| drive.check(board)).transpose();
        checked.with_context(|| format!("cannot write {shown}"))?;
        Ok(Some(Flash { board, is_on_drive: drive.is_some() }))
    }
}

impl Flash {
    /// Writes the firmware and a flash `image`, and gives a paragraph that says what to do next.
    pub fn write(&self, image: &[u8], output: Binary<'_>) -> Result<String> {
        let (board, model) = (self.board, Flashable::new(image.to_vec())?);
        let file = firmware::join(board, &model, note)?;
        match output {
            Binary::File(path, _) if self.is_on_drive => drive::write(path, &file)?,
            _ => output.write(|out| Ok(out.write_all(&file)?))?,
        }
        if board.prefers_integers
            && matches!(model.needs.kind, Kind::TextInFloats | Kind::NetworkInFloats)
        {
            remark(format!(
                "the {} has no FPU, so --store int8 runs many times faster",
                board.name
            ));
        }
        let path = if let Binary::File(path, _) = output { path } else { Path::new("FILE") };
        Ok(self.next_step(&safe(&path.to_string_lossy())))
    }

    fn next_step(&self, file: &str) -> String {
        let name = self.board.name;
        let step = match self.board.format {
            _ if self.is_on_drive => {
                return format!(
                    "Sent the firmware and the model to the {name}. `attnscope live` watches it."
                );
            }
            Format::Uf2 { drive, .. } => {
                format!(
                    "Hold BOOTSEL while you plug it in, and copy the file to the drive {drive}."
                )
            }
            Format::StLink => "Copy the file to its USB drive.".into(),
            Format::Espressif => {
                format!("Flash it with `esptool --after watchdog-reset write-flash 0 {file}`.")
            }
            Format::Elf => format!("`attnscope live --emulate {file}` runs it."),
        };
        format!("The file has the firmware for the {name} too. {step}")
    }
}
