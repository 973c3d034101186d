//! A network's flash image on a PC, which runs on a sample's tensors.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use attnscope_model::internal::format::{Detail, Operation, View};
use attnscope_model::internal::{Arithmetic, Function, MAGIC, Reduction, header_of, settings};
use attnscope_model::program::{Operator, Port, ValueKind};
use attnscope_model::{Error, ImageError, Network, Observer};
use bytemuck::Contiguous;

use crate::compile::image::MAX_BUFFER_BYTES;
use crate::graph::{Kind, Tensor};
use crate::migrate;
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

impl LoadedNetwork {
    /// Reads an image that any release's `convert` wrote.
    pub fn open(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            // What is not an image is refused by its first bytes, however long it is.
            let (mut file, mut bytes) = (File::open(path)?, Vec::new());
            (&mut file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
            ensure!(
                bytes == MAGIC,
                "it is not a flash image; make one with `attnscope convert -o FILE.img`"
            );
            file.take(u32::MAX.into()).read_to_end(&mut bytes)?;
            Self::from_stored(bytes)
        };
        read().with_context(|| format!("cannot open {}", path.display()))
    }

    /// Checks the bytes of an image, and migrates a network of version 2.
    pub fn from_stored(bytes: Vec<u8>) -> Result<Self> {
        if Network::parse(&bytes).err() != Some(ImageError::OldNetwork) {
            return Self::new(bytes);
        }
        let (image, checksum) = migrate::network(&bytes).context("cannot migrate the image")?;
        Ok(Self { migrated_from: Some(checksum), ..Self::new(image)? })
    }

    /// Checks the bytes of an image in today's version.
    pub fn new(bytes: Vec<u8>) -> Result<Self> {
        let bytes = Arc::<[u8]>::from(bytes);
        let network = Network::parse(&bytes)?;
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

    /// The bytes of the image, which is in today's version.
    pub fn bytes(&self) -> &Arc<[u8]> {
        &self.bytes
    }

    /// Whether its file held an older version.
    pub fn is_migrated(&self) -> bool {
        self.migrated_from.is_some()
    }

    /// The checksum in its file. A migrated image has another of its own.
    pub fn stored_checksum(&self) -> u32 {
        self.migrated_from.unwrap_or_else(|| self.network().checksum())
    }

    /// The image, opened.
    pub fn network(&self) -> Network<'_> {
        Network::in_program(&self.bytes, Operator::ALL).expect("`new` has checked these bytes")
    }

    pub fn inputs(&self) -> Vec<PortShape> {
        self.network().inputs().map(shape_of).collect()
    }

    pub fn outputs(&self) -> Vec<PortShape> {
        self.network().outputs().map(shape_of).collect()
    }

    /// Runs one sample, which has a tensor for each input.
    pub fn run(&self, sample: &[Tensor], observer: &mut dyn Observer) -> Result<Answer> {
        let network = self.network();
        let input =
            Vec::from_iter(sample.iter().flat_map(|tensor| tensor.to_floats().into_owned()));
        let mut values = vec![0.0; network.outputs().map(|port| port.size()).sum()];
        let out_of_range =
            match network.run(&input, &mut values, &mut vec![0.0; network.words()], observer) {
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

    /// The operations that run at one level of detail, in order.
    pub fn operations(&self, detail: Detail) -> impl Iterator<Item = Operation<'_>> {
        let mut list = header_of(&self.network()).operations.of(&self.bytes).unwrap_or_default();
        std::iter::from_fn(move || Operation::take(&mut list))
            .filter(move |it| it.head.details & detail.bit() != 0)
    }

    /// The operators that a program must link to run it at one level of detail.
    pub fn operators(&self, detail: Detail) -> Vec<&'static Operator> {
        let is_used = |operator: &&Operator| {
            (detail == Detail::Stages && **operator == Operator::RESULT)
                || self
                    .operations(detail)
                    .any(|operation| operation.head.operator == operator.code())
        };
        Operator::ALL.iter().copied().filter(is_used).collect()
    }

    /// What the operation with this number does, in a word or two.
    pub fn job(&self, number: usize) -> String {
        let shows = [Operator::STAGE, Operator::WEIGHTS, Operator::INT_WEIGHTS]
            .map(|operator| operator.code());
        let is_it = |it: &Operation<'_>| {
            it.head.number as usize == number && !shows.contains(&it.head.operator)
        };
        self.operations(Detail::Stages)
            .find(is_it)
            .and_then(job_of)
            .unwrap_or_else(|| "unknown".into())
    }

    /// Names an input or an operation in a message.
    pub fn describe(&self, number: usize) -> String {
        match self.network().inputs().nth(number) {
            Some(input) => format!("the input {:?}", input.name()),
            None => format!("operation {number} ({})", self.job(number)),
        }
    }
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

fn job_of(operation: Operation<'_>) -> Option<String> {
    fn word<T: Contiguous<Int = u32> + std::fmt::Debug>(code: u32) -> Option<String> {
        let spaced =
            |letter: char| if letter.is_uppercase() { format!(" {letter}") } else { letter.into() };
        Some(
            format!("{:?}", T::from_integer(code)?)
                .chars()
                .map(spaced)
                .collect::<String>()
                .trim()
                .to_lowercase(),
        )
    }
    let operator =
        Operator::ALL.iter().find(|operator| operator.code() == operation.head.operator)?;
    match operator.name().trim_start_matches("INT_").trim_end_matches("_F16") {
        "ACTIVATION" | "FUNCTION" | "WAVE" => {
            word::<Function>(operation.settings::<settings::Map>()?.function)
        }
        "ARITHMETIC" | "SUM" => {
            word::<Arithmetic>(operation.settings::<settings::Pair>()?.function)
        }
        "REDUCE" => word::<Reduction>(operation.settings::<settings::Reduce>()?.function),
        "LINEAR" if operation.settings::<settings::Linear>()?.weights.place == View::ARENA => {
            Some("product".into())
        }
        "LOOKUP" => Some("function".into()),
        "EMBEDDING" => Some("gather".into()),
        name => Some(name.to_lowercase().replace('_', " ")),
    }
}
