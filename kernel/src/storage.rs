//! The types that keys and values are stored in.

use half::f16;

use crate::backend::Write;
use crate::call::Call;
use crate::element::Element;
use crate::scratch::Workspace;
use crate::{Backend, Matrix, MatrixMut, TensorMut, fused};

/// A type that keys and values can be stored in: `f32`, or [`f16`](struct@f16) for half the memory.
pub trait Storage: Sealed + Default + core::fmt::Debug + Send + Sync + 'static {
    /// Zero, for initialising buffers in a `const`.
    const ZERO: Self;
}

/// The way from generic code into the kernel's loops. It is not part of the interface.
///
/// These methods are not generic, so the loops are compiled here, at this crate's optimisation
/// level, rather than again in every crate that calls them. The linker drops an unused type's.
#[doc(hidden)]
pub trait Sealed: Element {
    fn fuse(call: &Call<'_, Self>, output: TensorMut<'_>, work: Workspace<'_>);
    fn dots(backend: Backend, queries: Matrix<'_>, keys: Matrix<'_, Self>, scores: MatrixMut<'_>);
    fn store(backend: Backend, from: &[f32], to: &mut [Self]);
}

macro_rules! storage {
    ($type:ty, $zero:expr, $store:expr) => {
        impl Storage for $type {
            const ZERO: Self = $zero;
        }

        impl Sealed for $type {
            #[inline(never)]
            fn fuse(call: &Call<'_, Self>, output: TensorMut<'_>, work: Workspace<'_>) {
                fused::run(call, output, work);
            }

            #[inline(never)]
            fn dots(backend: Backend, a: Matrix<'_>, b: Matrix<'_, Self>, c: MatrixMut<'_>) {
                backend.dots(a, b, c, Write::Set);
            }

            #[inline(never)]
            fn store(backend: Backend, from: &[f32], to: &mut [Self]) {
                $store(backend, from, to);
            }
        }
    };
}

storage!(f32, 0.0, |backend: Backend, from, to| {
    backend.copy(Matrix::from_row(from), MatrixMut::from_row(to));
});
storage!(f16, f16::ZERO, Backend::copy_to_f16);
