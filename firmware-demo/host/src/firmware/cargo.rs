//! Builds a board's firmware in a checkout, as `firmware-demo/boards/collect` does for all of them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use attnscope_boards::{Board, Firmware, Format};

use super::layout::has_mark;

/// A board's builds all leave their ELF at one path, so another can replace ours before it is read.
const TRIES: usize = 4;

/// The firmware without a model, as it would be installed. `boards` is that folder of a checkout.
pub fn build(boards: &Path, board: &Board, firmware: &Firmware) -> Result<Vec<u8>> {
    let folder = boards.join(board.folder);
    check_target(board, &folder)?;
    for _ in 0..TRIES {
        let elf = link(&folder, firmware)?;
        let bytes = if board.format == Format::Espressif {
            let package = format!("{}-image", board.folder);
            let mut tool = cargo(boards);
            tool.args(["run", "--profile", "tool", "--package", &package, "--"]);
            output(tool.arg(elf), boards)?
        } else {
            fs::read(elf).unwrap_or_default()
        };
        if has_mark(&bytes, board, firmware) {
            return Ok(bytes);
        }
    }
    bail!(
        "the firmware in {} is of another version than this command; install that again from there",
        folder.display()
    )
}

fn link(folder: &Path, firmware: &Firmware) -> Result<PathBuf> {
    let mut build = cargo(folder);
    build.args(["build", "--release", "--no-default-features", "--features", firmware.name]);
    let printed = output(build.arg("--message-format=json-render-diagnostics"), folder)?;
    let messages = serde_json::Deserializer::from_slice(&printed).into_iter();
    let executables = messages
        .map_while(Result::ok)
        .filter_map(|message: serde_json::Value| message["executable"].as_str().map(PathBuf::from));
    executables.last().context("cargo built no firmware")
}

fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    // These were meant for the PC, and would override the board's own configuration.
    for variable in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_TARGET"] {
        cargo.env_remove(variable);
    }
    cargo.current_dir(folder).stderr(Stdio::inherit());
    cargo
}

fn output(cargo: &mut Command, folder: &Path) -> Result<Vec<u8>> {
    let ran =
        cargo.output().context("cannot run cargo, which builds the firmware; install Rust")?;
    ensure!(ran.status.success(), "the firmware in {} did not build", folder.display());
    Ok(ran.stdout)
}

/// Without this check, a missing target is a page of errors about `core`.
fn check_target(board: &Board, folder: &Path) -> Result<()> {
    let mut rustc = Command::new("rustc");
    rustc.args(["--print", "target-libdir", "--target", board.target]).current_dir(folder);
    let Ok(printed) = rustc.output() else { return Ok(()) };
    ensure!(
        Path::new(String::from_utf8_lossy(&printed.stdout).trim()).is_dir(),
        "the {} needs a Rust target that is not installed; run `rustup target add {}`",
        board.name,
        board.target
    );
    Ok(())
}
