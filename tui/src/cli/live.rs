//! `attnscope live`.

mod print;

use std::env;
use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use attnscope_boards::BOARDS;
use attnscope_convert::flashable::Flashable;
use attnscope_convert::loaded::LoadedNetwork;
use attnscope_convert::{builtin, open};
use attnscope_engine::files;
use attnscope_host::emulator::{self, Emulator};
use attnscope_host::expect::{Checks, Expected};
use attnscope_host::firmware::{self, IMAGE_VARIABLE};
use attnscope_host::port::Port;
use attnscope_host::{
    BoardRun, Feed, Line, Question, Reference, Replay, Session, Verdict, Windows, capture,
};
use attnscope_wire::BAUD;
use clap::builder::PossibleValuesParser;

use super::output::{Force, note, usage};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The board's serial port [default: the one demo board that is plugged in]
    #[arg(long, value_name = "DEV", group = "source")]
    port: Option<String>,
    /// Emulate an ELF, a Pico's UF2 or a Nucleo's .bin or, without one, the demo firmware
    #[arg(long, value_name = "FILE", group = "source")]
    emulate: Option<Option<PathBuf>>,
    /// The board to emulate the demo on [default: nucleo-f4, or an547 for a large model]
    #[arg(long, value_name = "NAME", requires = "emulate", value_parser = board_names())]
    board: Option<String>,
    /// Play a recording
    #[arg(long, value_name = "FILE", group = "source", conflicts_with_all = ["prompt", "record", "input"])]
    replay: Option<PathBuf>,
    /// A flash image from `pack` or `convert`: the model to emulate, and to check the board's weights with
    #[arg(long, value_name = "FILE")]
    image: Option<PathBuf>,
    /// Have the board run this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Have a board that runs a network run each sample in a .safetensors or .npz file
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    input: Option<PathBuf>,
    /// Save all that the board sends, for --replay
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
    /// Compare the board's tensors with those in a safetensors file, or with the PC's run of a network's image [default: --image], and exit with 1 on a difference
    #[arg(long, value_name = "FILE")]
    expect: Option<Option<PathBuf>>,
    /// Print the attention of the prompt, the last window or one whole sequence, with every window's output, and exit
    #[arg(long)]
    json: bool,
    /// The port's speed
    #[arg(long, default_value_t = BAUD, value_parser = clap::value_parser!(u32).range(1..))]
    baud: u32,
    /// How long a silent board or a stalled run is waited for, with --json or without a terminal
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

fn board_names() -> PossibleValuesParser {
    BOARDS
        .iter()
        .filter(|board| board.emulated)
        .map(|board| board.folder)
        .collect::<Vec<_>>()
        .into()
}

pub fn run(mut args: Args) -> Result<()> {
    if args.emulate == Some(None) && args.image.is_none() {
        args.image = env::var_os(IMAGE_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
    }
    let is_interactive = !args.json && io::stdout().is_terminal();
    let (mut session, windows) = connect(&args, is_interactive)?;
    let (prompt, compares) = (args.prompt.map(Question::Prompt), args.expect.is_some());
    if is_interactive {
        prompt.map(|prompt| session.ask(prompt));
        let feed = Feed::spawn(session, windows);
        let latest = feed.verdict();
        crate::explorer::live(feed)?;
        return if compares { require_match(latest.get().as_ref()) } else { Ok(()) };
    }
    let timeout = Duration::from_secs(args.timeout.into());
    let run = match (&args.replay, &windows) {
        _ if !args.json && prompt.is_none() => {
            return log(&mut session, windows, timeout, compares);
        }
        (Some(_), _) => capture::from_recording(&mut session)?,
        (_, Some(windows)) => capture::each_window(&mut session, windows, timeout, |_, _| {
            Ok(ControlFlow::Continue(()))
        })?,
        _ => capture::from_board(&mut session, prompt.as_ref(), timeout)?,
    };
    if let Some(fault) = &run.fault {
        bail!("the board gave up its run: {fault}");
    }
    let (difference, verdict) = session.judge(&run);
    let verdict = session.answers().verdict().or(verdict);
    let printed = if args.json {
        print::json(&session, &run, difference, verdict.as_ref())
    } else {
        print::line(&session, &run, difference, verdict.as_ref())
    };
    // A difference comes before a closed pipe, which alone is no failure.
    if compares {
        require_match(verdict.as_ref())?;
        verdict.filter(|_| args.json).inspect(|verdict| note(&verdict.summary));
    }
    printed
}

/// Fails unless a run was compared, and matched.
fn require_match(verdict: Option<&Verdict>) -> Result<()> {
    let verdict = verdict.context("no run came whole, so nothing was compared with --expect")?;
    ensure!(verdict.matches, "{}", verdict.summary);
    Ok(())
}

/// Prints a line for each run, up to the first that differs from what is expected.
fn log(
    session: &mut Session,
    windows: Option<Arc<Windows>>,
    timeout: Duration,
    compares: bool,
) -> Result<()> {
    let (mut latest, mut printed, is_finite) =
        (None, Ok(()), windows.is_some() || session.is_recorded());
    let report = |session: &mut Session, run: &BoardRun| {
        let (difference, verdict) = session.judge(run);
        let verdict = verdict.filter(|_| run.is_intact() && run.has_ended());
        if printed.is_ok() {
            printed = print::line(session, run, difference, verdict.as_ref());
        }
        latest = session.answers().verdict().or(verdict).or(latest.take());
        // A recording may go on to the stages of a window that differs.
        let is_located = run.window().is_none() || !session.is_recorded();
        let differs = is_located && latest.as_ref().is_some_and(|verdict| !verdict.matches);
        // With nobody reading, the exit status still needs a board's first run, or all that there are.
        let is_undecided = compares && (latest.is_none() || is_finite);
        let is_done = differs || (printed.is_err() && !is_undecided);
        Ok(if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    };
    match &windows {
        Some(windows) => drop(capture::each_window(session, windows, timeout, report)?),
        None => capture::each_run(session, timeout, report)?,
    }
    if compares {
        require_match(latest.as_ref())?;
    }
    printed
}

/// Everything that can be refused quickly is, before any firmware is built.
fn connect(args: &Args, paced: bool) -> Result<(Session, Option<Arc<Windows>>)> {
    args.prompt.as_deref().map(Session::check_prompt).transpose()?;
    if args.board.is_some() && args.emulate != Some(None) {
        return Err(usage(
            "--board is for the demo; an ELF picks its own machine, as any file does",
        ));
    }
    if let Some(path) = &args.record {
        if path.as_os_str() == "-" {
            return Err(usage("--record needs a file, since standard output shows the runs"));
        }
        let inputs = [&args.emulate, &args.expect]
            .into_iter()
            .flatten()
            .flatten()
            .chain(&args.image)
            .chain(&args.input);
        files::protect(inputs, "--record", path, args.force.into())?;
    }
    let image = args.image.as_deref().map(firmware::read_image).transpose()?;
    let network = image.clone().and_then(|bytes| open::stored(bytes).ok());
    match (&args.emulate, &network, &args.input) {
        (Some(None), Some(_), None) => {
            return Err(usage("a network needs windows to run; give --input FILE"));
        }
        (Some(None), None, Some(_)) => {
            return Err(usage(
                "--input is for a network; give --image with a file from `attnscope convert`",
            ));
        }
        _ => {}
    }
    ensure!(
        !paced || network.as_ref().is_none_or(|it| it.outline().layers().next().is_some()),
        "the network has no attention to show; --json gives the board's outputs"
    );
    let windows = args.input.as_deref().map(|path| Windows::open(path, network.as_ref()));
    let windows = windows.transpose()?.map(Arc::new);
    let checks = args.expect.as_ref().map(|file| checks(file.as_deref(), network, windows.clone()));
    let checks = checks.transpose()?;
    let line: Box<dyn Line> = match (&args.replay, &args.emulate, &args.port) {
        (Some(path), ..) if paced => Box::new(Replay::open(path)?.paced()),
        (Some(path), ..) => Box::new(Replay::open(path)?),
        (_, Some(Some(elf)), _) => Box::new(Emulator::start(elf)?),
        (_, Some(None), _) => Box::new(emulate_demo(args, image.clone())?),
        (.., Some(path)) => Box::new(Port::open(path, args.baud)?),
        _ => Box::new(Port::find(args.baud)?),
    };
    let mut session = Session::new(line, Reference::new(image));
    if let Some(path) = &args.record {
        session.record(path)?;
    }
    if let Some(checks) = checks {
        session.expect(checks);
    }
    Ok((session, windows))
}

/// What `--expect` means with this `file`, or with none.
fn checks(
    file: Option<&Path>,
    network: Option<LoadedNetwork>,
    input: Option<Arc<Windows>>,
) -> Result<Checks> {
    let (file, network) = match file {
        Some(path) if firmware::is_image(path) => (None, Some(open::image(path)?)),
        Some(path) => (Some(Expected::open(path)?), network),
        None if network.is_some() => (None, network),
        None => return Err(usage("--expect needs a file, or a network as --image")),
    };
    Ok(Checks::new(file, network, input))
}

/// Boots the very file that `--board` would write for a real board.
fn emulate_demo(args: &Args, image: Option<Vec<u8>>) -> Result<Emulator> {
    let model = image.map(Flashable::new).transpose()?;
    let named = args.board.as_deref().and_then(firmware::board);
    let board = firmware::choose_board(named, model.as_ref())?;
    emulator::check_installed(board.machine.context("the board has no emulator")?)?;
    let model = model.map_or_else(|| Flashable::new(builtin::image_for(board)), Ok)?;
    Emulator::start_with(&firmware::join(board, &model, note)?)
}
