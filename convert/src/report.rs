//! What `convert` says of a network: its operations, its attentions, and how far it is from its graph.

use std::fmt::Write;

use attnscope_model::internal::Layer;
use attnscope_model::internal::format::NONE;

use crate::compile::image::Cost;
use crate::compile::program::Job;
use crate::conversion::{Converted, Errors, Precision, Rounding};
use crate::loaded::LoadedNetwork;
use crate::measure::{Distance, shown};
use crate::samples::PortShape;
use crate::text::{counted, safe};

/// The most characters of a node's name. Its end is kept, since exporters put the path in front.
const NAME: usize = 28;

/// The paragraphs of the report, but for the memory that a chip needs.
pub fn paragraphs(converted: &Converted, precision: Precision) -> Vec<String> {
    vec![
        ports(&converted.network),
        operations(converted),
        attentions(converted),
        errors(converted, precision),
    ]
}

/// Gives the names and shapes of a network's inputs and outputs.
pub fn ports(network: &LoadedNetwork) -> String {
    let listed = |ports: Vec<PortShape>| {
        Vec::from_iter(ports.iter().map(|port| format!("{} {:?}", safe(&port.name), port.shape)))
            .join(", ")
    };
    let name = safe(network.network().name());
    let line = format!("{name}: {} → {}", listed(network.inputs()), listed(network.outputs()));
    match network.outline().header().stream.limit {
        _ if !network.network().is_stream() => line,
        NONE => line + "\nIt takes a frame at a time, and runs for ever.",
        frames => format!(
            "{line}\nIt takes a frame at a time. It has a position table or sees every earlier frame, so it \
             is full after {frames}."
        ),
    }
}

fn operations(Converted { network, image, .. }: &Converted) -> String {
    let row = |[number, job, shape, work, bytes, name]: [&str; 6]| {
        format!("{number:>4}  {job:<12}{shape:<14}{work:>13}{bytes:>10}  {name}")
            .trim_end()
            .to_owned()
    };
    let figure = |count: usize| if count == 0 { String::new() } else { count.to_string() };
    let mut lines = vec![row(["", "operation", "shape", "multiply-adds", "bytes", "node"])];
    for (number, Cost { name, shape, multiply_adds, bytes, .. }) in image.costs.iter().enumerate() {
        let shape = shape.map_or("not needed".into(), |shape| {
            let sizes = shape[..3].iter().filter(|&&size| size > 1).chain(&shape[3..]);
            Vec::from_iter(sizes.map(usize::to_string)).join("×")
        });
        let name = Vec::from_iter(safe(name).chars());
        let cut = name.len().saturating_sub(NAME);
        let name = String::from_iter((cut > 0).then_some(&'…').into_iter().chain(&name[cut..]));
        let (job, work, bytes) = (network.job(number), figure(*multiply_adds), figure(*bytes));
        lines.push(row([&number.to_string(), &job, &shape, &work, &bytes, &name]));
    }
    let total = |of: fn(&Cost) -> usize| figure(image.costs.iter().map(of).sum());
    lines.push(row(["", "in all", "", &total(|it| it.multiply_adds), &total(|it| it.bytes), ""]));
    lines.join("\n")
}

fn attentions(Converted { network, program, image, .. }: &Converted) -> String {
    let is_attention = |&number: &usize| {
        matches!(program.operations[image.costs[number].index].job, Job::Attention(_))
    };
    let mut text = match network.outline().layers().count() {
        0 => "It has no attention.".to_owned(),
        count => format!("It has {}, in the fused kernel:", counted(count, "attention")),
    };
    let numbers = (0..image.costs.len()).filter(is_attention);
    for (index, (layer, number)) in network.outline().layers().zip(numbers).enumerate() {
        let _ = write!(text, "\n  layer {index} is operation {number}: {}", attention(&layer));
    }
    text
}

fn attention(layer @ Layer { heads, kv_heads, queries, rules, .. }: &Layer) -> String {
    let mut facts = vec![
        format!("{} of {}", counted(*heads, "head"), rules.key_dim),
        format!(
            "{queries} {} by {} keys",
            if *queries == 1 { "query" } else { "queries" },
            rules.keys
        ),
    ];
    facts.extend((kv_heads != heads).then(|| format!("keys in {}", counted(*kv_heads, "group"))));
    facts.extend(match rules.look_ahead {
        NONE => None,
        0 => Some("causal".into()),
        keys => Some(format!("{keys} ahead")),
    });
    facts.extend((rules.look_back != NONE).then(|| format!("{} back", rules.look_back)));
    facts.extend(layer.has_mask.then(|| "with a mask or a bias".into()));
    facts.join(", ")
}

fn errors(converted: &Converted, precision: Precision) -> String {
    let Converted { network, from_graph, from_example, rounding, .. } = converted;
    let on = |errors: &Errors| counted(errors.samples, "sample");
    let mut lines = vec![format!(
        "In f32, on {}, it is within {} of a plain evaluation of the graph.",
        on(from_graph),
        shown(from_graph.worst())
    )];
    lines.extend(from_example.iter().map(|errors| {
        format!("It is within {} of the example's own outputs.", shown(errors.worst()))
    }));
    let Some(Rounding { errors, widened, calibrated_on, glitches, too_quiet }) = rounding else {
        return lines.join("\n");
    };
    lines.push(match precision {
        Precision::Int8 => format!(
            "In int8, calibrated on {calibrated_on} samples and measured on {} others:",
            errors.samples
        ),
        _ => format!("In f16, on {}:", on(errors)),
    });
    lines.extend(
        errors.outputs.iter().map(|(name, distance)| format!("  {}", error(name, distance))),
    );
    if !widened.is_empty() {
        let operations = Vec::from_iter(widened.iter().map(|&number| network.describe(number)));
        let bits = if precision == Precision::Int8 { 16 } else { 32 };
        lines.push(format!(
            "Rounding cost too much in {}, so the weights there have {bits} bits.",
            operations.join(", ")
        ));
    }
    if !glitches.is_empty() {
        lines.push(format!(
            "Calibration left out samples {glitches:?}, which lie far outside all others."
        ));
    }
    if !too_quiet.is_empty() {
        lines.push(format!(
            "Samples {too_quiet:?} are too quiet for int8, so they are out of range."
        ));
    }
    lines.join("\n")
}

/// Says how far one output is off.
pub fn error(name: &str, Distance { whole, worst_column: (column, error) }: &Distance) -> String {
    let worst =
        (error > whole).then(|| format!(", and its worst column, {column}, by {}", shown(*error)));
    format!("{} is off by {}{}", safe(name), shown(*whole), worst.unwrap_or_default())
}
