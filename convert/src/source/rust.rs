//! A network as a Rust module. It has no inner attributes, so `include!` works as well as `mod`.

use std::io::Write;

use anyhow::Result;
use attnscope_model::internal::format::{Detail, Header};

use super::common::{Field, Side, Source, Style};
use crate::graph::{Kind, Tensor};

const STYLE: Style = Style {
    brackets: ['[', ']'],
    indent: "    ",
    suffix: "",
    words: ["f32::NEG_INFINITY", "f32::INFINITY", "false", "true"],
};

/// A program may leave any item unused, and rustfmt is to leave each as it is.
const ITEM: &str = "#[rustfmt::skip]\n#[allow(dead_code)]";

/// The bytes of the image on one line.
const LINE: usize = 24;

/// Writes the module.
pub fn write(out: &mut dyn Write, source: &Source) -> Result<()> {
    source.introduction().iter().try_for_each(|line| writeln!(out, "// {line}"))?;
    writeln!(out, "\nuse attnscope_model::program::{{self, Operator}};")?;
    writeln!(out, "use attnscope_model::{{Error, Network, Observer}};\n")?;
    for (name, size, meaning) in source.sizes() {
        writeln!(out, "/// {meaning}\n#[allow(dead_code)]\npub const {name}: usize = {size};")?;
    }
    writeln!(out, "/// Whether a token sees only those up to itself.\n#[allow(dead_code)]")?;
    writeln!(out, "pub const CAUSAL: bool = {};", source.is_causal())?;
    let Header { arena, scratch, head_dims, .. } = source.network.outline().header();
    let (input, memory, meaning) = match source.is_stream() {
        true => (
            "Frame",
            "State",
            "All of its memory, which lasts from step to step. It starts as zeros.",
        ),
        false => (
            "Window",
            "Buffer",
            "All of the memory that it works in. What is in it does not matter.",
        ),
    };
    let len = format!("{}_LEN", memory.to_uppercase());
    writeln!(out, "/// The `f32`s of a [`{memory}`], on this target.")?;
    writeln!(
        out,
        "pub const {len}: usize = program::buffer_len({arena}, {scratch}, {head_dims:?});\n"
    )?;

    write_type(out, "What the network reads.", input, &source.inputs)?;
    write_type(out, "What it gives.", "Output", &source.outputs)?;
    writeln!(out, "/// {meaning}\npub type {memory} = [f32; {len}];\n")?;
    let zeros = value("Output", &source.outputs, |_, field| array(field, element(field)[2]));
    writeln!(
        out,
        "/// An output of zeros, to be filled.\n{ITEM}\n#[allow(clippy::large_const_arrays)]\npub const ZERO_OUTPUT: Output = {zeros};"
    )?;
    write_calls(out, source, [input, memory])?;
    let samples = format!("SAMPLE_{}S", input.to_uppercase());
    write_samples(out, "The start of the example.", &samples, input, &source.inputs)?;
    write_samples(
        out,
        "The outputs that it should give.",
        "SAMPLE_OUTPUTS",
        "Output",
        &source.outputs,
    )?;
    write_image(out, source.network.network().bytes())
}

/// A field's type of element, its variant of `Values`, and its zero.
fn element(field: &Field) -> [&'static str; 3] {
    match field.kind {
        Kind::Float => ["f32", "F32", "0.0"],
        Kind::Integer => ["i32", "I32", "0"],
        Kind::Bool => ["bool", "Bool", "false"],
    }
}

/// A field's type if `item` is its element's, and its value if `item` is a number.
fn array(field: &Field, item: &str) -> String {
    field.shape.iter().rev().fold(item.into(), |inner, size| format!("[{inner}; {size}]"))
}

/// A value of the type `name`, where `each` gives the value of a field.
fn value(name: &str, side: &Side, each: impl Fn(usize, &Field) -> String) -> String {
    let fields = side
        .fields
        .iter()
        .enumerate()
        .map(|(at, field)| format!("{}: {}", field.name, each(at, field)));
    side.lone().map_or_else(
        || format!("{name} {{ {} }}", Vec::from_iter(fields).join(", ")),
        |field| each(0, field),
    )
}

fn write_type(out: &mut dyn Write, meaning: &str, name: &str, side: &Side) -> Result<()> {
    writeln!(out, "/// {meaning}")?;
    if let Some(field) = side.lone() {
        return Ok(writeln!(out, "pub type {name} = {};", array(field, element(field)[0]))?);
    }
    writeln!(
        out,
        "#[derive(Clone, Copy, Debug, PartialEq)]\n#[allow(missing_docs)]\npub struct {name} {{"
    )?;
    for field in &side.fields {
        writeln!(out, "    pub {}: {},", field.name, array(field, element(field)[0]))?;
    }
    Ok(writeln!(out, "}}")?)
}

/// The argument that gives `Network::run` the variable `name`. `suffix` is `_mut` for the output.
fn argument(name: &str, side: &Side, suffix: &str) -> String {
    let flat = |field: &Field| format!(".as_flattened{suffix}()").repeat(field.shape.len() - 1);
    let (borrow, list) = if suffix.is_empty() { ("&", "Values") } else { ("&mut ", "ValuesMut") };
    let each = side.fields.iter().map(|field| {
        let borrow = if field.shape.len() == 1 { borrow } else { "" };
        format!(
            "program::{list}::{}({borrow}{name}.{}{})",
            element(field)[1],
            field.name,
            flat(field)
        )
    });
    match side.lone() {
        Some(field) => format!("{name}{}", flat(field)),
        None => format!("{borrow}[\n        {},\n    ]", Vec::from_iter(each).join(",\n        ")),
    }
}

fn write_calls(out: &mut dyn Write, source: &Source, [input, memory]: [&str; 2]) -> Result<()> {
    let ([noun, call], buffer) = (source.words(), memory.to_lowercase());
    if source.is_stream() {
        writeln!(
            out,
            "\n/// Forgets every frame so far.\n{ITEM}\npub fn reset(state: &mut State) {{\n    state.fill(0.0);\n}}"
        )?;
    }
    let (window, output) =
        (argument(noun, &source.inputs, ""), argument("output", &source.outputs, "_mut"));
    let [needed, observed] = [Detail::Outputs, Detail::Stages].map(|detail| {
        let operators = source.network.operators(detail).into_iter();
        String::from_iter(
            operators.map(|operator| format!("    &Operator::{},\n", operator.name())),
        )
    });
    Ok(write!(
        out,
        "
/// Runs the network on one {noun}.
{ITEM}
pub fn {call}({noun}: &{input}, output: &mut Output, {buffer}: &mut {memory}) -> Result<(), Error> {{
    open()?.run({window}, {output}, {buffer}, &mut ())
}}

/// Like [`{call}`], and shows `observer` each stage and any attention that it asks for.
{ITEM}
pub fn observe(
    {noun}: &{input},
    output: &mut Output,
    {buffer}: &mut {memory},
    observer: &mut dyn Observer,
) -> Result<(), Error> {{
    let network = Network::in_program(IMAGE, OBSERVED).or(Err(Error::Image))?;
    network.run({window}, {output}, {buffer}, observer)
}}

/// The network, which describes its inputs and outputs, and can give and take them as integers.
#[inline]
pub fn open() -> Result<Network<'static>, Error> {{
    Network::in_program(IMAGE, OPERATORS).or(Err(Error::Image))
}}

/// The only operators that [`{call}`] links.
{ITEM}
pub static OPERATORS: &[&Operator] = &[
{needed}];

{ITEM}
static OBSERVED: &[&Operator] = &[
{observed}];
"
    )?)
}

fn write_samples(
    out: &mut dyn Write,
    meaning: &str,
    name: &str,
    of: &str,
    side: &Side,
) -> Result<()> {
    let sample = |tensors: &Vec<Tensor>| {
        format!("    {},\n", value(of, side, |at, field| field.literal(&tensors[at], &STYLE, 1)))
    };
    let items = String::from_iter(side.samples.iter().map(sample));
    writeln!(
        out,
        "\n/// {meaning}\n{ITEM}\n#[allow(clippy::approx_constant, clippy::excessive_precision)]"
    )?;
    Ok(writeln!(out, "pub static {name}: [{of}; SAMPLES] = [\n{items}];")?)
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
