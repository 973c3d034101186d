//! The checks that the compiler makes.

use crate::Tensor;
use crate::fixed::Groups;
use crate::int8::call::Call;
use crate::int8::limits::{MAX_KEY_DIM, MAX_KEYS};
use crate::int8::options::Options;

/// Fails the build unless the keys are within the limits.
pub struct Keys<const KEYS: usize, const D: usize>;

impl<const KEYS: usize, const D: usize> Keys<KEYS, D> {
    pub const CHECK: () = {
        assert!(KEYS <= MAX_KEYS, "there are more keys than int8::MAX_KEYS");
        assert!(D <= MAX_KEY_DIM, "the keys are wider than int8::MAX_KEY_DIM");
    };
}

/// A call on tensors whose types have made their shapes agree.
pub const fn call<'a, const HEADS: usize, const KV_HEADS: usize>(
    [queries, keys, values]: [Tensor<'a, i8>; 3],
    options: Options,
) -> Call<'a> {
    let () = Groups::<HEADS, KV_HEADS>::CHECK;
    let group = HEADS / KV_HEADS;
    Call { queries, keys, values, mask: None, bias: (), options, group, oldest: 0 }
}
