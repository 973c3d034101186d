//! Convolutions and pools, in one or two dimensions. One dimension is two with a height of 1.

use anyhow::{Context, Result, bail, ensure};

use super::spelling::Spelling::One;
use super::spelling::{Operator, by_channel};
use crate::graph::{Graph, Id, Window, of};
use crate::onnx::call::{Call, sizes};

pub const OPERATORS: &[Operator] = &[
    Operator("Conv", "auto_pad dilations kernel_shape pads strides group", One(conv)),
    Operator(
        "ConvTranspose",
        "auto_pad dilations kernel_shape pads strides group output_padding output_shape",
        One(conv_transpose),
    ),
    Operator(
        "MaxPool",
        "auto_pad dilations kernel_shape pads strides ceil_mode storage_order",
        One(max_pool),
    ),
    Operator(
        "AveragePool",
        "auto_pad dilations kernel_shape pads strides ceil_mode count_include_pad",
        One(average_pool),
    ),
    Operator("LpPool", "auto_pad dilations kernel_shape pads strides ceil_mode p", One(norm_pool)),
];

const AUTO_PADS: &[&str] = &["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"];

pub fn check_dimensions(count: usize) -> Result<()> {
    ensure!(
        (1..=2).contains(&count),
        "it slides in {count} dimensions, and 1 or 2 can run; fold the third into the batch or \
         the channels"
    );
    Ok(())
}

/// A window over one input, as the node's attributes give it.
struct Sliding {
    /// The input, with four axes.
    x: Id,
    dimensions: usize,
    /// The input's height and width.
    from: [usize; 2],
    window: Window,
    padding_after: [usize; 2],
}

/// A tensor of three or four axes, with four.
fn planes(g: &mut Graph, x: Id) -> Result<(Id, [usize; 4])> {
    check_dimensions(g.rank(x).saturating_sub(2))?;
    let shape = match g.shape(x)[..] {
        [batch, channels, width] => [batch, channels, 1, width],
        [batch, channels, height, width] => [batch, channels, height, width],
        ref shape => bail!("a window cannot slide over {shape:?}"),
    };
    ensure!(!shape.contains(&0), "a window cannot slide over {shape:?}");
    Ok((g.reshape(x, &shape)?, shape))
}

/// A number for each dimension, with `default` for a height that is not there.
fn pair(list: Option<&[i64]>, dimensions: usize, default: usize) -> Result<[usize; 2]> {
    match list.map(sizes).transpose()?.as_deref() {
        None => Ok([default; 2]),
        Some(&[width]) if dimensions == 1 => Ok([default, width]),
        Some(&[height, width]) if dimensions == 2 => Ok([height, width]),
        Some(list) => bail!("{list:?} is not a number for each of {dimensions} dimensions"),
    }
}

impl Sliding {
    /// `size` is the window's, unless `kernel_shape` gives that.
    fn new(g: &mut Graph, n: &Call<'_>, size: Option<[usize; 2]>) -> Result<Self> {
        let (x, [_, _, height, width]) = planes(g, n.input(0)?)?;
        let dimensions = g.rank(n.input(0)?) - 2;
        let attribute = |name, default| pair(n.integers(name)?.as_deref(), dimensions, default);
        ensure!(size.is_some() || n.has("kernel_shape"), "it lacks its attribute kernel_shape");
        let size = size.map_or_else(|| attribute("kernel_shape", 1), Ok)?;
        let (stride, dilation) = (attribute("strides", 1)?, attribute("dilations", 1)?);
        ensure!(![size, stride, dilation].concat().contains(&0), "a size, stride or dilation is 0");
        let pads = n
            .integers("pads")?
            .filter(|_| n.text("auto_pad", "NOTSET").is_ok_and(|x| x == "NOTSET"));
        let (before, after) = pads.as_deref().map(|pads| pads.split_at(pads.len() / 2)).unzip();
        let window = Window { size, stride, dilation, padding: pair(before, dimensions, 0)? };
        let padding_after = pair(after, dimensions, 0)?;
        Ok(Self { x, dimensions, from: [height, width], window, padding_after })
    }

    /// How many places the window spans along `axis`.
    fn reach(&self, axis: usize) -> usize {
        (self.window.size[axis] - 1) * self.window.dilation[axis] + 1
    }

    /// Shares out `total` places of padding. `SAME_UPPER` puts an odd one at the end.
    fn share_padding(&mut self, axis: usize, total: usize, auto_pad: &str) {
        let before = if auto_pad == "SAME_UPPER" { total / 2 } else { total.div_ceil(2) };
        (self.window.padding[axis], self.padding_after[axis]) = (before, total - before);
    }

    /// Settles the padding, and gives the result's height and width.
    fn places(&mut self, n: &Call<'_>) -> Result<[usize; 2]> {
        let (auto_pad, mut places) = (n.choice("auto_pad", AUTO_PADS)?, [0; 2]);
        for (axis, count) in places.iter_mut().enumerate() {
            let (from, stride, reach) =
                (self.from[axis], self.window.stride[axis], self.reach(axis));
            if auto_pad.starts_with("SAME") {
                let needed = (from.div_ceil(stride) - 1) * stride + reach;
                self.share_padding(axis, needed.saturating_sub(from), auto_pad);
            }
            let end = self.window.padding[axis] + from;
            let rounds_up = auto_pad == "NOTSET" && n.flag("ceil_mode")?;
            let padded = end + self.padding_after[axis] + if rounds_up { stride - 1 } else { 0 };
            *count = padded.checked_sub(reach).context("its window is larger than its input")?
                / stride
                + 1;
            // A last window may not start in the padding after the input.
            if rounds_up && (*count - 1) * stride >= end {
                *count -= 1;
            }
        }
        Ok(places)
    }

    /// A result with as many axes as the node's input.
    fn finish(&self, g: &mut Graph, y: Id) -> Result<Id> {
        let mut shape = g.shape(y);
        if self.dimensions == 1 {
            shape.remove(2);
        }
        g.reshape(y, &shape)
    }

    fn finish_with_bias(&self, g: &mut Graph, n: &Call<'_>, y: Id) -> Result<Id> {
        let Some(bias) = n.optional(2)? else { return self.finish(g, y) };
        let bias = by_channel(g, bias, 4)?;
        let y = g.formula(of(y) + bias)?;
        self.finish(g, y)
    }
}

fn conv(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (weights, [_, _, height, width]) = planes(g, n.input(1)?)?;
    let mut sliding = Sliding::new(g, n, Some([height, width]))?;
    let places = sliding.places(n)?;
    let y = g.conv(sliding.x, weights, sliding.window, n.count("group", 1)?, places)?;
    sliding.finish_with_bias(g, n, y)
}

/// A convolution with mirrored weights, over the input with zeros between its places.
fn conv_transpose(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (weights, [inputs, outputs, height, width]) = planes(g, n.input(1)?)?;
    let (mut sliding, groups) = (Sliding::new(g, n, Some([height, width]))?, n.count("group", 1)?);
    let weights = g.reshape(weights, &[groups, inputs / groups, outputs, height * width])?;
    let weights = g.reverse(weights, 3)?;
    let weights = g.swap(weights, 1, 2)?;
    let weights = g.reshape(weights, &[groups * outputs, inputs / groups, height, width])?;

    let (auto_pad, dimensions) = (n.choice("auto_pad", AUTO_PADS)?, sliding.dimensions);
    let extra = pair(n.integers("output_padding")?.as_deref(), dimensions, 0)?;
    let wanted = match n.integers("output_shape")? {
        Some(shape) => {
            Some(pair(Some(&shape[shape.len().saturating_sub(dimensions)..]), dimensions, 1)?)
        }
        None if auto_pad.starts_with("SAME") => {
            Some([0, 1].map(|at| sliding.from[at] * sliding.window.stride[at]))
        }
        None => None,
    };
    let (mut x, mut whole) = (sliding.x, [0; 2]);
    for axis in 0..2 {
        let (from, stride) = (sliding.from[axis], sliding.window.stride[axis]);
        let mut shape = g.shape(x);
        x = g.reshape(x, &[&shape[..axis + 3], &[1], &shape[axis + 3..]].concat())?;
        x = g.pad(x, axis + 3, [0, stride - 1], 0.0)?;
        shape[axis + 2] *= stride;
        x = g.reshape(x, &shape)?;
        whole[axis] = (from - 1) * stride + sliding.reach(axis) + extra[axis];
        if let Some(wanted) = wanted {
            whole[axis] = whole[axis].max(wanted[axis]);
            sliding.share_padding(axis, whole[axis] - wanted[axis], auto_pad);
        }
    }
    let padding = [0, 1].map(|axis| sliding.reach(axis) - 1);
    let mut y =
        g.conv(x, weights, Window { stride: [1; 2], padding, ..sliding.window }, groups, whole)?;
    for (axis, whole) in whole.into_iter().enumerate() {
        let (before, after) = (sliding.window.padding[axis], sliding.padding_after[axis]);
        let count = whole.checked_sub(before + after).context("its padding leaves nothing")?;
        y = g.slice(y, axis + 2, before, 1, count)?;
    }
    sliding.finish_with_bias(g, n, y)
}

fn max_pool(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let mut sliding = Sliding::new(g, n, None)?;
    let places = sliding.places(n)?;
    let y = g.max_pool(sliding.x, sliding.window, places)?;
    sliding.finish(g, y)
}

fn average_pool(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let mut sliding = Sliding::new(g, n, None)?;
    let (places, counts_padding) = (sliding.places(n)?, n.flag("count_include_pad")?);
    let Window { size, stride, dilation, padding } = sliding.window;
    let sums = g.sum_pool(sliding.x, sliding.window, places)?;
    let taps = |axis: usize, at: usize| {
        let taps_before = |place: usize| {
            place.saturating_sub(at * stride[axis]).div_ceil(dilation[axis]).min(size[axis])
        };
        let end = padding[axis] + sliding.from[axis];
        match counts_padding {
            true => taps_before(end + sliding.padding_after[axis]),
            false => taps_before(end) - taps_before(padding[axis]),
        }
    };
    let share =
        |at: usize| ((taps(0, at / places[1]) * taps(1, at % places[1])).max(1) as f32).recip();
    let shares = g.floats(&places, share)?;
    let shares = g.without_repeats(shares)?;
    let y = g.formula(of(sums) * shares)?;
    sliding.finish(g, y)
}

fn norm_pool(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let mut sliding = Sliding::new(g, n, None)?;
    let (places, p) = (sliding.places(n)?, n.count("p", 2)? as f32);
    let powers = g.formula(of(sliding.x).abs().pow(p))?;
    let sums = g.sum_pool(powers, sliding.window, places)?;
    let y = g.formula(of(sums).pow(p.recip()))?;
    sliding.finish(g, y)
}
