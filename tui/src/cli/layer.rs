//! `attnscope layer`.

use std::path::PathBuf;

use anyhow::Result;
use attnscope_convert::layer::{Input, Sizing, Source, StateDict, c, rust, stages};
use attnscope_engine::files::{extension, protect, write_atomically};
use attnscope_engine::trace::{Compute, Rules};

use super::flags::{Ignored, KernelFlags};
use super::output::{Force, note, remark, usage};

#[derive(Debug, clap::Args)]
#[command(after_help = "With --store f16, the weights are f16 too.")]
pub struct Args {
    /// A safetensors state dict that holds an nn.MultiheadAttention
    weights: PathBuf,
    /// The layer's num_heads, which a state dict does not record
    #[arg(long, value_name = "N")]
    heads: usize,
    /// Which of several layers to read, such as layers.0.self_attn
    #[arg(long, value_name = "P")]
    prefix: Option<String>,
    #[command(flatten)]
    ignored: Ignored,
    /// A safetensors file with `x`, and perhaps `memory` and `mask`. Source gets them as arrays
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// The window that source sizes its buffers for, without --input
    #[arg(long, value_name = "N", default_value_t = 32, conflicts_with = "input")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    frames: u16,
    #[command(flatten)]
    kernel: KernelFlags,
    /// .rs or .h for the weights as source, or .safetensors for every stage of a run on --input
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    force: Force,
}

enum Format {
    Rust,
    C,
    Stages,
}

impl Args {
    fn format(&self) -> Result<Format> {
        match extension(&self.output).as_str() {
            "rs" => Ok(Format::Rust),
            "h" => Ok(Format::C),
            "safetensors" if self.input.is_some() => Ok(Format::Stages),
            "safetensors" => Err(usage("a .safetensors result needs --input FILE, which holds x")),
            _ => {
                Err(usage(format!("{} must end in .rs, .h or .safetensors", self.output.display())))
            }
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (format, allowed) = (args.format()?, args.force.into());
    protect(args.input.iter().chain([&args.weights]), "-o", &args.output, allowed)?;
    let (rules, compute) = (Rules::from(args.kernel.rules), Compute::from(args.kernel.compute));
    let (prefix, ignored) = (args.prefix.as_deref(), &args.ignored.ignore);
    let layer = StateDict::open(&args.weights, prefix, ignored, args.heads, compute.store)?;
    if let (Format::Stages, Some(path)) = (&format, &args.input) {
        stages::check_input(&layer, path)?;
    }
    let input = args.input.as_deref().map(|path| Input::read(path, &layer)).transpose()?;

    if let (Format::Stages, Some(input)) = (&format, &input) {
        return stages::save(&layer, input, rules, compute, |write| {
            write_atomically(&args.output, allowed, write)
        });
    }
    let sizing = input.as_ref().map_or(Sizing::Frames(args.frames.into()), Sizing::Sample);
    let source = Source::new(&layer, sizing, rules, compute.store)?;
    write_atomically(&args.output, allowed, |out| match format {
        Format::C => c::write(out, &source, &args.output),
        _ => rust::write(out, &source),
    })?;
    note(&source.costs().join("\n"));
    source.note().into_iter().for_each(remark);
    if let Format::Rust = format {
        rust::note(&source).into_iter().for_each(remark);
    }
    Ok(())
}
