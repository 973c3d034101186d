//! What a network says about one of its inputs or outputs.

use super::format::{Channel, NONE, PortRecord};

/// What the values of an input or an output are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// Real numbers.
    Float,
    /// Whole numbers, such as token ids.
    Integer,
    /// Flags, which are 0 or 1.
    Bool,
}

impl ValueKind {
    /// In the order of their codes in an image.
    pub(crate) const ALL: [Self; 3] = [Self::Float, Self::Integer, Self::Bool];
}

/// One input or output of a [`Network`](super::Network).
#[derive(Clone, Copy)]
pub struct Port<'a> {
    pub(super) record: &'a PortRecord,
    pub(super) image: &'a [u8],
    pub(super) is_output: bool,
}

impl<'a> Port<'a> {
    /// Its name in the graph, which may be any text.
    pub fn name(&self) -> &'a str {
        self.record.name.of(self.image).and_then(|name| str::from_utf8(name).ok()).unwrap_or("")
    }

    /// Its shape for one sample.
    pub fn shape(&self) -> &'a [u32] {
        self.record.shape.of(self.image).unwrap_or_default()
    }

    /// How many values that is.
    pub fn size(&self) -> usize {
        self.record.size as usize
    }

    /// What they are.
    pub fn kind(&self) -> ValueKind {
        ValueKind::ALL.get(self.record.kind as usize).copied().unwrap_or(ValueKind::Float)
    }

    /// The axis along which a file stacks its samples. If there is none, that is a new first axis.
    pub fn batch_axis(&self) -> Option<usize> {
        Some(self.record.batch_axis).filter(|&axis| axis != NONE).map(|axis| axis as usize)
    }

    /// In a stream, the axis of size 1 along which a file has its frames.
    #[doc(hidden)]
    pub fn time_axis(&self) -> Option<usize> {
        Some(self.record.time_axis as usize).filter(|&axis| self.shape().get(axis) == Some(&1))
    }

    /// When the value at `index` is given or taken as an `i32`, one unit is 2 to this power.
    ///
    /// It is 0 for whole numbers, and in a network of floats. In one of integers, each channel of an
    /// input may have its own. An output has one for all, so that the largest integer is the class.
    pub fn exponent(&self, index: usize) -> i32 {
        if self.is_output {
            return self.record.exponent;
        }
        let channels = self.channels();
        let turn = index.checked_div(self.record.channel_stride as usize);
        let channel = turn.and_then(|turn| channels.get(turn.checked_rem(channels.len())?));
        channel.map_or(0, |channel| channel.exponent)
    }

    pub(super) fn channels(&self) -> &'a [Channel] {
        self.record.channels.of(self.image).unwrap_or_default()
    }

    /// Whether its record agrees with itself.
    pub(super) fn is_valid(&self) -> bool {
        let PortRecord { name, shape, size, kind, batch_axis, .. } = *self.record;
        let product = |shape: &[u32]| shape.iter().try_fold(1_u32, |all, &n| all.checked_mul(n));
        name.of(self.image).is_some_and(|name| str::from_utf8(name).is_ok())
            && size > 0
            && shape.of(self.image).and_then(product) == Some(size)
            && (kind as usize) < ValueKind::ALL.len()
            && (batch_axis == NONE || self.shape().get(batch_axis as usize) == Some(&1))
    }
}

impl core::fmt::Debug for Port<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "{:?}: {:?} {:?}", self.name(), self.kind(), self.shape())
    }
}
