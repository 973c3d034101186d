//! A layer as a header for C99 and C++. Its names start with the header's own, so that a program
//! can hold several layers.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use attnscope_kernel::Shape;

use super::input::Mask;
use super::source::{Source, bits, write_numbers};
use super::state_dict::Projection;
use crate::settings::{Rules, Store};
use crate::source::literals::identifier;
use crate::tensors::Tensor;

/// Writes the header that will be saved as `path`.
pub fn write(out: &mut dyn Write, source: &Source, path: &Path) -> Result<()> {
    let name = &identifier(path, "layer");
    let upper = &name.to_uppercase();
    writeln!(out, "/* {} */\n", source.introduction().join("\n * "))?;
    writeln!(
        out,
        "#ifndef {upper}_LAYER_H\n#define {upper}_LAYER_H\n\n#include \"attnscope.h\"\n"
    )?;
    write_sizes(out, source, upper)?;
    if let Some(input) = source.input {
        write_frames(out, &format!("{name}_input[{upper}_FRAMES][{upper}_WIDTH]"), &input.x)?;
        if let Some(memory) = &input.memory {
            let array = format!("{name}_memory[{upper}_MEMORY_FRAMES][{upper}_MEMORY_WIDTH]");
            write_frames(out, &array, memory)?;
        }
    }
    for projection in &source.layer.projections {
        write_projection(out, projection, source.store, name)?;
    }
    let mask = source.mask.map(|mask| write_mask(out, mask, name)).transpose()?;
    let options = options(source.rules, mask);
    writeln!(out, "\nstatic const attnscope_options {name}_options = {options};")?;
    writeln!(out, "\nstatic const attnscope_layer {name}_layer = {{\n  {upper}_HEADS,")?;
    for projection in &source.layer.projections {
        writeln!(out, "  {},", linear(projection, source.store, name))?;
    }
    Ok(writeln!(out, "  &{name}_options,\n}};\n\n#endif")?)
}

fn write_sizes(out: &mut dyn Write, source: &Source, upper: &str) -> Result<()> {
    let Source { layer, frames, memory_frames, .. } = *source;
    let (width, heads, head_dim) = (layer.width, layer.heads, layer.head_dim());
    for (name, size) in [
        ("WIDTH", width),
        ("MEMORY_WIDTH", layer.memory_width()),
        ("HEADS", heads),
        ("HEAD_DIM", head_dim),
        ("FRAMES", frames),
        ("MEMORY_FRAMES", memory_frames),
        ("CAUSAL", source.is_causal().into()),
    ] {
        writeln!(out, "#define {upper}_{name} {size}")?;
    }
    writeln!(out, "\n/* The floats of work for attnscope_layer_run. */")?;
    let sizes = format!("{width}, {heads}, {frames}, {memory_frames}");
    writeln!(out, "#define {upper}_WORK_LEN ATTNSCOPE_LAYER_WORK_LEN({sizes})")?;
    if let Some(ring) = source.cache_frames() {
        writeln!(
            out,
            "\n/* For attnscope_layer_stream: the cache's capacity and elements, and the floats of work. */"
        )?;
        writeln!(out, "#define {upper}_CACHE_FRAMES {ring}")?;
        let sizes = format!("{heads}, {ring}, {head_dim}, {head_dim}");
        writeln!(out, "#define {upper}_CACHE_LEN ATTNSCOPE_CACHE_LEN({sizes})")?;
        writeln!(out, "#define {upper}_STEP_LEN ATTNSCOPE_LAYER_STEP_LEN({width}, {ring})")?;
    }
    Ok(())
}

fn write_frames(out: &mut dyn Write, array: &str, frames: &Tensor) -> Result<()> {
    writeln!(
        out,
        "\n/* Frames from --input, to check the layer with. */\nstatic const float {array} = {{"
    )?;
    for row in frames.values.chunks(frames.shape[1]) {
        writeln!(out, "  {{")?;
        write_numbers(out, "    ", row, float)?;
        writeln!(out, "  }},")?;
    }
    Ok(writeln!(out, "}};")?)
}

/// Returns the address of the mask's tensor.
fn write_mask(out: &mut dyn Write, mask: &Mask, name: &str) -> Result<String> {
    let (Shape { heads, rows, cols }, terms) = (mask.shape, format!("{name}_mask_terms"));
    writeln!(out, "\n#include <math.h>\n\n/* The mask from --input, which the layer applies. */")?;
    writeln!(out, "static const float {terms}[{heads} * {rows} * {cols}] = {{")?;
    let literal = |term: f32| if term.is_finite() { float(term) } else { "-INFINITY".into() };
    write_numbers(out, "  ", &mask.terms, literal)?;
    writeln!(out, "}};\n\nstatic const attnscope_tensor {name}_mask =")?;
    writeln!(out, "    ATTNSCOPE_TENSOR({terms}, {heads}, {rows}, {cols});")?;
    Ok(format!("&{name}_mask"))
}

fn write_projection(
    out: &mut dyn Write,
    projection: &Projection,
    store: Store,
    name: &str,
) -> Result<()> {
    let Projection { role, weight, bias } = projection;
    let sizes = format!("[{} * {}]", weight.shape[0], projection.inputs());
    if store == Store::F16 {
        // The union aligns the weights so that a Cortex-M can load two at once.
        let kind = format!("union {{ attnscope_f16 bits{sizes}; uint32_t align; }}");
        writeln!(out, "\nstatic const {kind} {name}_{role}_weights = {{{{")?;
        write_numbers(out, "  ", &weight.values, bits)?;
        writeln!(out, "}}}};")?;
    } else {
        write_floats(out, &format!("{name}_{role}_weights{sizes}"), &weight.values)?;
    }
    bias.iter().try_for_each(|bias| {
        write_floats(out, &format!("{name}_{role}_bias[{}]", bias.len()), bias)
    })
}

fn write_floats(out: &mut dyn Write, array: &str, values: &[f32]) -> Result<()> {
    writeln!(out, "\nstatic const float {array} = {{")?;
    write_numbers(out, "  ", values, float)?;
    Ok(writeln!(out, "}};")?)
}

/// C++ had no designated initializers before 2020, so fields are given in order.
fn linear(projection: &Projection, store: Store, name: &str) -> String {
    let (array, shape) = (format!("{name}_{}", projection.role), &projection.weight.shape);
    let dtype = if store == Store::F16 { "ATTNSCOPE_F16" } else { "ATTNSCOPE_F32" };
    let bias = match projection.bias {
        Some(_) => format!("{array}_bias, sizeof {array}_bias"),
        None => "NULL, 0".into(),
    };
    format!(
        "{{&{array}_weights, sizeof {array}_weights, {dtype}, {}, {},\n   {bias}}}",
        shape[1], shape[0]
    )
}

fn options(rules: Rules, mask: Option<String>) -> String {
    let Rules { causal, offset, look_back, look_ahead, scale, softcap } = rules;
    let fields = [
        ("ATTNSCOPE_LOOK_BACK", look_back.map(|keys| keys.to_string())),
        ("ATTNSCOPE_LOOK_AHEAD", look_ahead.map(|keys| keys.to_string())),
        ("ATTNSCOPE_OFFSET", offset.map(|offset| offset.to_string())),
        ("ATTNSCOPE_SCALE", scale.map(float)),
        ("ATTNSCOPE_SOFTCAP", softcap.map(float)),
    ];
    let set = fields.iter().filter(|(_, value)| value.is_some()).map(|(flag, _)| *flag);
    let set = set.chain(mask.as_ref().map(|_| "ATTNSCOPE_MASK"));
    let flags: Vec<_> = causal.then_some("ATTNSCOPE_CAUSAL").into_iter().chain(set).collect();
    let flags = if flags.is_empty() { "0".into() } else { flags.join(" | ") };
    let values = fields.map(|(_, value)| value.unwrap_or("0".into()));
    format!("{{{flags}, {}, {}}}", values.join(", "), mask.as_deref().unwrap_or("NULL"))
}

/// The shortest decimal that reads back as the same f32.
fn float(value: f32) -> String {
    format!("{value:?}f")
}
