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

use super::output::{Force, print, usage};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// An .onnx file, or a flash image to migrate or to write as source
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
    /// .img for a flash image, or .rs or .h for source that holds one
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
}

/// A network, its example, and the paragraphs of what there is to say of it.
type Made = (LoadedNetwork, Option<Samples>, Vec<String>);

pub fn run(args: Args) -> Result<()> {
    let Args { model, example, output, force, .. } = &args;
    let format = match extension(output).as_str() {
        "img" => Format::Image,
        "rs" => Format::Rust,
        "h" => Format::C,
        _ => return Err(usage(format!("{} must end in .img, .rs or .h", output.display()))),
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
    write_atomically(output, (*force).into(), |out| match format {
        Format::Image => Ok(out.write_all(network.network().bytes())?),
        Format::Rust => rust::write(out, &source()?),
        Format::C => c::write(out, &source()?, output),
    })?;
    let costs = Costs::of(&network);
    report.extend([costs.lines().join("\n"), costs.speed(), costs.table()]);
    print(|out| {
        Ok(writeln!(out, "{}\n\nWrote {}.", report.join("\n\n"), safe(&output.to_string_lossy()))?)
    })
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

/// A text model's image can only be migrated.
fn text_image(args: &Args, format: &Format, image: TextImage) -> Result<()> {
    let Args { model, example, store, max_error, stream, output, force, .. } = args;
    ensure!(
        !stream
            && matches!(format, Format::Image)
            && example.is_none()
            && store.is_none()
            && max_error.is_none(),
        "{} holds a text model, which can only be migrated; give -o NEW.img and nothing else",
        model.display()
    );
    write_atomically(output, (*force).into(), |out| Ok(out.write_all(&image.bytes)?))?;
    let report = match image.migrated_from {
        Some(_) => "The text model is migrated from version 2 of the format.",
        None => "The text model needs no migration, and is unchanged.",
    };
    print(|out| Ok(writeln!(out, "{report}\n\nWrote {}.", safe(&output.to_string_lossy()))?))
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
