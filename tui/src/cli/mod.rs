//! The command line: one file a subcommand, each with its `Args` and its `run`.

mod attend;
mod bundle;
mod convert;
mod export;
mod flags;
mod flash;
mod heads;
mod live;
mod output;
mod pack;
mod probe;
mod progress;
mod run;
mod settings;
mod show;
mod why;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser, Subcommand};

use self::flags::Subject;
use self::output::{Usage, note};
use crate::explorer;

const EXAMPLES: &str = "\
Examples:
  attnscope                          the explorer, on the built-in model
  attnscope --model bert \"The animal didn't cross the street because it was too tired\"
  attnscope export \"I sat by the bank\" --model bert --layer 6 --head 10 -o head.svg
  attnscope live --emulate           a dev board in QEMU";

/// Explore a transformer's attention in the terminal
#[derive(Debug, Parser)]
#[command(name = "attnscope", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    subject: Subject,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Print one head's map
    Show(Subject),
    /// Save attention as a web page, JSON, safetensors, CSV or SVG
    Export(export::Args),
    /// Run the kernel alone, on q, k and v from a safetensors file
    Attend(attend::Args),
    /// Test every head on pronoun sentences
    Probe(probe::Args),
    /// Find previous-token, duplicate and induction heads
    Heads(heads::Args),
    /// Find the heads and the tokens behind a model's answer
    Why(why::Args),
    /// Watch a dev board attend, over its serial port or in an emulator
    Live(live::Args),
    /// Turn a text model into a flash image, or into a file that flashes a board
    Pack(pack::Args),
    /// Convert an ONNX network to a flash image, Rust, C, or a file that flashes a board
    Convert(convert::Args),
    /// Run a converted network on the samples in a file
    Run(run::Args),
    /// Unpack the prebuilt C library into a folder
    Bundle(bundle::Args),
    /// Print a shell's completion script
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

/// Runs the command line. The status is 0 when done, 1 for bad input or a failure, 2 for usage.
pub fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|mistake| explain(mistake).exit());
    let outcome = run(cli);
    // The explorer may have been left while it was saving.
    attnscope_engine::files::discard_drafts();
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if let Some(usage) = error.downcast_ref::<Usage>() {
        Cli::command().error(ErrorKind::ArgumentConflict, usage).exit();
    }
    if error.chain().any(is_closed_pipe) {
        // The reader has all that it wants, as with `| head`.
        return ExitCode::SUCCESS;
    }
    note(&format!("error: {error:#}"));
    ExitCode::FAILURE
}

/// A sentence without quotes, or a mistyped command, leaves a word over. `clap` would blame that word.
fn explain(mistake: clap::Error) -> clap::Error {
    let stray = match mistake.kind() {
        ErrorKind::UnknownArgument => mistake.get(ContextKind::InvalidArg),
        ErrorKind::ArgumentConflict => mistake.get(ContextKind::InvalidSubcommand),
        _ => None,
    };
    let Some(word) = stray.map(ToString::to_string).filter(|word| !word.starts_with('-')) else {
        return mistake;
    };
    let mut command = Cli::command();
    let names: Vec<_> = command.get_subcommands().map(|command| command.get_name()).collect();
    let message = format!(
        "unexpected argument {word:?}; put quotes around a text or a path that has spaces\n\n\
         A command comes first, and is one of {}.",
        names.join(", ")
    );
    command.error(mistake.kind(), message)
}

fn run(cli: Cli) -> Result<()> {
    match cli.command {
        None if io::stdout().is_terminal() => explorer::run(cli.subject.start()?),
        None => show::run(cli.subject),
        Some(Command::Show(subject)) => show::run(subject),
        Some(Command::Export(args)) => export::run(args),
        Some(Command::Attend(args)) => attend::run(args),
        Some(Command::Probe(args)) => probe::run(args),
        Some(Command::Heads(args)) => heads::run(args),
        Some(Command::Why(args)) => why::run(args),
        Some(Command::Live(args)) => live::run(args),
        Some(Command::Pack(args)) => pack::run(args),
        Some(Command::Convert(args)) => convert::run(args),
        Some(Command::Run(args)) => run::run(args),
        Some(Command::Bundle(args)) => bundle::run(args),
        Some(Command::Completions { shell }) => {
            // `generate` panics on a closed pipe, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "attnscope", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}

fn is_closed_pipe(cause: &(dyn std::error::Error + 'static)) -> bool {
    let kind = match cause.downcast_ref::<serde_json::Error>() {
        Some(json) => json.io_error_kind(),
        None => cause.downcast_ref::<io::Error>().map(io::Error::kind),
    };
    kind == Some(io::ErrorKind::BrokenPipe)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_are_consistent() {
        Cli::command().debug_assert();
    }
}
