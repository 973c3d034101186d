//! A layer as a Rust module. It has no inner attributes, so `include!` works as well as `mod`.

use std::io::Write;

use anyhow::{Result, ensure};

use super::input::Mask;
use super::source::{Source, bits, write_numbers};
use super::state_dict::{Projection, StateDict};
use crate::settings::{Rules, Store};
use crate::tensors::Tensor;

const NUMBERS: &str =
    "#[rustfmt::skip]\n#[allow(dead_code, clippy::approx_constant, clippy::excessive_precision)]";

/// What the user should know about the module, beyond [`Source::note`].
pub fn note(source: &Source) -> Option<&'static str> {
    source
        .mask
        .map(|_| "the input's mask is MASK; call LAYER.masked with it, since run has no mask")
}

/// Writes the module.
pub fn write(out: &mut dyn Write, source: &Source) -> Result<()> {
    source.introduction().iter().try_for_each(|line| writeln!(out, "// {line}"))?;
    writeln!(out, "\nuse attnscope_kernel::{{Options, fixed}};")?;
    write_sizes(out, source)?;
    write_layer(out, source)?;
    if let Some(input) = source.input {
        write_frames(out, "INPUT: [[f32; WIDTH]; FRAMES]", &input.x)?;
        if let Some(memory) = &input.memory {
            write_frames(out, "MEMORY: [[f32; MEMORY_WIDTH]; MEMORY_FRAMES]", memory)?;
        }
    }
    if let Some(mask) = source.mask {
        write_mask(out, mask, source)?;
    }
    if source.store == Store::F16 {
        out.write_all(F16_HELPERS.as_bytes())?;
    }
    let mut projections = source.layer.projections.iter();
    projections.try_for_each(|projection| write_projection(out, projection, source.store))
}

const F16_HELPERS: &str = "
/// A Cortex-M loads two f16 weights at once from a multiple of 4 bytes.
#[repr(align(4))]
struct Aligned<T>(T);

const fn h(bits: u16) -> attnscope_kernel::f16 {
    attnscope_kernel::f16::from_bits(bits)
}
";

fn write_sizes(out: &mut dyn Write, source: &Source) -> Result<()> {
    let Source { layer, frames, memory_frames, .. } = *source;
    let mut item =
        |doc: &str, item: String| writeln!(out, "\n/// {doc}\n#[allow(dead_code)]\npub {item};");
    for (doc, name, size) in [
        ("The numbers in a frame.", "WIDTH", layer.width),
        (
            "The numbers in a frame that keys and values come from.",
            "MEMORY_WIDTH",
            layer.memory_width(),
        ),
        ("The number of heads.", "HEADS", layer.heads),
        ("The frames in a window.", "FRAMES", frames),
        ("The frames that a window attends to.", "MEMORY_FRAMES", memory_frames),
    ] {
        item(doc, format!("const {name}: usize = {size}"))?;
    }
    let causal = format!("const CAUSAL: bool = {}", source.is_causal());
    item("Whether a frame sees only itself and earlier ones.", causal)?;
    let layer_type = "type Layer = fixed::Layer<'static, WIDTH, HEADS, MEMORY_WIDTH>";
    item("The type of [`LAYER`].", layer_type.into())?;
    let work = "const WORK_LEN: usize = Layer::work_len(FRAMES, MEMORY_FRAMES)";
    item("The length of the work buffer for a window.", work.into())?;
    if let Some(ring) = source.cache_frames() {
        let doc = "The frames that a step can see, its own among them.";
        item(doc, format!("const CACHE_FRAMES: usize = {ring}"))?;
        let stored = if source.store == Store::F16 { "attnscope_kernel::f16" } else { "f32" };
        let cache = format!(
            "type Cache = fixed::KvCache<{stored}, HEADS, CACHE_FRAMES, {}>",
            layer.head_dim()
        );
        item("The ring that `LAYER.step` keeps the latest frames in.", cache)?;
    }
    Ok(())
}

fn write_layer(out: &mut dyn Write, source: &Source) -> Result<()> {
    let StateDict { projections, .. } = source.layer;
    writeln!(out, "\n/// The layer.\n{NUMBERS}\npub const LAYER: Layer = Layer::new(")?;
    for Projection { role, bias, .. } in projections {
        let name = role.to_uppercase();
        let weights = match source.store {
            Store::F16 => format!("from_f16(&{name}.0)"),
            _ => format!("from_f32(&{name})"),
        };
        let bias = bias.as_ref().map(|_| format!(".with_bias(&{name}_BIAS)"));
        writeln!(out, "    fixed::Projection::{weights}{},", bias.unwrap_or_default())?;
    }
    Ok(writeln!(out, ").with_options(Options::new(){});", options(source.rules))?)
}

fn options(rules: Rules) -> String {
    let calls = [
        rules.causal.then(|| ".causal()".to_owned()),
        rules.offset.map(|offset| format!(".offset({offset})")),
        rules.look_back.map(|keys| format!(".look_back({keys})")),
        rules.look_ahead.map(|keys| format!(".look_ahead({keys})")),
        rules.scale.map(|scale| format!(".scale({scale:?})")),
        rules.softcap.map(|cap| format!(".softcap({cap:?})")),
    ];
    calls.into_iter().flatten().collect()
}

fn write_frames(out: &mut dyn Write, declaration: &str, frames: &Tensor) -> Result<()> {
    writeln!(out, "\n/// Frames from `--input`, to check the layer with.")?;
    writeln!(out, "{NUMBERS}\npub static {declaration} = [")?;
    write_rows(out, frames, float)?;
    Ok(writeln!(out, "];")?)
}

fn write_mask(out: &mut dyn Write, mask: &Mask, source: &Source) -> Result<()> {
    ensure!(
        mask.is_one_boolean_matrix(),
        "the input's mask adds to the scores or differs between heads, and Rust source takes one \
         boolean mask for all heads; write a .h file, or leave the mask out"
    );
    writeln!(out, "\n/// The mask from `--input`, for `LAYER.masked`. True means attend.")?;
    // It is not marked as allowed to go unused, so a program that forgets it is warned.
    writeln!(out, "#[rustfmt::skip]\npub static MASK: [[bool; MEMORY_FRAMES]; FRAMES] = [")?;
    for query in 0..source.frames {
        let row: Vec<_> = (0..source.memory_frames).map(|key| mask.term(0, query, key)).collect();
        writeln!(out, "    [")?;
        write_numbers(out, "        ", &row, |term| (term == 0.0).to_string())?;
        writeln!(out, "    ],")?;
    }
    Ok(writeln!(out, "];")?)
}

fn write_projection(out: &mut dyn Write, projection: &Projection, store: Store) -> Result<()> {
    let Projection { role, weight, bias } = projection;
    let (name, sizes) =
        (role.to_uppercase(), format!("{}]; {}", projection.inputs(), weight.shape[0]));
    if store == Store::F16 {
        writeln!(out, "\n#[rustfmt::skip]\n#[allow(dead_code, long_running_const_eval)]")?;
        writeln!(out, "static {name}: Aligned<[[attnscope_kernel::f16; {sizes}]> = Aligned([")?;
        write_rows(out, weight, |value| format!("h({})", bits(value)))?;
        writeln!(out, "]);")?;
    } else {
        writeln!(out, "\n{NUMBERS}\nstatic {name}: [[f32; {sizes}] = [")?;
        write_rows(out, weight, float)?;
        writeln!(out, "];")?;
    }
    if let Some(bias) = bias {
        writeln!(out, "\n{NUMBERS}\nstatic {name}_BIAS: [f32; WIDTH] = [")?;
        write_numbers(out, "    ", bias, float)?;
        writeln!(out, "];")?;
    }
    Ok(())
}

fn write_rows(out: &mut dyn Write, matrix: &Tensor, literal: fn(f32) -> String) -> Result<()> {
    for row in matrix.values.chunks(matrix.shape[1]) {
        writeln!(out, "    [")?;
        write_numbers(out, "        ", row, literal)?;
        writeln!(out, "    ],")?;
    }
    Ok(())
}

/// The shortest decimal that reads back as the same f32.
fn float(value: f32) -> String {
    format!("{value:?}")
}
