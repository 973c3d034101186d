//! `attnscope convert`: a PyTorch network as a flash image, or as Rust or C that holds one.

use std::path::PathBuf;

use anyhow::{Context, Result};
use attnscope_convert::network::LoadedNetwork;
use attnscope_convert::pack::Precision;
use attnscope_convert::search::{Conversion, Drift, Example};
use attnscope_convert::source::{Costs, Source, c, rust};
use attnscope_engine::files::{extension, protect, write_atomically};
use attnscope_engine::text::{counted, safe};

use super::output::{Force, print, remark, usage};
use super::pins::PinFlags;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A safetensors state dict whose blocks are nn.TransformerEncoderLayers
    weights: PathBuf,
    /// A safetensors file with inputs x [n, frames, channels], and the network's outputs y for them
    #[arg(long, value_name = "FILE")]
    example: PathBuf,
    /// The type in which the weights are kept
    #[arg(long, value_enum, default_value_t)]
    store: Store,
    /// How many windows of the example go into source, to check a chip with
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    samples: u16,
    /// .img for a flash image, or .rs or .h for source that holds one
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    force: Force,
    #[command(flatten)]
    pins: PinFlags,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Store {
    /// As they were trained
    #[default]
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

pub fn run(Args { weights, example, store, samples, output, force, pins }: Args) -> Result<()> {
    let format = match extension(&output).as_str() {
        "img" => Format::Image,
        "rs" => Format::Rust,
        "h" => Format::C,
        _ => return Err(usage(format!("{} must end in .img, .rs or .h", output.display()))),
    };
    protect([&weights, &example], "-o", &output, force.into())?;
    let example = Example::open(&example)?;
    let conversion = Conversion::find(&weights, &example, &pins.into())?;
    let (network, drift) = pack(&conversion, store, &example)
        .with_context(|| format!("cannot convert {}", weights.display()))?;
    let source = Source::new(&network, &example, samples.into());
    write_atomically(&output, force.into(), |out| match format {
        Format::Image => Ok(out.write_all(network.network().bytes())?),
        Format::Rust => rust::write(out, &source),
        Format::C => c::write(out, &source, &output),
    })?;

    let (costs, windows) = (Costs::of(&network.network()), counted(example.x.len(), "window"));
    print(|out| {
        writeln!(
            out,
            "This design reproduces the example's {windows}, with an error of {:.1e}:",
            conversion.error
        )?;
        writeln!(out, "\n{}\n", conversion.describe())?;
        drift.iter().try_for_each(|(name, drift)| writeln!(out, "In {name}, {drift}."))?;
        writeln!(out, "{}\n\n{}\n", costs.lines().join("\n"), costs.table())?;
        Ok(writeln!(out, "Wrote {}.", safe(&output.to_string_lossy()))?)
    })?;
    conversion.notes.iter().for_each(remark);
    drift.iter().flat_map(|(_, drift)| drift.notes()).for_each(remark);
    Ok(())
}

/// The image and, if storing it rounds the weights, the name of their type and what that does to the outputs.
fn pack(
    conversion: &Conversion,
    store: Store,
    example: &Example,
) -> Result<(LoadedNetwork, Option<(&'static str, Drift)>)> {
    let (network, name) = match store {
        Store::F32 => return Ok((conversion.pack(Precision::F32)?, None)),
        Store::F16 => (conversion.pack(Precision::F16)?, "f16"),
        Store::Int8 => (conversion.pack_int8(example)?, "int8"),
    };
    let drift = Drift::measure(&network, example)?;
    Ok((network, Some((name, drift))))
}
