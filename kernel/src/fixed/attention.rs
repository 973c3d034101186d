//! Fixed-size attention over whole sequences.

use super::Groups;
use crate::call::Call;
use crate::scratch::FixedScratch;
use crate::{Options, Storage, Tensor, TensorMut};

/// Attention for heads with keys of `D` numbers and values of `DV`. It owns its scratch.
///
/// Keys must be as wide as queries:
///
/// ```compile_fail,E0308
/// # use attnscope_kernel::{Options, fixed::Attention};
/// let (narrow, wide) = ([[[0.0; 4]; 3]], [[[0.0; 5]; 3]]);
/// Attention::<4>::new().run(&narrow, &wide, &narrow, &mut [[[0.0; 4]; 3]], Options::new());
/// ```
///
/// Each key needs a value:
///
/// ```compile_fail,E0308
/// # use attnscope_kernel::{Options, fixed::Attention};
/// let (three, two) = ([[[0.0; 4]; 3]], [[[0.0; 4]; 2]]);
/// Attention::<4>::new().run(&three, &three, &two, &mut [[[0.0; 4]; 3]], Options::new());
/// ```
///
/// And three query heads cannot share two key-value heads:
///
/// ```compile_fail,E0080
/// # use attnscope_kernel::{Options, fixed::Attention};
/// let (three, two) = ([[[0.0; 4]]; 3], [[[0.0; 4]]; 2]);
/// Attention::<4>::new().run(&three, &two, &two, &mut [[[0.0; 4]]; 3], Options::new());
/// ```
#[derive(Debug)]
pub struct Attention<const D: usize, const DV: usize = D> {
    scratch: FixedScratch<D, DV>,
}

impl<const D: usize, const DV: usize> Attention<D, DV> {
    /// Zeroed scratch, fit for a `static`.
    pub const fn new() -> Self {
        Self { scratch: FixedScratch::new() }
    }

    /// Computes attention. Every array is `[head][token][dimension]`.
    pub fn run<
        T: Storage,
        const HEADS: usize,
        const KV_HEADS: usize,
        const QUERIES: usize,
        const KEYS: usize,
    >(
        &mut self,
        queries: &[[[f32; D]; QUERIES]; HEADS],
        keys: &[[[T; D]; KEYS]; KV_HEADS],
        values: &[[[T; DV]; KEYS]; KV_HEADS],
        output: &mut [[[f32; DV]; QUERIES]; HEADS],
        options: Options,
    ) {
        let () = Groups::<HEADS, KV_HEADS>::CHECK;
        let call = Call {
            queries: Tensor::from_heads(queries),
            keys: Tensor::from_heads(keys),
            values: Tensor::from_heads(values),
            mask: None,
            options,
            group: HEADS / KV_HEADS,
            oldest: 0,
        };
        T::fuse(&call, TensorMut::from_heads(output), self.scratch.workspace());
    }
}

impl<const D: usize, const DV: usize> Default for Attention<D, DV> {
    fn default() -> Self {
        Self::new()
    }
}
