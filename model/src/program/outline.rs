//! What a network's list of operations says about it, for a report, a screen or a serial line.

use attnscope_kernel::internal::microcontroller_scratch_len;

use super::format::{Detail, Framing, Head, Header, NONE, Operation, View};
use super::settings::{Attend, Rules};
use super::{Network, Operator, ValueKind};

/// A network, as attnscope's own programs look into it.
#[derive(Clone, Copy)]
pub struct Outline<'a>(pub Network<'a>);

/// One attention, over all of its queries.
#[derive(Clone, Copy, Debug)]
pub struct Layer {
    /// A batch inside the attention counts as more heads.
    pub heads: usize,
    /// Those of the keys and the values, likewise.
    pub kv_heads: usize,
    /// How many queries a head has.
    pub queries: usize,
    /// The length of a value.
    pub value_dim: usize,
    /// Whether a tensor is added to its scores.
    pub has_mask: bool,
    /// Its other sizes, its scale and its window.
    pub rules: Rules,
}

impl Layer {
    /// `[heads, queries, keys]`.
    pub fn sizes(&self) -> [usize; 3] {
        [self.heads, self.queries, self.rules.keys as usize]
    }
}

/// The first input, as `[planes][frames][channels]`.
#[derive(Clone, Copy, Debug)]
pub struct Timeline {
    /// The size of the axes before time: the channels of a `Conv1d`, for instance.
    pub planes: usize,
    /// The size of the axis of time or, if there is none, of all axes but the last.
    pub frames: usize,
    /// The size of the axes after it.
    pub channels: usize,
    /// How frames become tokens, if the input is a signal and they do.
    pub framing: Option<Framing>,
}

impl<'a> Outline<'a> {
    /// The record that its image starts with.
    pub fn header(self) -> &'a Header {
        self.0.header()
    }

    /// The operations that run at one level of detail, in order.
    pub fn operations(self, detail: Detail) -> impl Iterator<Item = Operation<'a>> {
        let mut list = self.header().operations.of(self.0.bytes()).unwrap_or_default();
        core::iter::from_fn(move || Operation::take(&mut list))
            .filter(move |operation| operation.head.details & detail.bit() != 0)
    }

    /// Its attentions, in the graph's order.
    pub fn layers(self) -> impl Iterator<Item = Layer> {
        self.operations(Detail::Weights).filter_map(|operation| {
            let Attend { mask, rules, .. } = *operation
                .settings()
                .filter(|_| Operator::shows_weights(operation.head.operator))?;
            let [batch, heads, queries, value_dim] = operation.head.sizes();
            let [heads, kv_heads] =
                [heads, rules.kv_heads as usize].map(|n| n.saturating_mul(batch));
            let has_mask = mask.place != View::ABSENT;
            Some(Layer { heads, kv_heads, queries, value_dim, has_mask, rules })
        })
    }

    /// The most heads, queries and keys of any attention.
    pub fn most(self) -> [usize; 3] {
        let wider = |most: [usize; 3], own: [usize; 3]| [0, 1, 2].map(|at| most[at].max(own[at]));
        self.layers().map(|layer| layer.sizes()).fold([0; 3], wider)
    }

    /// How many values an observer is given of the operation with this number.
    pub fn result_size(self, number: usize) -> Option<usize> {
        let is_it =
            |head: &&Head| head.number as usize == number && head.flags & Head::IS_SHOWN != 0;
        let head = self.operations(Detail::Stages).map(|operation| operation.head).find(is_it)?;
        Some(head.sizes().iter().product())
    }

    /// How its first input lies in time.
    pub fn timeline(self) -> Timeline {
        let (input, framing) = (self.0.inputs().next(), self.header().framing);
        let shape = input.map_or(&[][..], |input| input.shape());
        let size = |axes: Option<&[u32]>| axes.into_iter().flatten().map(|&n| n as usize).product();
        let axis = framing.axis as usize;
        let (first, last) = match framing.axis != NONE && axis < shape.len() {
            true => (axis, axis + 1),
            false => (0, shape.len().saturating_sub(1)),
        };
        let is_signal = first == axis && input.is_some_and(|it| it.kind() == ValueKind::Float);
        Timeline {
            planes: size(shape.get(..first)),
            frames: size(shape.get(first..last)),
            channels: size(shape.get(last..)),
            framing: is_signal.then_some(framing),
        }
    }

    /// The values of all inputs, and of all outputs.
    pub fn ends(self) -> [usize; 2] {
        let inputs = self.0.inputs().map(|port| port.size()).fold(0, usize::saturating_add);
        [inputs, self.0.outputs().map(|port| port.size()).fold(0, usize::saturating_add)]
    }

    /// The most `f32`s of a buffer on any microcontroller.
    pub fn board_words(self) -> usize {
        let Header { arena, scratch, head_dims, .. } = *self.header();
        let [key_dim, value_dim] = head_dims.map(|dim| dim as usize);
        let kernel = if key_dim == 0 { 0 } else { microcontroller_scratch_len(key_dim, value_dim) };
        (arena as usize).saturating_add(kernel.max(scratch as usize))
    }
}
