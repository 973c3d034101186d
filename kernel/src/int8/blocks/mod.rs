//! Attention and linear layers on a 64-bit processor's vectors, a block of rows at a time.
//!
//! Each query goes through the same tiles and the same arithmetic as in `fused`, and so gets the
//! same bits. But a block has many more rows than a chip has lanes, which repays packing the other
//! side of each product.
//!
//! | Module | For | Its scores have, for each query, |
//! | --- | --- | --- |
//! | `rows` | any call | a row |
//! | `small_heads` | many queries of up to 16 numbers, on x86's wide vectors | a lane |

pub mod linear;
mod masks;
mod rows;
#[cfg(x86)]
mod small_heads;

use core::ops::Range;

use super::backend::vectors::Vectors;
use super::call::Call;
use super::input::Input;
use super::limits::TILE;
use super::output::Output;
use crate::TensorMut;

/// Computes every output. Its shape must be the call's, and not empty.
#[inline(always)]
pub fn attend<Q: Input, O: Output>(
    vectors: Vectors,
    call: &Call<'_, Q>,
    output: &mut TensorMut<'_, O>,
) {
    #[cfg(x86)]
    if small_heads::suit(vectors, call) {
        return small_heads::run(vectors, call, output);
    }
    rows::run(vectors, call, output);
}

/// Cuts rows at the multiples of [`TILE`], so that a query's tiles do not depend on its neighbours'
/// windows.
#[inline(always)]
fn tiles(mut rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    core::iter::from_fn(move || {
        let start = rows.start;
        rows.start = rows.end.min((start / TILE + 1) * TILE);
        (start < rows.start).then_some(start..rows.start)
    })
}
