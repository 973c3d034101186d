//! The ways in which a stem can cut a window into tokens.

use std::collections::HashSet;

use attnscope_model::network::Design;

use super::pins::Pins;

/// The most framings that are kept for one kernel size, which is more than a search has time for.
const MAX_FRAMINGS: usize = 4096;

/// A stem's kernel, stride and padding.
#[derive(Clone, Copy, Debug)]
pub(super) struct Framing {
    pub kernel: usize,
    pub stride: usize,
    pub padding: [usize; 2],
    /// The tokens that it makes.
    pub tokens: usize,
    /// How unlikely it looks. 0 is as expected.
    pub doubt: usize,
}

/// The most padding that is tried without a flag. More than the kernel makes tokens of nothing but
/// zeros, which only the rows of `y` can suggest.
pub(super) fn widest_padding(kernel: usize, frames: usize, rows: Option<usize>) -> usize {
    kernel.max(rows.map_or(0, |rows| rows.saturating_sub(frames))).min(256)
}

/// The framings with this kernel that give different tokens, likeliest first. An output that is
/// not pooled has `rows`, of which a class token may be one.
pub(super) fn framings(
    kernel: usize,
    frames: usize,
    rows: Option<usize>,
    pins: &Pins,
) -> Vec<Framing> {
    // An even kernel with `padding="same"` has one frame more after the window, and a causal
    // convolution has them all before it.
    let uneven = [[(kernel - 1) / 2, kernel / 2], [kernel - 1, 0]];
    let even = (0..=widest_padding(kernel, frames, rows)).map(|both| [both; 2]);
    let paddings = pins.padding.map_or_else(|| even.chain(uneven).collect(), |pinned| vec![pinned]);
    let strides = pins.stride.map_or(1..=frames.max(kernel).min(1024), |pinned| pinned..=pinned);

    let mut all = Vec::new();
    for (stride, &padding) in strides.flat_map(|stride| paddings.iter().map(move |p| (stride, p))) {
        let mut design = Design::default();
        (design.frames, design.kernel, design.stride, design.padding) =
            (frames, kernel, stride, padding);
        let tokens = design.tokens();
        if design.check().is_err() || rows.is_some_and(|rows| tokens != rows && tokens + 1 != rows)
        {
            continue;
        }
        let odd_stride = match stride {
            _ if stride == 1 || stride == kernel => 0,
            _ if stride < kernel && (stride == 2 || kernel.is_multiple_of(stride)) => 1,
            _ if stride < kernel => 2,
            _ => 4 + (stride - kernel).ilog2() as usize,
        };
        let odd_padding = match padding[0] {
            0 => 0,
            before if before == kernel / 2 || before == (kernel - 1) / 2 => {
                usize::from(before != padding[1])
            }
            before if before < kernel => 2,
            before => 6 + 2 * (before - kernel),
        };
        all.push(Framing { kernel, stride, padding, tokens, doubt: odd_stride + odd_padding });
    }
    all.sort_by_key(|framing| framing.doubt);
    let mut seen = HashSet::new();
    let is_new = |&Framing { stride, padding, tokens, .. }: &Framing| {
        seen.insert((padding[0], tokens, (tokens > 1).then_some(stride)))
    };
    all.into_iter().filter(is_new).take(MAX_FRAMINGS).collect()
}
