//! What the Rust and the C that `layer` writes have in common.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use attnscope_kernel::f16;
use attnscope_kernel::internal::microcontroller_scratch_len;

use super::input::{Input, Mask};
use super::stages::check_fits_cache;
use super::state_dict::StateDict;
use crate::settings::{Rules, Store};
use crate::source::literals::plain;
use crate::text::counted;

/// What source sizes its buffers for.
#[derive(Clone, Copy)]
pub enum Sizing<'a> {
    /// A sample input, which the source gets as arrays.
    Sample(&'a Input),
    /// A number of frames.
    Frames(usize),
}

/// A layer, and the use that its source is written for.
pub struct Source<'a> {
    pub(super) layer: &'a StateDict,
    pub(super) input: Option<&'a Input>,
    /// The input's mask, unless the rules already say all that it does.
    pub(super) mask: Option<&'a Mask>,
    pub(super) rules: Rules,
    pub(super) store: Store,
    pub(super) frames: usize,
    pub(super) memory_frames: usize,
}

impl<'a> Source<'a> {
    /// Fails if `rules` reach further than a 32-bit chip can count, or if the cache cannot hold
    /// the sample's keys and values.
    pub fn new(
        layer: &'a StateDict,
        sizing: Sizing<'a>,
        rules: Rules,
        store: Store,
    ) -> Result<Self> {
        let offset = rules.offset.map(isize::unsigned_abs);
        for reach in [rules.look_back, rules.look_ahead, offset].into_iter().flatten() {
            let most = i32::MAX;
            ensure!(i32::try_from(reach).is_ok(), "{reach} keys is past a 32-bit chip's {most}");
        }
        let (input, frames, memory_frames) = match sizing {
            Sizing::Sample(input) => (Some(input), input.x.shape[0], input.keys().shape[0]),
            Sizing::Frames(frames) => (None, frames, frames),
        };
        let mask = input.map(|input| input.mask_beyond(rules)).transpose()?.flatten();
        let source = Source { layer, input, mask, rules, store, frames, memory_frames };
        if let (Some(input), Store::F16, Some(_)) = (input, store, source.cache_frames()) {
            check_fits_cache(layer, input)?;
        }
        Ok(source)
    }

    /// The frames in a ring cache, if a frame at a time gives what a window does. Through a ring,
    /// attention is always causal self-attention, with no offset and no mask.
    pub fn cache_frames(&self) -> Option<usize> {
        let Rules { offset, look_back, .. } = self.rules;
        let is_plain = self.is_self_attention() && self.mask.is_none() && offset.unwrap_or(0) == 0;
        // Programs size their own arrays by the window, so the ring is never shorter than that.
        (is_plain && self.is_causal()).then(|| self.frames.max(look_back.unwrap_or(0) + 1))
    }

    fn is_self_attention(&self) -> bool {
        self.layer.memory_width() == self.layer.width
            && self.input.is_none_or(|input| input.keys() == &input.x)
    }

    /// What the user should know before building on the source.
    pub fn note(&self) -> Option<String> {
        let Some(ring) = self.cache_frames() else {
            let hint = "the layer is not causal, so the source has no cache for a frame at a time; \
                        give --causal if it was trained so";
            let looks_ahead = !self.rules.causal && self.rules.look_ahead != Some(0);
            return (looks_ahead && self.is_self_attention()).then(|| hint.into());
        };
        (ring > self.frames).then(|| {
            format!(
                "--look-back needs a cache of {ring} frames, more than the window's {}; its \
                 capacity is CACHE_FRAMES, not FRAMES",
                self.frames
            )
        })
    }

    /// Whether the explorer can leave out the keys after each query.
    pub fn is_causal(&self) -> bool {
        let Rules { causal, look_ahead, offset, .. } = self.rules;
        let lined_up = self.frames == self.memory_frames && offset.is_none_or(|offset| offset <= 0);
        (causal || look_ahead == Some(0)) && lined_up
    }

    /// The lines of the opening comment.
    pub fn introduction(&self) -> Vec<String> {
        let StateDict { prefix, width, heads, file_name, .. } = self.layer;
        let module = if prefix.is_empty() { "the layer".into() } else { plain(prefix) };
        let origin = format!("Written by `attnscope layer` from {module} in {}.", plain(file_name));
        let shape = format!("Width {width}, {}.", counted(*heads, "head"));
        [origin, shape].into_iter().chain(self.costs()).collect()
    }

    /// The flash and RAM that the layer needs on a microcontroller.
    pub fn costs(&self) -> Vec<String> {
        let Self { layer, frames, memory_frames, .. } = *self;
        let (kind, stored) = if self.store == Store::F16 { ("f16", 2) } else { ("f32", 4) };
        let projections = layer.projections.iter();
        let flash = projections
            .map(|p| stored * p.weight.values.len() + 4 * p.bias.iter().flatten().count());
        let inputs = self.input.into_iter().flat_map(|it| it.memory.iter().chain([&it.x]));
        let sample = match 4 * inputs.map(|frames| frames.values.len()).sum::<usize>() {
            0 => String::new(),
            bytes => format!(", and {bytes} of sample input"),
        };
        let scratch = microcontroller_scratch_len(layer.head_dim(), layer.head_dim());
        let window = 4 * (2 * layer.width * (frames + memory_frames) + scratch.max(memory_frames));
        let mut lines = vec![
            format!("Flash: {} bytes of {kind} weights{sample}.", flash.sum::<usize>()),
            format!(
                "RAM: at most {window} bytes of work for a window of {}.",
                counted(frames, "frame")
            ),
        ];
        if let Some(ring) = self.cache_frames() {
            let cache = 2 * stored * layer.width * ring;
            let work = 4 * (4 * layer.width + microcontroller_scratch_len(0, 0).max(ring));
            lines
                .push(format!("Or, a frame at a time: {cache} bytes of cache and {work} of work."));
        }
        lines
    }
}

/// The bits of an f16, in hexadecimal.
pub fn bits(value: f32) -> String {
    format!("{:#06x}", f16::from_f32(value).to_bits())
}

/// Writes numbers a few to a line, each followed by a comma.
pub fn write_numbers(
    out: &mut dyn Write,
    indent: &str,
    numbers: &[f32],
    literal: fn(f32) -> String,
) -> io::Result<()> {
    numbers.chunks(6).try_for_each(|line| {
        let literals: Vec<_> = line.iter().copied().map(literal).collect();
        writeln!(out, "{indent}{},", literals.join(", "))
    })
}
