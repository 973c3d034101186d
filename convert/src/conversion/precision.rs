//! The ways to store a network.

/// How a network's weights are kept, and so how it computes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    #[default]
    F32,
    /// In half of the flash. The arithmetic is still f32.
    F16,
    /// In a quarter of the flash, and with no float arithmetic.
    Int8,
}

impl Precision {
    /// The error above which a conversion is refused, unless the user names another.
    pub fn max_error(self) -> f64 {
        if self == Self::Int8 { 0.05 } else { 0.01 }
    }
}
