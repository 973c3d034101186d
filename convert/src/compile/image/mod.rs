//! Writes a program as a flash image, in floats or in integers.

mod arena;
mod bytes;
mod floats;
mod framing;
mod guard;
mod needed;
mod record;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use attnscope_model::internal::format::{Detail, Header, NONE, PortRecord, Stream};

pub use self::arena::prefer_working_in_place;
pub use self::bytes::Bytes;
pub use self::floats::{Floats, by_tap, is_depthwise, large_constant};
pub use self::guard::Guard;
use self::needed::Part;
pub use self::record::{Encoded, Extras, Operand, PLACES};
use super::program::{Axes, Job, Operation, Program, Rules, View};
use crate::graph::Kind;
use crate::samples::PortShape;

/// The most memory that a network may run in.
pub const MAX_BUFFER_BYTES: usize = 1 << 30;

/// The kind of number that a program runs in.
pub trait Numbers {
    /// 32 or 16 for floats, and 8 for integers.
    fn weight_bits(&self) -> u32;

    /// How an operation runs, or `None` for a stage that cannot be shown. Its constants go in `bytes`.
    fn encode(&self, program: &Program, index: usize, bytes: &mut Bytes)
    -> Result<Option<Encoded>>;

    /// The checks that go before some operations, or after an input.
    fn guards(&self) -> &[Guard] {
        &[]
    }

    /// Adds what the values of an input or an output stand for.
    fn describe_port(
        &self,
        program: &Program,
        operation: &Operation,
        port: &mut PortRecord,
        bytes: &mut Bytes,
    );
}

/// What a report says of one operation.
#[derive(Clone, Debug)]
pub struct Cost {
    /// Its place in [`Program::operations`].
    pub index: usize,
    /// The name of the graph's node, which may be any text.
    pub name: Arc<str>,
    /// The part of its result that the outputs need, which may be none.
    pub shape: Option<Axes>,
    pub multiply_adds: usize,
    /// Of the constants that no earlier operation has.
    pub bytes: usize,
}

pub struct Image {
    pub bytes: Vec<u8>,
    /// In the order of the operations' numbers.
    pub costs: Vec<Cost>,
}

impl Image {
    /// About how long one run takes, in multiply-adds.
    pub fn work(&self) -> usize {
        let each =
            |cost: &Cost| cost.multiply_adds + 10 * cost.shape.iter().flatten().product::<usize>();
        self.costs.iter().map(each).sum()
    }
}

/// Writes images of one program.
pub struct Writer<'a> {
    pub program: &'a Program,
    name: &'a str,
    /// For each level of detail, the part of each operation that runs.
    parts: [Vec<Option<Part>>; 3],
    header: Header,
}

impl<'a> Writer<'a> {
    pub fn new(program: &'a Program, name: &'a str) -> Self {
        let is_causal = |(attention, rules): (&Operation, &Rules)| {
            rules.band.look_ahead == Some(0) && rules.keys == attention.shape[2]
        };
        let layers = program.attentions().count() as u32;
        let is_causal = u32::from(layers > 0 && program.attentions().all(is_causal));
        let is_causal = is_causal | u32::from(program.stream.is_some());
        let header =
            Header { layers, is_causal, framing: framing::find(program), ..Header::default() };
        Self {
            program,
            name,
            parts: Detail::ALL.map(|detail| needed::parts(program, detail)),
            header,
        }
    }

    /// The writer of a program that differs from this one's only in the values of its constants.
    pub fn with_constants_of<'b>(&'b self, program: &'b Program) -> Writer<'b> {
        Writer { program, name: self.name, parts: self.parts.clone(), header: self.header }
    }

    /// The values of an operation's input that the outputs need, if they need any, and each only once.
    /// That input must follow the result's axes, but for the last.
    pub fn needed_of(&self, index: usize, input: usize) -> Option<(View, Axes)> {
        let Part { start, shape } = self.parts[Detail::Outputs as usize][index]?;
        let operation = &self.program.operations[index];
        let (view, own) = (operation.inputs[input], operation.own_axes(input));
        let size = |axis: usize| {
            if view.strides[axis] == 0 { 1 } else { own[axis].unwrap_or(shape[axis]) }
        };
        let shape = std::array::from_fn(size);
        Some((View { offset: view.at(start), ..view }, shape))
    }

    pub fn write(&self, numbers: &dyn Numbers) -> Result<Image> {
        let (program, is_floats) = (self.program, numbers.weight_bits() != 8);
        let arena =
            arena::plan(program, if is_floats { size_of::<f32>() } else { size_of::<i16>() });
        let (mut bytes, mut list, mut costs) = (Bytes::new(), Vec::new(), Vec::new());
        let (mut ports, mut scratch) = ([Vec::new(), Vec::new()], 0);
        for (index, operation) in program.operations.iter().enumerate() {
            let (number, before) = (costs.len(), bytes.len());
            let encoded = numbers.encode(program, index, &mut bytes);
            let encoded =
                encoded.with_context(|| format!("operation {number}, {:?}", operation.name))?;
            let Some(encoded) = encoded else { continue };
            scratch = encoded.scratch.max(scratch);
            let records = self.variants(index).into_iter();
            let records = records
                .map(|(part, details)| encoded.record(operation, number, part, details, &arena));
            let mut records = Vec::from_iter(records);
            if let Some(guard) = numbers.guards().iter().find(|guard| guard.index == index) {
                let place = if matches!(operation.job, Job::Input(_)) { records.len() } else { 0 };
                records.insert(place, guard.record(number, &arena, &mut bytes));
            }
            list.extend(records.concat());
            if !matches!(operation.job, Job::Weights(_) | Job::Stage { .. }) {
                let shape = self.parts[Detail::Outputs as usize][index].map(|part| part.shape);
                let multiply_adds = shape.map_or(0, |shape| multiply_adds(&operation.job, shape));
                costs.push(Cost {
                    index,
                    name: operation.name.clone(),
                    shape,
                    multiply_adds,
                    bytes: bytes.len() - before,
                });
            }
            let (side, port) = match operation.job {
                Job::Input(port) => (0, &program.inputs[port]),
                Job::Output(port) => (1, &program.outputs[port]),
                _ => continue,
            };
            let mut record = port_record(port, &mut bytes);
            if let Some(stream) = &program.stream {
                record.time_axis =
                    if side == 0 { 1 } else { stream.time_axes[ports[1].len()] as u32 };
            }
            numbers.describe_port(program, operation, &mut record, &mut bytes);
            ports[side].push(record);
        }
        ensure!(
            arena.bytes + scratch <= MAX_BUFFER_BYTES,
            "it needs more memory than the limit of {MAX_BUFFER_BYTES} bytes"
        );

        let heads = program
            .attentions()
            .filter(|_| is_floats)
            .map(|(attention, rules)| [rules.key_dim, attention.shape[3]]);
        let header = Header {
            name: bytes.add(self.name.as_bytes()),
            inputs: bytes.add(&ports[0]),
            outputs: bytes.add(&ports[1]),
            operations: bytes.add(&list),
            arena: arena.bytes.div_ceil(4) as u32,
            scratch: scratch.div_ceil(4) as u32,
            head_dims: heads
                .fold([0; 2], |most, own| [0, 1].map(|at| most[at].max(own[at] as u32))),
            weight_bits: numbers.weight_bits(),
            stream: stream_record(program)?,
            ..self.header
        };
        Ok(Image { bytes: bytes.finish(&header)?, costs })
    }

    /// Each different part of an operation that runs, with a bit for each level at which it does.
    fn variants(&self, index: usize) -> Vec<(Part, u8)> {
        let mut variants: Vec<(Part, u8)> = Vec::new();
        for detail in Detail::ALL {
            let Some(part) = self.parts[detail as usize][index] else { continue };
            match variants.last_mut().filter(|(last, _)| *last == part) {
                Some((_, details)) => *details |= detail.bit(),
                None => variants.push((part, detail.bit())),
            }
        }
        variants
    }
}

fn stream_record(program: &Program) -> Result<Stream> {
    const MOST_PERIOD: usize = 1 << 30;
    let Some(stream) = &program.stream else { return Ok(Stream::default()) };
    // A stream with a limit stops before its count would go back.
    let mut period = stream.limit.unwrap_or(1);
    for (_, rules) in program.attentions().filter(|_| stream.limit.is_none()) {
        let multiples = (1..=rules.keys).map(|times| period * times);
        period =
            { multiples }.find(|it| it.is_multiple_of(rules.keys)).expect("the last is a multiple");
        ensure!(period <= MOST_PERIOD, "its attentions have too many different bands");
    }
    Ok(Stream { period: period as u32, limit: stream.limit.map_or(NONE, |frames| frames as u32) })
}

fn port_record(port: &PortShape, bytes: &mut Bytes) -> PortRecord {
    PortRecord {
        name: bytes.add(port.name.as_bytes()),
        shape: bytes.add(&Vec::from_iter(port.shape.iter().map(|&size| size as u32))),
        size: port.shape.iter().product::<usize>() as u32,
        kind: match port.kind {
            Kind::Float => 0,
            Kind::Integer => 1,
            Kind::Bool => 2,
        },
        batch_axis: port.batch_axis.map_or(NONE, |axis| axis as u32),
        time_axis: NONE,
        ..PortRecord::default()
    }
}

/// An attention's are counted as if no key were masked.
fn multiply_adds(job: &Job, shape: Axes) -> usize {
    let (rows, width) = (shape[..3].iter().product::<usize>(), shape[3]);
    match job {
        Job::Linear { inputs, .. } => rows * width * inputs,
        Job::Convolution { sliding, channels, .. } => rows * width * sliding.taps() * channels,
        Job::Attention(rules) => rows * rules.keys * (rules.key_dim + width),
        _ => 0,
    }
}
