//! `attnscope convert`: an ONNX network as a flash image, or as Rust or C that holds one.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use attnscope_convert::conversion::{Options, Precision};
use attnscope_convert::loaded::LoadedNetwork;
use attnscope_convert::open::TextImage;
use attnscope_convert::samples::Samples;
use attnscope_convert::source::{Costs, Source, c, rust};
use attnscope_convert::{onnx, open, report};
use attnscope_engine::files::{extension, protect, write_atomically};
use attnscope_engine::text::safe;

use super::flash::{Flash, ForBoard};
use super::output::{Binary, Force, print, usage};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// An .onnx file, or a flash image to migrate, to write as source or to flash
    model: PathBuf,
    /// A .safetensors or .npz file with real samples of each input, and perhaps of the outputs
    #[arg(long, value_name = "FILE")]
    example: Option<PathBuf>,
    /// The type in which the weights are kept [default: f32]
    #[arg(long, value_enum)]
    store: Option<Store>,
    /// The error above which nothing is written, such as 0.02 or 2% [default: 1%, and 5% in int8]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    max_error: Option<f64>,
    /// Take a frame at a time, along axis 1 of the inputs. No row may depend on a later one
    #[arg(long)]
    stream: bool,
    /// How many samples of the example go into source, to check a chip with
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    samples: u16,
    #[command(flatten)]
    board: ForBoard,
    /// .img for a flash image, .rs or .h for source that holds one, or the file for --board
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    force: Force,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Store {
    /// As they were trained
    F32,
    /// Rounded, in half of the flash; the arithmetic stays f32
    F16,
    /// Integers, calibrated on the example; the whole pass runs in integers
    Int8,
}

enum Format {
    Image,
    Rust,
    C,
    /// The image, behind the demo firmware.
    Board(Flash),
}

/// A network, its example, and the paragraphs of what there is to say of it.
type Made = (LoadedNetwork, Option<Samples>, Vec<String>);

pub fn run(mut args: Args) -> Result<()> {
    let flash = args.board.check(&mut args.output)?;
    let Args { model, example, output, force, .. } = &args;
    let format = match (extension(output).as_str(), flash) {
        ("", Some(_)) => {
            return Err(usage("-o needs a file, since standard output has the report"));
        }
        (_, Some(flash)) => Format::Board(flash),
        ("img", _) => Format::Image,
        ("rs", _) => Format::Rust,
        ("h", _) => Format::C,
        _ => {
            let output = output.display();
            return Err(usage(format!("{output} must end in .img, .rs or .h, or go with --board")));
        }
    };
    protect([model].into_iter().chain(example), "-o", output, (*force).into())?;
    let failure = || format!("cannot open {}", model.display());
    let stored =
        open::is_image(model)?.then(|| open::bytes(model)).transpose().with_context(failure)?;
    if let Some(bytes) = stored.filter(|bytes| !open::holds_network(bytes)) {
        return text_image(&args, &format, open::text(bytes).with_context(failure)?);
    }
    let (network, example, mut report) =
        if open::is_image(model)? { from_image(&args)? } else { from_graph(&args)? };
    let source = || Source::new(&network, example.as_ref(), args.samples.into());
    let replace = (*force).into();
    let mut next_step = None;
    match &format {
        Format::Rust => write_atomically(output, replace, |out| rust::write(out, &source()?))?,
        Format::C => write_atomically(output, replace, |out| c::write(out, &source()?, output))?,
        _ => next_step = write_image(&args, &format, network.network().bytes())?,
    }
    let costs = Costs::of(&network);
    report.extend([costs.lines().join("\n"), costs.speed(), costs.table()]);
    conclude(report, output, next_step)
}

/// Writes an image, alone or for a board. For a board, it gives what to do next.
fn write_image(args: &Args, format: &Format, image: &[u8]) -> Result<Option<String>> {
    let output = Binary::File(&args.output, args.force.into());
    match format {
        Format::Board(flash) => flash.write(image, output).map(Some),
        _ => output.write(|out| Ok(out.write_all(image)?)).map(|()| None),
    }
}

fn conclude(mut report: Vec<String>, output: &Path, next_step: Option<String>) -> Result<()> {
    report.push(format!("Wrote {}.", safe(&output.to_string_lossy())));
    report.extend(next_step);
    print(|out| Ok(writeln!(out, "{}", report.join("\n\n"))?))
}

fn from_graph(Args { model, example, store, max_error, stream, .. }: &Args) -> Result<Made> {
    onnx::check_file(model)?;
    let example: &Path = example.as_ref().ok_or_else(|| {
        usage("a graph needs --example FILE, with real samples of each of its inputs")
    })?;
    let precision = match store {
        None | Some(Store::F32) => Precision::F32,
        Some(Store::F16) => Precision::F16,
        Some(Store::Int8) => Precision::Int8,
    };
    let options = Options { precision, max_error: *max_error, stream: *stream };
    let (converted, example) = open::graph(model, example, options)?;
    let report = report::paragraphs(&converted, precision);
    Ok((converted.network, Some(example), report))
}

fn from_image(Args { model, example, store, max_error, stream, .. }: &Args) -> Result<Made> {
    if store.is_some() || max_error.is_some() || *stream {
        return Err(usage(
            "an image stays as it was made; --store, --max-error and --stream go with an .onnx file",
        ));
    }
    let network = open::image(model)?;
    let example = example.as_ref().map(|path| open::samples(&network, path)).transpose()?;
    let mut report = vec![report::ports(&network)];
    report.extend(
        network.is_migrated().then(|| "It is migrated from version 2 of the format.".into()),
    );
    Ok((network, example, report))
}

/// A text model's image can only be migrated or flashed.
fn text_image(args: &Args, format: &Format, image: TextImage) -> Result<()> {
    let Args { model, example, store, max_error, stream, output, .. } = args;
    ensure!(
        !stream
            && matches!(format, Format::Image | Format::Board(_))
            && example.is_none()
            && store.is_none()
            && max_error.is_none(),
        "{} holds a text model, which can only be migrated or flashed; give -o NEW.img, or --board and its file, and nothing else",
        model.display()
    );
    let next_step = write_image(args, format, &image.bytes)?;
    let report = match image.migrated_from {
        Some(_) => "The text model is migrated from version 2 of the format.",
        None => "The text model needs no migration, and is unchanged.",
    };
    conclude(vec![report.into()], output, next_step)
}

/// A share above 0, as a number or a percentage.
pub(super) fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) =
        text.trim().strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share = number.trim().parse::<f64>().ok().map(|number| number / whole);
    share
        .filter(|share| *share > 0.0 && share.is_finite())
        .ok_or("give a share above 0, such as 0.02 or 2%")
}
