//! A network's flash image on a PC, which runs on a sample's tensors.

use std::sync::Arc;

use anyhow::{Result, ensure};
use attnscope_model::internal::Outline;
use attnscope_model::internal::format::Detail;
use attnscope_model::program::{Operator, Port, ValueKind};
use attnscope_model::{Error, Network, Observer};

use crate::compile::image::MAX_BUFFER_BYTES;
use crate::graph::{Kind, Tensor};
use crate::listing;
use crate::samples::PortShape;

/// A checked image. Its clones share the bytes.
#[derive(Clone, Debug)]
pub struct LoadedNetwork {
    bytes: Arc<[u8]>,
    /// The checksum of the older image that it was migrated from.
    migrated_from: Option<u32>,
}

/// What a network gives for one sample.
#[derive(Clone, Debug)]
pub struct Answer {
    /// Each in its port's shape and kind.
    pub outputs: Vec<Tensor>,
    /// In integers, the first input or operation that was out of range. The outputs may then be wrong.
    pub out_of_range: Option<usize>,
}

impl Answer {
    /// Fails if the answer to the sample at `index` holds NaN or +∞. A masked logit may be −∞.
    pub fn check_numbers(&self, index: usize) -> Result<()> {
        let is_fine = |output: &Tensor| output.to_floats().iter().all(|&x| x < f32::INFINITY);
        ensure!(
            self.outputs.iter().all(is_fine),
            "the output for sample {index} is not finite; check that it is scaled as in training"
        );
        Ok(())
    }
}

impl LoadedNetwork {
    /// Checks the bytes of an image in today's version.
    pub fn new(bytes: Vec<u8>) -> Result<Self> {
        let bytes = Arc::<[u8]>::from(bytes);
        let network = Network::parse(&bytes)?;
        let is_timed = |port: Port<'_>| port.time_axis() == network.is_stream().then_some(1);
        ensure!(network.inputs().all(is_timed), Error::Image);
        let ports = network.inputs().chain(network.outputs()).map(|port| port.size());
        let needed =
            ports.fold(network.words(), usize::saturating_add).saturating_mul(size_of::<f32>());
        ensure!(
            needed <= 2 * MAX_BUFFER_BYTES,
            "the network needs {needed} bytes of memory, and the limit is {}",
            2 * MAX_BUFFER_BYTES
        );
        Ok(Self { bytes, migrated_from: None })
    }

    /// The same network, known to stand for an older image with this checksum.
    pub(crate) fn migrated_from(self, checksum: u32) -> Self {
        Self { migrated_from: Some(checksum), ..self }
    }

    /// The bytes of the image, which is in today's version.
    pub fn bytes(&self) -> &Arc<[u8]> {
        &self.bytes
    }

    /// Whether its file held an older version.
    pub fn is_migrated(&self) -> bool {
        self.migrated_from.is_some()
    }

    /// Whether a checksum is that of its image, or of the older one that it was migrated from.
    pub fn has_checksum(&self, checksum: u32) -> bool {
        self.migrated_from == Some(checksum) || self.network().checksum() == checksum
    }

    /// The image, opened.
    pub fn network(&self) -> Network<'_> {
        Network::in_program(&self.bytes, Operator::ALL).expect("`new` has checked these bytes")
    }

    pub fn outline(&self) -> Outline<'_> {
        Outline(self.network())
    }

    pub fn inputs(&self) -> Vec<PortShape> {
        self.network().inputs().map(shape_of).collect()
    }

    pub fn outputs(&self) -> Vec<PortShape> {
        self.network().outputs().map(shape_of).collect()
    }

    /// Its inputs and its outputs for one sample, which in a stream has so many `frames`.
    pub fn ports(&self, frames: usize) -> [Vec<PortShape>; 2] {
        let whole = |port: Port<'_>| {
            let mut whole = shape_of(port);
            port.time_axis().inspect(|&axis| whole.shape[axis] = frames);
            whole
        };
        [
            self.network().inputs().map(whole).collect(),
            self.network().outputs().map(whole).collect(),
        ]
    }

    /// Each frame of a stream's sample, as the inputs of one step. Any other sample is one run's.
    pub fn steps<'a>(&self, sample: &'a [Tensor]) -> impl Iterator<Item = Vec<Tensor>> + use<'a> {
        let frames = self.network().is_stream().then(|| sample[0].shape[1]);
        let part = move |input: &Tensor, at| {
            frames.map_or_else(|| input.clone(), |_| input.slice(1, at, 1, 1))
        };
        (0..frames.unwrap_or(1)).map(move |at| sample.iter().map(|input| part(input, at)).collect())
    }

    /// A buffer for [`step`](Self::step), in which a stream starts afresh.
    pub fn buffer(&self) -> Vec<f32> {
        vec![0.0; self.network().words()]
    }

    /// Runs one sample, which has a tensor for each input. A stream takes it a frame at a time.
    pub fn run(&self, sample: &[Tensor], observer: &mut dyn Observer) -> Result<Answer> {
        let mut buffer = self.buffer();
        let steps =
            self.steps(sample).map(|inputs| self.step(&flat(&inputs), &mut buffer, observer));
        let mut steps = steps.collect::<Result<Vec<_>>>()?;
        if steps.len() == 1 {
            return Ok(steps.remove(0));
        }
        let whole = |(at, port): (usize, Port<'_>)| {
            let frames = Vec::from_iter(steps.iter().map(|step| &step.outputs[at]));
            Ok(Tensor::concat(&frames, port.time_axis().ok_or(Error::Image)?))
        };
        let outputs = self.network().outputs().enumerate().map(whole).collect::<Result<_>>()?;
        Ok(Answer { outputs, out_of_range: steps.iter().find_map(|step| step.out_of_range) })
    }

    /// Runs the program once, on inputs that lie one after another.
    pub fn step(
        &self,
        input: &[f32],
        buffer: &mut [f32],
        observer: &mut dyn Observer,
    ) -> Result<Answer> {
        let network = self.network();
        let mut values = vec![0.0; self.outline().ends()[1]];
        let out_of_range = match network.run(input, &mut values, buffer, observer) {
            Ok(()) => None,
            Err(Error::InputOutOfRange(number) | Error::OutOfRange(number)) => Some(number),
            Err(error) => return Err(error.into()),
        };
        let mut rest = &values[..];
        let output = |port: PortShape| {
            let own =
                rest.split_off(..port.shape.iter().product()).expect("the sizes were added up");
            Tensor::floats(&port.shape, own.to_vec()).into_kind(port.kind)
        };
        Ok(Answer { outputs: self.outputs().into_iter().map(output).collect(), out_of_range })
    }

    /// The operators that a program must link to run it at one level of detail.
    pub fn operators(&self, detail: Detail) -> Vec<&'static Operator> {
        let uses = |operator: &Operator| {
            let own =
                self.outline().operations(detail).filter(|it| it.head.operator == operator.code());
            own.count() + usize::from(detail == Detail::Stages && *operator == Operator::RESULT)
        };
        let mut used = Vec::from_iter(Operator::ALL.iter().copied().filter(|it| uses(it) > 0));
        // A chip searches this list for each operation.
        used.sort_by_cached_key(|it| std::cmp::Reverse(uses(it)));
        used
    }

    /// What the operation with this number does, in a word or two.
    pub fn job(&self, number: usize) -> String {
        listing::job(self.outline(), number).unwrap_or_else(|| "unknown".into())
    }

    /// Names an input or an operation in a message.
    pub fn describe(&self, number: usize) -> String {
        match self.network().inputs().nth(number) {
            Some(input) => format!("the input {:?}", input.name()),
            None => format!("operation {number} ({})", self.job(number)),
        }
    }
}

/// The values of a sample's tensors, one after another.
pub fn flat(sample: &[Tensor]) -> Vec<f32> {
    sample.iter().flat_map(|tensor| tensor.to_floats().into_owned()).collect()
}

fn shape_of(port: Port<'_>) -> PortShape {
    PortShape {
        name: port.name().into(),
        shape: port.shape().iter().map(|&size| size as usize).collect(),
        kind: match port.kind() {
            ValueKind::Float => Kind::Float,
            ValueKind::Integer => Kind::Integer,
            ValueKind::Bool => Kind::Bool,
        },
        batch_axis: port.batch_axis(),
    }
}
