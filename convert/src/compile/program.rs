//! A network as a chip will run it, but still in floats and with no addresses.

use std::sync::Arc;

use attnscope_model::Stage;
use attnscope_model::internal::format::RANK;
use attnscope_model::internal::{Arithmetic, Function, Reduction};

use crate::graph::{Kind, Window};
use crate::samples::PortShape;

/// A buffer's place in [`Program::buffers`].
pub type BufferId = usize;

/// Sizes, strides or indices along an operation's axes.
pub type Axes = [usize; RANK];

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub buffers: Vec<Buffer>,
    /// In the order in which they run. The inputs come first.
    pub operations: Vec<Operation>,
    pub inputs: Vec<PortShape>,
    pub outputs: Vec<PortShape>,
    /// If it is one step of a stream.
    pub stream: Option<Stream>,
}

#[derive(Clone, Debug)]
pub struct Stream {
    /// The most frames that it takes, if it has a position table or sees every earlier frame.
    pub limit: Option<usize>,
    /// For each output, its axis of time. For an input, that is axis 1.
    pub time_axes: Vec<usize>,
}

/// A result, or a constant.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub len: usize,
    pub kind: Kind,
    pub constant: Option<Arc<[f32]>>,
}

/// Some of a buffer's numbers, along an operation's axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    pub buffer: BufferId,
    pub offset: usize,
    pub strides: Axes,
}

#[derive(Clone, Debug)]
pub struct Operation {
    /// The name of the graph's node that it comes from.
    pub name: Arc<str>,
    pub job: Job,
    pub shape: Axes,
    /// What it writes. One that only shows or gives numbers has those here, and writes nothing new.
    pub output: View,
    pub inputs: Vec<View>,
}

/// What an operation does. Each says which inputs it has, where that is not just one.
#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    /// It has none.
    Input(usize),
    Output(usize),
    Copy,
    Function(Function),
    /// `[left, right]`.
    Arithmetic(Arithmetic),
    /// `[base, exponent]`.
    Power,
    /// `[otherwise, chosen, condition]`.
    Select,
    Norm(Norm),
    Softmax,
    LogSoftmax,
    Reduce {
        how: Reduction,
        len: usize,
    },
    /// `[table, ids]`.
    Gather {
        rows: usize,
    },
    /// `[input, weights]`. It has a bias for each output, or none.
    Linear {
        inputs: usize,
        biases: Vec<f32>,
    },
    /// `[input, weights]`, with the weights as `[outputs][taps][channels]`.
    Convolution {
        sliding: Sliding,
        groups: usize,
        channels: usize,
        biases: Vec<f32>,
    },
    Pool {
        sliding: Sliding,
        how: Reduction,
    },
    /// `[queries, keys, values]`, and perhaps a mask.
    Attention(Rules),
    /// Its input's latest frames, along the third axis: in order, or in a ring for an attention. Its
    /// buffer lasts from one step to the next.
    History {
        is_ring: bool,
    },
    /// It has none, and gives the number of the step.
    Position,
    /// Shows an observer the weights of the attention with these inputs.
    Weights(Rules),
    /// Shows an observer its input, whose first axis runs over the tokens.
    Stage {
        layer: usize,
        stage: Stage,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Norm {
    pub is_centred: bool,
    pub epsilon: f32,
    pub gains: Vec<f32>,
    /// One for each gain, or none.
    pub biases: Vec<f32>,
}

/// A window over a height and a width.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sliding {
    pub window: Window,
    pub extent: [usize; 2],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rules {
    pub layer: usize,
    pub kv_heads: usize,
    pub keys: usize,
    pub key_dim: usize,
    pub scale: f32,
    pub softcap: Option<f32>,
    pub band: Band,
}

/// How far from its own position a query sees.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Band {
    pub look_back: Option<usize>,
    pub look_ahead: Option<usize>,
}

impl Program {
    pub fn buffer(&mut self, len: usize, kind: Kind) -> BufferId {
        self.buffers.push(Buffer { len, kind, constant: None });
        self.buffers.len() - 1
    }

    pub fn add_constant(&mut self, values: Vec<f32>, kind: Kind) -> BufferId {
        self.buffers.push(Buffer { len: values.len(), kind, constant: Some(values.into()) });
        self.buffers.len() - 1
    }

    /// The whole buffer that a view lies in, if that is a constant.
    pub fn constant(&self, view: &View) -> Option<&Arc<[f32]>> {
        self.buffers[view.buffer].constant.as_ref()
    }

    /// An operation's weights as one row for each output, if it has such constants.
    pub fn weights(&self, operation: &Operation) -> Option<&Arc<[f32]>> {
        let view = operation.inputs.get(1)?;
        let is_layer = matches!(operation.job, Job::Linear { .. } | Job::Convolution { .. });
        let len: usize = operation.input_shape(1)[2..].iter().product();
        self.constant(view).filter(|weights| is_layer && weights.len() == len)
    }

    /// For each buffer, the operations that write it and those that read it.
    pub fn uses(&self) -> Vec<Uses> {
        let mut uses = vec![Uses::default(); self.buffers.len()];
        for (index, operation) in self.operations.iter().enumerate() {
            if operation.job.writes() {
                uses[operation.output.buffer].writers.push(index);
            }
            operation.inputs.iter().for_each(|input| uses[input.buffer].readers.push(index));
        }
        uses
    }

    /// Each attention, in order.
    pub fn attentions(&self) -> impl Iterator<Item = (&Operation, &Rules)> {
        self.operations.iter().filter_map(|operation| match &operation.job {
            Job::Attention(rules) => Some((operation, rules)),
            _ => None,
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Uses {
    pub writers: Vec<usize>,
    /// An operation is here once for each of its inputs that lies in the buffer.
    pub readers: Vec<usize>,
}

impl Job {
    /// Whether it gives new numbers.
    pub fn writes(&self) -> bool {
        !matches!(self, Self::Output(_) | Self::Weights(_) | Self::Stage { .. })
    }

    /// Whether each result depends only on the inputs at the same place.
    pub fn is_elementwise(&self) -> bool {
        matches!(
            self,
            Self::Copy | Self::Function(_) | Self::Arithmetic(_) | Self::Power | Self::Select
        )
    }

    /// Whether it is a comparison or an argmax.
    pub fn decides(&self) -> bool {
        use Arithmetic::{Equal, Less, LessOrEqual};
        matches!(
            self,
            Self::Arithmetic(Equal | Less | LessOrEqual)
                | Self::Reduce { how: Reduction::ArgMax, .. }
        )
    }

    /// Whether its result may take the place of its first input.
    pub fn can_work_in_place(&self) -> bool {
        self.is_elementwise() || matches!(self, Self::Norm(_) | Self::Softmax | Self::LogSoftmax)
    }
}

impl Operation {
    /// How many values it gives.
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// For each axis of an input, its size if it does not follow the same axis of the result.
    pub fn own_axes(&self, input: usize) -> [Option<usize>; RANK] {
        let last = |len| [None, None, None, Some(len)];
        let width = self.shape[RANK - 1];
        match (&self.job, input) {
            (Job::Norm(_) | Job::Softmax | Job::LogSoftmax, _) => last(width),
            (Job::Reduce { len, .. }, _) => last(*len),
            (Job::History { .. }, _) => [None, None, Some(1), Some(width)],
            (Job::Gather { rows }, 0) => [None, None, Some(*rows), None],
            (Job::Linear { inputs, .. }, 0) => last(*inputs),
            (Job::Linear { inputs, .. }, _) => [None, None, Some(width), Some(*inputs)],
            (Job::Convolution { sliding, groups, channels, .. }, 0) => {
                [None, Some(sliding.extent[0]), Some(sliding.extent[1]), Some(groups * channels)]
            }
            (Job::Convolution { sliding, channels, .. }, _) => {
                [1, 1, width, sliding.taps() * channels].map(Some)
            }
            (Job::Pool { sliding, .. }, _) => {
                [None, Some(sliding.extent[0]), Some(sliding.extent[1]), Some(width)]
            }
            (Job::Attention(rules) | Job::Weights(rules), _) => match input {
                0 => last(rules.key_dim),
                1 => [None, Some(rules.kv_heads), Some(rules.keys), Some(rules.key_dim)],
                2 => [None, Some(rules.kv_heads), Some(rules.keys), Some(width)],
                _ => last(rules.keys),
            },
            _ => [None; RANK],
        }
    }

    pub fn input_shape(&self, input: usize) -> Axes {
        let own = self.own_axes(input);
        std::array::from_fn(|axis| own[axis].unwrap_or(self.shape[axis]))
    }

    /// Where each value of an input lies in its buffer.
    pub fn reads(&self, input: usize) -> impl Iterator<Item = usize> + use<> {
        self.inputs[input].offsets(self.input_shape(input))
    }

    /// Where each value of the result lies.
    pub fn results(&self) -> impl Iterator<Item = usize> + use<> {
        self.output.offsets(self.shape)
    }

    /// Whether an input lies in its buffer just as the result does in its own.
    pub fn is_aligned_with(&self, input: usize) -> bool {
        let (view, output) = (&self.inputs[input], &self.output);
        let same =
            |axis: usize| self.shape[axis] == 1 || view.strides[axis] == output.strides[axis];
        view.offset == output.offset && (0..RANK).all(same)
    }
}

impl Sliding {
    pub fn taps(&self) -> usize {
        self.window.size.iter().product()
    }
}

impl View {
    /// All of a buffer as one row.
    pub fn flat(buffer: BufferId) -> Self {
        Self { buffer, offset: 0, strides: [0, 0, 0, 1] }
    }

    /// Where the value at `place` lies.
    pub fn at(&self, place: Axes) -> usize {
        self.offset + (0..RANK).map(|axis| place[axis] * self.strides[axis]).sum::<usize>()
    }

    /// Where each value lies, with the last axis varying fastest.
    pub fn offsets(self, shape: Axes) -> impl Iterator<Item = usize> {
        let (len, stride) = (shape[RANK - 1], self.strides[RANK - 1]);
        rows(shape).flat_map(move |place| {
            let first = self.at(place);
            (0..len).map(move |index| first + index * stride)
        })
    }
}

/// The place at which each row of `shape` starts.
pub fn rows([outer, middle, inner, _]: Axes) -> impl Iterator<Item = Axes> {
    (0..outer * middle * inner)
        .map(move |row| [row / (middle * inner), row / inner % middle, row % inner, 0])
}
