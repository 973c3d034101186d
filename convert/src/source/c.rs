//! A network as a header for C99 and C++. Its names start with the header's own, so that a program
//! can hold several networks.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use attnscope_model::internal::format::{Detail, Header};

use super::common::{Field, Side, Source, Style};
use super::literals::identifier;
use crate::graph::{Kind, Tensor};

/// The infinities need no `<math.h>` when they are written so.
const STYLE: Style = Style {
    brackets: ['{', '}'],
    indent: "  ",
    suffix: "f",
    words: ["-1.0f / 0.0f", "1.0f / 0.0f", "0", "1"],
};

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
    let [input, _] = source.words();
    for (meaning, noun, side) in
        [("reads", input, &source.inputs), ("gives", "output", &source.outputs)]
    {
        writeln!(out, "\n/* What the network {meaning}. Flags are 0 or 1. */")?;
        write_type(out, &format!("{name}_{noun}"), side)?;
    }
    for (meaning, noun, side) in [
        ("The start of the example.", input, &source.inputs),
        ("The outputs that it should give.", "output", &source.outputs),
    ] {
        let sample = |tensors: &Vec<Tensor>| {
            let fields = side
                .fields
                .iter()
                .zip(tensors)
                .map(|(field, values)| field.literal(values, &STYLE, 1));
            let fields = Vec::from_iter(fields).join(", ");
            if side.lone().is_some() {
                format!("  {fields},\n")
            } else {
                format!("  {{{fields}}},\n")
            }
        };
        // C has no array of nothing.
        if let items @ [_, ..] = &side.samples[..] {
            let (array, items) =
                (format!("{name}_sample_{noun}s"), String::from_iter(items.iter().map(sample)));
            writeln!(
                out,
                "\n/* {meaning} */\nstatic const {name}_{noun} {array}[{upper}_SAMPLES] = {{\n{items}}};"
            )?;
        }
    }
    write_image(out, source.network.network().bytes(), name)?;
    write_calls(out, source, name, upper)?;
    Ok(writeln!(out, "\n#endif")?)
}

fn write_sizes(out: &mut dyn Write, source: &Source, upper: &str) -> Result<()> {
    let others = [
        ("CAUSAL", source.is_causal().into(), "Whether a token sees only those up to itself."),
        ("INPUT_LEN", source.inputs.size(), "The values of all inputs."),
        ("OUTPUT_LEN", source.outputs.size(), "The values of all outputs."),
    ];
    for (name, size, meaning) in source.sizes().into_iter().chain(others) {
        writeln!(out, "#define {upper}_{name} {size} /* {meaning} */")?;
    }
    let Header { arena, scratch, head_dims: [key_dim, value_dim], .. } =
        source.network.outline().header();
    let memory = memory(source);
    let len = format!("{upper}_{}_LEN", memory.to_uppercase());
    writeln!(out, "\n/* The floats of {memory} on this target. */")?;
    if *key_dim == 0 {
        return Ok(writeln!(out, "#define {len} {}", arena + scratch)?);
    }
    let kernel = format!("ATTNSCOPE_SCRATCH_LEN({key_dim}, {value_dim})");
    Ok(writeln!(
        out,
        "#define {len} \\\n  ({arena} + ({kernel} > {scratch} ? {kernel} : {scratch}))"
    )?)
}

fn element(field: &Field) -> &'static str {
    if field.kind == Kind::Float { "float" } else { "int32_t" }
}

fn write_type(out: &mut dyn Write, name: &str, side: &Side) -> Result<()> {
    let array = |field: &Field, name: &str| {
        format!(
            "{} {name}{}",
            element(field),
            String::from_iter(field.shape.iter().map(|size| format!("[{size}]")))
        )
    };
    if let Some(field) = side.lone() {
        return Ok(writeln!(out, "typedef {};", array(field, name))?);
    }
    let fields = String::from_iter(
        side.fields.iter().map(|field| format!("  {};\n", array(field, &field.name))),
    );
    Ok(writeln!(out, "typedef struct {{\n{fields}}} {name};")?)
}

fn write_calls(out: &mut dyn Write, source: &Source, name: &str, upper: &str) -> Result<()> {
    writeln!(out, "\n/* The only operators that it links. */")?;
    writeln!(out, "static const attnscope_operator *const {name}_operators[] = {{")?;
    for operator in source.network.operators(Detail::Outputs) {
        writeln!(out, "  &attnscope_operator_{},", operator.name())?;
    }
    writeln!(out, "  NULL,\n}};")?;

    let ([input, call], memory) = (source.words(), memory(source));
    let len = format!("{upper}_{}_LEN", memory.to_uppercase());
    let natural = [(input, &source.inputs), ("output", &source.outputs)].map(|(noun, side)| {
        side.lone().map_or(format!("{name}_{noun}"), |field| element(field).into())
    });
    let meaning =
        format!("Runs the network on one {input}. A lone array is given by its first value.");
    let mut calls = vec![(meaning, "", natural)];
    if source.network.network().has_integers() {
        let meaning = "The same for a program with no floats: see attnscope_network_run_integers.";
        calls.push((meaning.into(), "_integers", ["int32_t"; 2].map(String::from)));
    }
    let contents = if source.is_stream() {
        "which start as zeros and last from step to step"
    } else {
        "whose contents do not matter"
    };
    for (meaning, suffix, [input_type, output_type]) in calls {
        writeln!(
            out,
            "
/* {meaning}
 * {memory} has {len} floats, {contents}. */
static inline attnscope_status {name}_{call}{suffix}(const {input_type} *{input}, {output_type} *output, float *{memory}) {{
  return attnscope_network_run{suffix}(
      {name}_image, sizeof {name}_image, {name}_operators,
      {input}, sizeof({name}_{input}), output, sizeof({name}_output),
      {memory}, sizeof(float) * {len});
}}"
        )?;
    }
    if source.is_stream() {
        writeln!(
            out,
            "
/* Forgets every frame so far. */
static inline void {name}_reset(float *state) {{
  for (size_t at = 0; at < {len}; at++) state[at] = 0;
}}"
        )?;
    }
    Ok(())
}

fn memory(source: &Source) -> &'static str {
    if source.is_stream() { "state" } else { "work" }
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
