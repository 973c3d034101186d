//! Matrix products, convolutions and pooling. Their results have the channels side by side.

use attnscope_model::internal::Reduction;

use super::builder::{Builder, view_of};
use crate::compile::layout::{Layout, Run, merged};
use crate::compile::program::{Job, Sliding, View};
use crate::graph::{Kind, Window};

const CHANNELS_LAST: [usize; 4] = [0, 2, 3, 1];
const CHANNELS_FIRST: [usize; 4] = [0, 3, 1, 2];

impl Builder {
    pub fn matmul(&mut self, left: &Layout, right: &Layout, shape: &[usize], kind: Kind) -> Layout {
        let batch = &shape[..shape.len() - 2];
        if self.is_constant(left) {
            return self.linear(&right.swapped(), left, batch, kind).swapped();
        }
        self.linear(left, &right.swapped(), batch, kind)
    }

    /// `[…, rows, inputs]` times `[…, outputs, inputs]`.
    fn linear(&mut self, x: &Layout, weights: &Layout, batch: &[usize], kind: Kind) -> Layout {
        let x = self.suited(x, |x| x.ends_dense(1)).expand(batch);
        let weights = match self.is_constant(weights) {
            true => self.dense(&weights.once(batch.len())),
            false => self.suited(weights, |weights| weights.ends_dense(2) && weights.is_simple()),
        };
        let (rows, outputs, inputs) =
            (x.size(batch.len()), weights.size(batch.len()), x.size(batch.len() + 1));
        // The loops see a matrix as one row, which every row of the input shares.
        let mut shared = weights.expand(batch);
        shared.axes.truncate(batch.len());
        shared.axes.push(merged([Run { size: rows, stride: 0 }]));
        shared.axes.push(merged([Run { size: outputs * inputs, stride: 1 }]));
        let first = self.program.operations.len();
        let result =
            self.by_rows(Job::Linear { inputs, biases: Vec::new() }, &[x, shared], outputs, kind);
        for operation in &mut self.program.operations[first..] {
            if matches!(operation.job, Job::Linear { .. }) {
                operation.inputs[1].strides[2] = inputs;
            }
        }
        result
    }

    pub fn convolution(
        &mut self,
        x: &Layout,
        weights: &Layout,
        window: Window,
        groups: usize,
        shape: &[usize],
    ) -> Layout {
        let (x, weights) = (x.transpose(&CHANNELS_LAST), weights.transpose(&CHANNELS_LAST));
        let places = [shape[2], shape[3]];
        if let Some(patches) = self.patches(&x, window, places, shape[1]).filter(|_| groups == 1) {
            let weights = weights.joined(&[&[], &[], &[0], &[1, 2, 3]]);
            return self
                .linear(&patches, &weights, &[shape[0], shape[2]], Kind::Float)
                .transpose(&CHANNELS_FIRST);
        }
        if groups == 1
            && window.size[0] == 1
            && window.dilation[1] == 1
            && padding(&x, window, places, 0) == [0, 0]
        {
            let x = self.padded(&x, padding(&x, window, places, 1)).transpose(&CHANNELS_FIRST);
            let window = Window { padding: [0, 0], ..window };
            return self.convolution(&x, &weights.transpose(&CHANNELS_FIRST), window, 1, shape);
        }
        let (channels, weights) = (weights.size(3), self.dense(&weights));
        let row = window.size[0] * window.size[1] * channels;
        let weights =
            View { buffer: weights.buffer, offset: weights.offset, strides: [0, 0, row, 1] };
        let sliding = Sliding { window, extent: [x.size(1), x.size(2)] };
        self.slide(
            Job::Convolution { sliding, groups, channels, biases: Vec::new() },
            &x,
            Some(weights),
            shape,
        )
    }

    /// What lies under each place of a window, as `[batch, height, width, patch]`, if a linear layer
    /// can take that: where the patches already lie whole, or where a copy of them is no larger than the result.
    fn patches(
        &self,
        x: &Layout,
        window: Window,
        places: [usize; 2],
        outputs: usize,
    ) -> Option<Layout> {
        let mut axes = vec![x.axes[0].clone()];
        let mut patch = Vec::new();
        for axis in 0..2 {
            let stride =
                x.stride(axis + 1).filter(|_| padding(x, window, places, axis) == [0, 0])?;
            axes.push(merged([Run { size: places[axis], stride: stride * window.stride[axis] }]));
            patch.push(Run { size: window.size[axis], stride: stride * window.dilation[axis] });
        }
        axes.push(merged(patch.into_iter().chain(x.axes[3].iter().copied())));
        let patches = Layout { axes, ..x.clone() };
        (patches.size(3) <= outputs || patches.ends_dense(1)).then_some(patches)
    }

    /// A dense copy with zeros before and after each row of the picture.
    fn padded(&mut self, x: &Layout, sides: [usize; 2]) -> Layout {
        let zero = self.constant(&[0.0], &[1; 4], Kind::Float);
        let [before, after] = sides
            .map(|len| (len > 0).then(|| zero.expand(&[x.size(0), x.size(1), len, x.size(3)])));
        let parts = Vec::from_iter([before, Some(x.clone()), after].into_iter().flatten());
        self.concat_in_order(&parts, 2, &[0, 1, 2, 3], Kind::Float)
    }

    pub fn pool(&mut self, x: &Layout, window: Window, how: Reduction, shape: &[usize]) -> Layout {
        let sliding = Sliding { window, extent: [x.size(2), x.size(3)] };
        self.slide(Job::Pool { sliding, how }, &x.transpose(&CHANNELS_LAST), None, shape)
    }

    fn slide(&mut self, job: Job, x: &Layout, weights: Option<View>, shape: &[usize]) -> Layout {
        // A depthwise convolution goes along the channels.
        let is_depthwise = matches!(job, Job::Convolution { groups: 2.., channels: 1, .. });
        let suits = |x: &Layout| x.is_simple() && (!is_depthwise || x.ends_dense(1));
        let x = if self.is_constant(x) { self.copied(x) } else { self.suited(x, suits) };
        let sizes = CHANNELS_LAST.map(|axis| shape[axis]);
        let result = self.room(&sizes, &[0, 1, 2, 3], Kind::Float);
        // Even where there is one column, the kernel asks that rows do not overlap.
        let output = View {
            strides: [sizes[1] * sizes[2] * sizes[3], sizes[2] * sizes[3], sizes[3], 1],
            ..view_of(&result)
        };
        self.add(job, sizes, output, [view_of(&x)].into_iter().chain(weights).collect());
        result.transpose(&CHANNELS_FIRST)
    }
}

/// How far a window reaches before and after the height (0) or the width (1) of `x`.
fn padding(x: &Layout, window: Window, places: [usize; 2], axis: usize) -> [usize; 2] {
    let end = (places[axis] - 1) * window.stride[axis]
        + (window.size[axis] - 1) * window.dilation[axis]
        + 1;
    [window.padding[axis], end.saturating_sub(window.padding[axis] + x.size(axis + 1))]
}
