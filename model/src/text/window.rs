//! The layers whose attention sees only the keys near each query.

use crate::Rotary;

/// A sliding window, and the layers that have it. The other layers see the whole text.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Window {
    /// How many keys before its own a query sees. One that is not causal sees as many after it.
    pub reach: usize,
    /// The RoPE of these layers, if it is not that of the others.
    pub rotary: Option<Rotary>,
    /// Bit `i % 32` of word `i / 32` is set if layer `i` has the window.
    pub(crate) layers: [u32; Self::WORDS],
}

impl Window {
    /// The most layers in a model that has a window.
    pub const MAX_LAYERS: usize = 32 * Self::WORDS;

    pub(crate) const WORDS: usize = 4;

    /// A window in those of the first [`MAX_LAYERS`](Self::MAX_LAYERS) layers that are flagged.
    #[cfg(feature = "std")]
    pub(crate) fn new(reach: usize, flags: &[bool]) -> Self {
        let mut layers = [0; Self::WORDS];
        for (word, flags) in layers.iter_mut().zip(flags.chunks(32)) {
            *word = flags.iter().rev().fold(0, |bits, &flag| bits << 1 | u32::from(flag));
        }
        Self { reach, rotary: None, layers }
    }

    /// Whether a layer has the window.
    pub fn is_in(&self, layer: usize) -> bool {
        self.layers.get(layer / 32).is_some_and(|word| word >> (layer % 32) & 1 == 1)
    }
}
