//! The types that activations come in.

/// The type of a linear layer's input, or of attention's queries: `i8` or `i16`.
pub trait Input: sealed::Activation {}

impl Input for i8 {}
impl Input for i16 {}

mod sealed {
    /// Back ends load these through raw pointers, trusting `WIDE` to say which one it is.
    pub trait Activation: Copy + Into<i32> {
        /// Whether it has 16 bits.
        const WIDE: bool = size_of::<Self>() == 2;

        /// Adds a bias to a sum of products. With 16 bits, the layer has checked that it fits.
        #[inline(always)]
        fn add_bias(sum: i32, bias: i32) -> i32 {
            if Self::WIDE { sum.wrapping_add(bias) } else { sum.saturating_add(bias) }
        }
    }

    impl Activation for i8 {}
    impl Activation for i16 {}
}
