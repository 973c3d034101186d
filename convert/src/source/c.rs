//! A network as a header for C99 and C++. Its names start with the header's own, so that a program
//! can hold several networks.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use attnscope_kernel::internal::microcontroller_scratch_len;
use attnscope_model::internal::board_words;

use super::common::{Source, Style, nested};
use super::literals::identifier;

const STYLE: Style = Style { brackets: ['{', '}'], indent: "  ", suffix: "f" };

/// The words of the image on one line.
const LINE: usize = 8;

/// Writes the header that will be saved as `path`.
pub fn write(out: &mut dyn Write, source: &Source, path: &Path) -> Result<()> {
    let name = &identifier(path, "network");
    let upper = &name.to_uppercase();
    writeln!(out, "/* {} */\n", source.introduction().join("\n * "))?;
    writeln!(
        out,
        "#ifndef {upper}_NETWORK_H\n#define {upper}_NETWORK_H\n\n#include \"attnscope.h\"\n"
    )?;
    write_sizes(out, source, upper)?;
    let window = format!("[{upper}_FRAMES][{upper}_CHANNELS]");
    let rows = if source.is_pooled() { String::new() } else { format!("[{upper}_ROWS]") };
    let output = format!("{rows}[{upper}_OUTPUTS]");

    let [windows, outputs] = source.sample_shapes();
    for (meaning, array, axes, values, shape) in [
        ("The first windows of the example.", "windows", &window, source.windows, windows),
        ("PyTorch's outputs for them.", "outputs", &output, source.outputs, outputs),
    ] {
        let (array, items) = (format!("{name}_sample_{array}"), nested(values, &shape, &STYLE, 1));
        writeln!(
            out,
            "\n/* {meaning} */\nstatic const float {array}[{upper}_SAMPLES]{axes} = {{\n{items}}};"
        )?;
    }
    write_image(out, source.network.bytes(), name)?;

    let store = if source.network.has_integers() { "int8" } else { "f32" };
    Ok(writeln!(
        out,
        "
/* Runs the network on one window. Each array is laid out flat:
 *   window  {window}
 *   output  {output}
 *   work    [{upper}_WORK_LEN], whose contents do not matter */
static inline attnscope_status {name}_run(const float *window, float *output, float *work) {{
  return attnscope_network_run_{store}(
      {name}_image, sizeof {name}_image,
      window, sizeof(float) * {upper}_FRAMES * {upper}_CHANNELS,
      output, sizeof(float) * {upper}_ROWS * {upper}_OUTPUTS,
      work, sizeof(float) * {upper}_WORK_LEN);
}}

#endif"
    )?)
}

fn write_sizes(out: &mut dyn Write, source: &Source, upper: &str) -> Result<()> {
    let design = source.network.design();
    let causal = ("CAUSAL", design.causal.into(), "Whether a token sees only those up to itself.");
    for (name, size, meaning) in source.sizes().into_iter().chain([causal]) {
        writeln!(out, "#define {upper}_{name} {size} /* {meaning} */")?;
    }
    let (words, dim) = (board_words(&source.network), design.head_dim());
    let (here, on_board) =
        (format!("ATTNSCOPE_SCRATCH_LEN({dim}, {dim})"), microcontroller_scratch_len(dim, dim));
    writeln!(
        out,
        "\n/* The floats of work. A PC's kernel needs more scratch than a microcontroller's. */"
    )?;
    writeln!(out, "#define {upper}_WORK_LEN \\")?;
    Ok(writeln!(out, "  ({words} + ({here} > {on_board} ? {here} - {on_board} : 0))")?)
}

/// Words keep the weights aligned. The last is padded with zeros, which a reader ignores.
fn write_image(out: &mut dyn Write, image: &[u8], name: &str) -> Result<()> {
    writeln!(
        out,
        "\n/* The flash image, in little-endian words. */\nstatic const uint32_t {name}_image[] = {{"
    )?;
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    for line in image.chunks(LINE * size_of::<u32>()) {
        let words = line.chunks(size_of::<u32>()).map(|bytes| format!("{:#010x},", word(bytes)));
        writeln!(out, "  {}", Vec::from_iter(words).join(" "))?;
    }
    Ok(writeln!(out, "}};")?)
}
