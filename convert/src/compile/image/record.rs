//! One operation as an image stores it.

use attnscope_model::internal::format::{self, Head, NONE, STAGES, Span};
use attnscope_model::internal::ring_bytes;
use attnscope_model::internal::settings::{self, Finish};
use attnscope_model::program::Operator;
use bytemuck::bytes_of;

use super::arena::Arena;
use super::needed::Part;
use crate::compile::program::{Axes, Job, Operation, Rules, Sliding, View};

/// How an operation runs in one kind of number.
pub struct Encoded {
    pub operator: &'static Operator,
    /// [`Head::IS_SHOWN`] and [`Head::HIDES`].
    pub flags: u8,
    pub output: Operand,
    /// They follow the result's axes as the operation's own inputs do.
    pub inputs: Vec<Operand>,
    pub extras: Extras,
    /// In bytes, besides what the kernel in floats needs.
    pub scratch: usize,
}

/// A view, with the numbers that it reads.
#[derive(Clone, Copy)]
pub struct Operand {
    /// For a constant, its buffer means nothing.
    pub view: View,
    /// Where a constant starts in the image.
    pub constant: Option<Span>,
    /// The bytes of one number.
    pub size: usize,
    /// For 16-bit integers, the power of two that they count.
    pub exponent: Option<i32>,
}

/// The settings that depend on the kind of number. Each operator has only a few.
#[derive(Default)]
pub struct Extras {
    pub finish: Finish,
    /// A norm's gains, or a lookup's regions.
    pub table: Span,
    /// A lookup's points.
    pub points: Span,
    pub epsilon: [u32; 2],
    pub shift: u32,
    /// The counts under which a norm's row or a divisor is too faint.
    pub floor: u16,
    /// What is added to a gather's ids.
    pub centre: i32,
    /// An attention's scale in integers.
    pub multiplier: u32,
    /// A clamp's.
    pub bounds: [i16; 2],
}

/// How many places of a convolution share one product: enough to fill the kernel's lanes.
pub const PLACES: usize = 4;

impl Operand {
    pub(super) fn stored(&self, arena: &Arena, start: Axes) -> format::View {
        let (place, first) = match self.constant {
            Some(span) => (format::View::IMAGE, span.offset as usize),
            None => (format::View::ARENA, arena.offsets[self.view.buffer]),
        };
        format::View {
            place,
            is_integers: self.exponent.is_some().into(),
            exponent: self.exponent.unwrap_or(0) as i16,
            offset: (first + self.view.at(start) * self.size) as u32,
            strides: self.view.strides.map(|stride| stride as u32),
        }
    }
}

impl Encoded {
    /// The record that does one part of the operation at some levels of detail.
    pub fn record(
        &self,
        operation: &Operation,
        number: usize,
        part: Part,
        details: u8,
        arena: &Arena,
    ) -> Vec<u8> {
        let input = |(at, operand): (usize, &Operand)| {
            let owner = |operand: &Operand| {
                operand.constant.is_none().then(|| arena.owners[operand.view.buffer])
            };
            let view = operand.stored(arena, part.start_in(operation, at));
            let is_in_place = operation.job.writes() && owner(operand) == owner(&self.output);
            if is_in_place { format::View { place: format::View::OUTPUT, ..view } } else { view }
        };
        let settings = self.settings(
            &operation.job,
            &Vec::from_iter(self.inputs.iter().enumerate().map(input)),
            part.start,
        );

        let mut output = self.output.stored(arena, part.start);
        let last = View { offset: 0, ..self.output.view }.at(part.shape.map(|size| size - 1));
        let mut end = output.offset + ((last + 1) * self.output.size) as u32;
        if *self.operator == Operator::INT_RING {
            end = output.offset + ring_bytes(part.shape[2], part.shape[3]) as u32;
        }
        // An observer may replace a stage that is in the arena. Nothing else that is shown is written.
        if !operation.job.writes()
            && (self.output.constant.is_some() || !matches!(operation.job, Job::Stage { .. }))
        {
            (output, end) = (format::View::default(), 0);
        }
        let head = Head {
            operator: self.operator.code(),
            details,
            flags: self.flags,
            words: 0,
            number: number as u32,
            shape: part.shape.map(|size| size as u32),
            output,
            end,
        };
        joined(head, &settings)
    }

    fn settings(&self, job: &Job, views: &[format::View], start: Axes) -> Vec<u8> {
        fn of(settings: impl bytemuck::Pod) -> Vec<u8> {
            bytes_of(&settings).to_vec()
        }
        let view = |at: usize| views.get(at).copied().unwrap_or_default();
        let (
            input,
            Extras { finish, table, points, epsilon, shift, centre, multiplier, bounds, .. },
        ) = (view(0), &self.extras);
        let floor = self.extras.floor;
        match job {
            _ if *self.operator == Operator::INT_LOOKUP => {
                of(settings::Lookup { input, regions: *table, points: *points })
            }
            _ if *self.operator == Operator::INT_CLAMP => {
                of(settings::Clamp { input, bounds: *bounds })
            }
            _ if *self.operator == Operator::INT_RESCALE => {
                of(settings::Rescale { input, terms: view(1) })
            }
            Job::Input(port) | Job::Output(port) => {
                of(settings::Transfer { port: *port as u32, values: input })
            }
            Job::Position => Vec::new(),
            Job::Copy | Job::Softmax | Job::LogSoftmax | Job::History { .. } => {
                of(settings::Map { input, function: 0 })
            }
            Job::Function(function) => of(settings::Map { input, function: *function as u32 }),
            Job::Arithmetic(function) => of(settings::Pair {
                left: input,
                right: view(1),
                function: *function as u16,
                floor,
            }),
            Job::Power => of(settings::Pair { left: input, right: view(1), function: 0, floor: 0 }),
            Job::Select => {
                of(settings::Select { otherwise: input, chosen: view(1), condition: view(2) })
            }
            Job::Norm(norm) => of(settings::Normalise {
                input,
                is_centred: norm.is_centred.into(),
                floor,
                gains: *table,
                biases: finish.biases,
                epsilon: *epsilon,
                shift: *shift,
            }),
            Job::Reduce { how, len } => {
                of(settings::Reduce { input, len: *len as u32, function: *how as u32 })
            }
            Job::Gather { rows } => of(settings::Gather {
                table: input,
                rows: *rows as u32,
                ids: view(1),
                centre: *centre,
                multipliers: finish.multipliers,
            }),
            Job::Linear { inputs, .. } => of(settings::Linear {
                input,
                inputs: *inputs as u32,
                weights: view(1),
                finish: *finish,
            }),
            Job::Convolution { sliding, groups, channels, .. } => of(settings::Convolution {
                sliding: stored_sliding(sliding, input, start),
                groups: *groups as u32,
                channels: *channels as u32,
                places: PLACES as u32,
                weights: view(1),
                finish: *finish,
            }),
            Job::Pool { sliding, how } => of(settings::Pool {
                sliding: stored_sliding(sliding, input, start),
                function: *how as u32,
            }),
            Job::Attention(rules) | Job::Weights(rules) => of(settings::Attend {
                queries: input,
                keys: view(1),
                values: view(2),
                mask: view(3),
                rules: stored_rules(rules, *multiplier, start[2]),
            }),
            Job::Stage { layer, stage } => {
                let code =
                    STAGES.iter().position(|known| known == stage).expect("only those are marked");
                let constant = if input.place == format::View::IMAGE {
                    input
                } else {
                    format::View::default()
                };
                of(settings::Show { layer: *layer as u32, stage: code as u32, constant })
            }
        }
    }
}

/// A whole record, whose head says how long it is.
pub(super) fn joined(head: Head, settings: &[u8]) -> Vec<u8> {
    let words = ((size_of::<Head>() + settings.len()) / size_of::<u32>()) as u8;
    [bytes_of(&Head { words, ..head }), settings].concat()
}

fn stored_sliding(
    Sliding { window, extent }: &Sliding,
    input: format::View,
    start: Axes,
) -> settings::Sliding {
    let [extent, size, stride, dilation] =
        [extent, &window.size, &window.stride, &window.dilation].map(|pair| pair.map(|n| n as u32));
    let origin = [0, 1]
        .map(|axis| (start[axis + 1] * window.stride[axis]) as i32 - window.padding[axis] as i32);
    settings::Sliding { input, extent, size, stride, dilation, origin }
}

fn stored_rules(rules: &Rules, multiplier: u32, first_query: usize) -> settings::Rules {
    let limit = |keys: Option<usize>| keys.map_or(NONE, |keys| keys as u32);
    settings::Rules {
        layer: rules.layer as u32,
        kv_heads: rules.kv_heads as u32,
        keys: rules.keys as u32,
        key_dim: rules.key_dim as u32,
        scale: rules.scale,
        multiplier,
        softcap: rules.softcap.unwrap_or(0.0),
        offset: first_query as i32,
        look_back: limit(rules.band.look_back),
        look_ahead: limit(rules.band.look_ahead),
    }
}
