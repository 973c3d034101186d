//! What the back ends that wrap intrinsics have in common.

/// Runs intrinsics that touch no memory, in a method of an instruction set or of its vector.
macro_rules! in_registers {
    ($($body:tt)*) => {
        // SAFETY: the method's arguments prove that the processor has these instructions.
        unsafe { $($body)* }
    };
}

/// Implements `+`, `-`, `*` and `/` for a vector, with these four intrinsics. After `@each`, it
/// implements the operators that are named.
macro_rules! operators {
    ($vector:ty: $add:ident, $sub:ident, $mul:ident, $div:ident) => {
        operators!(@each $vector: Add::add = $add, Sub::sub = $sub, Mul::mul = $mul, Div::div = $div);
    };
    (@each $vector:ty: $($trait:ident::$method:ident = $intrinsic:ident),*) => {$(
        impl core::ops::$trait for $vector {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                in_registers!(Self($intrinsic(self.0, other.0)))
            }
        }
    )*};
}

pub(crate) use {in_registers, operators};
