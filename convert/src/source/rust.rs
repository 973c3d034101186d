//! A network as a Rust module. It has no inner attributes, so `include!` works as well as `mod`.

use std::io::Write;

use anyhow::Result;
use attnscope_model::internal::board_words;

use super::common::{Source, Style, nested};

const STYLE: Style = Style { brackets: ['[', ']'], indent: "    ", suffix: "" };

const NUMBERS: &str =
    "#[rustfmt::skip]\n#[allow(dead_code, clippy::approx_constant, clippy::excessive_precision)]";

/// The bytes of the image on one line.
const LINE: usize = 24;

/// Writes the module.
pub fn write(out: &mut dyn Write, source: &Source) -> Result<()> {
    source.introduction().iter().try_for_each(|line| writeln!(out, "// {line}"))?;
    writeln!(out, "\nuse attnscope_model::{{Error, Observer, network}};\n")?;
    for (name, size, meaning) in source.sizes() {
        writeln!(out, "/// {meaning}\n#[allow(dead_code)]\npub const {name}: usize = {size};")?;
    }
    let design = source.network.design();
    writeln!(out, "/// Whether a token sees only those up to itself.\n#[allow(dead_code)]")?;
    writeln!(out, "pub const CAUSAL: bool = {};", design.causal)?;
    write_calls(out, source)?;

    let [windows, outputs] = source.sample_shapes();
    for (meaning, name, values, shape) in [
        ("The first windows of the example.", "SAMPLE_WINDOWS: [Window", source.windows, windows),
        ("PyTorch's outputs for them.", "SAMPLE_OUTPUTS: [Output", source.outputs, outputs),
    ] {
        let items = nested(values, &shape, &STYLE, 1);
        writeln!(out, "\n/// {meaning}\n{NUMBERS}\npub static {name}; SAMPLES] = [\n{items}];")?;
    }
    write_image(out, source.network.bytes())
}

fn write_calls(out: &mut dyn Write, source: &Source) -> Result<()> {
    let (words, head_dim) = (board_words(&source.network), source.network.design().head_dim());
    let run = if source.network.has_integers() { "run_integers" } else { "run_floats" };
    let (output, flat) = match source.is_pooled() {
        true => ("[f32; OUTPUTS]", "output"),
        false => ("[[f32; OUTPUTS]; ROWS]", "output.as_flattened_mut()"),
    };
    Ok(write!(
        out,
        "/// The `f32`s of the buffer that the network runs in, on this target.
pub const BUFFER_LEN: usize = network::words_here({words}, {head_dim});

/// What the network reads.
pub type Window = [[f32; CHANNELS]; FRAMES];
/// What it gives.
pub type Output = {output};
/// All of the memory that it works in. What is in it does not matter.
pub type Buffer = [f32; BUFFER_LEN];

/// Runs the network on one window.
#[allow(dead_code)]
pub fn run(window: &Window, output: &mut Output, buffer: &mut Buffer) -> Result<(), Error> {{
    observe(window, output, buffer, &mut ())
}}

/// Like [`run`], and shows `observer` each stage and any attention that it asks for.
pub fn observe(
    window: &Window,
    output: &mut Output,
    buffer: &mut Buffer,
    observer: &mut dyn Observer,
) -> Result<(), Error> {{
    network::{run}(IMAGE, window.as_flattened(), {flat}, buffer, observer)
}}
"
    )?)
}

fn write_image(out: &mut dyn Write, image: &[u8]) -> Result<()> {
    writeln!(out, "\n#[repr(C, align(16))]\nstruct Aligned<T>(T);\n")?;
    writeln!(out, "/// The flash image.\npub static IMAGE: &[u8] = &ALIGNED.0;\n")?;
    writeln!(
        out,
        "#[rustfmt::skip]\nstatic ALIGNED: Aligned<[u8; {}]> = Aligned(*b\"\\",
        image.len()
    )?;
    for line in image.chunks(LINE) {
        line.iter().try_for_each(|byte| write!(out, "\\x{byte:02x}"))?;
        writeln!(out, "\\")?;
    }
    Ok(writeln!(out, "\");")?)
}
