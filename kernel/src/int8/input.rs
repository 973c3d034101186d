//! The types that activations come in.

/// The type of a linear layer's input, or of attention's queries: `i8` or `i16`.
pub trait Input: sealed::Activation {}

impl Input for i8 {}
impl Input for i16 {}

/// Room for a `T`, if `I` has 16 bits.
pub type IfWide<I, T> = <I as sealed::Activation>::IfWide<T>;

mod sealed {
    use core::fmt::Debug;

    /// Back ends load these through raw pointers, trusting `WIDE` to say which one it is.
    pub trait Activation: bytemuck::NoUninit + Into<i32> {
        /// Whether it has 16 bits.
        const WIDE: bool = size_of::<Self>() == 2;

        /// An `Option<T>` with 16 bits. With 8 it is always empty, and takes no room.
        type IfWide<T: Copy + Debug>: Copy + Debug + Default;

        fn get<T: Copy + Debug>(slot: &Self::IfWide<T>) -> Option<&T>;

        /// Adds a bias to a sum of products. With 16 bits, the layer has checked that it fits.
        #[inline(always)]
        fn add_bias(sum: i32, bias: i32) -> i32 {
            if Self::WIDE { sum.wrapping_add(bias) } else { sum.saturating_add(bias) }
        }
    }

    impl Activation for i8 {
        type IfWide<T: Copy + Debug> = ();

        #[inline(always)]
        fn get<T: Copy + Debug>((): &()) -> Option<&T> {
            None
        }
    }

    impl Activation for i16 {
        type IfWide<T: Copy + Debug> = Option<T>;

        #[inline(always)]
        fn get<T: Copy + Debug>(slot: &Option<T>) -> Option<&T> {
            slot.as_ref()
        }
    }
}
