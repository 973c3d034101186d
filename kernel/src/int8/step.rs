//! One step of decoding over a short cache: each head has one query, and its keys are one tile.
//!
//! Such a call is mostly the work around the micro-kernels, so this does only what it needs of
//! [`fused`](super::fused)'s, and gives the same bits.

use core::ops::Range;

use super::backend::Peaks;
use super::call::Call;
use super::exp::Rate;
use super::input::Input;
use super::lanes::Lanes;
use super::limits::TILE;
use super::multiplier::Multiplier;
use super::output::Output;
use super::scratch::Workspace;
use crate::tensor::RowSet;
use crate::{Matrix, MatrixMut, TensorMut};

/// The rows that the call's queries see, if it is such a step. Four heads that share their keys are
/// faster together.
#[inline(always)]
pub fn rows<Q: Input>(call: &Call<'_, Q>) -> Option<Range<usize>> {
    let is_alone = call.queries.shape().rows == 1 && call.group < Lanes::Four.count();
    let is_short = call.keys.shape().rows <= TILE && call.oldest == 0;
    (is_alone && is_short && call.mask.is_none()).then(|| call.window().allowed(0))
}

#[inline(never)]
pub fn run<Q: Input, O: Output>(
    call: &Call<'_, Q>,
    rows: Range<usize>,
    output: &mut TensorMut<'_, O>,
    work: &mut Workspace<'_>,
) {
    let step = &mut Step {
        call,
        rate: Rate::new::<Q>(call.score_scale()),
        first_row: rows.start,
        packed: work.packed,
        scores: Lanes::One.cut(work.scores, rows.len()),
        sums: work.sums,
        peaks: Peaks::NONE,
        shares: [Multiplier::ZERO; 4],
    };
    let mut heads = 0..call.queries.shape().heads;
    for (keys, values) in call.keys.each_head(rows.clone()).zip(call.values.each_head(rows)) {
        for head in heads.by_ref().take(call.group) {
            step.attend(head, (&keys, &values), output.row(head, 0));
        }
    }
}

/// What all heads share.
struct Step<'a, 'c, Q: Input> {
    call: &'a Call<'c, Q>,
    rate: Rate,
    first_row: usize,
    packed: &'a mut [i32],
    scores: &'a mut [i32],
    sums: &'a mut [i32],
    peaks: Peaks,
    shares: [Multiplier; 4],
}

impl<Q: Input> Step<'_, '_, Q> {
    // Inside the loop, the compiler would spend more on keeping what it had hoisted than it saved.
    #[inline(never)]
    fn attend<O: Output>(
        &mut self,
        head: usize,
        (keys, values): (&Matrix<'_, i8>, &Matrix<'_, i8>),
        output: &mut [O],
    ) {
        let (call, backend) = (self.call, self.call.options.backend);
        let query = &Matrix::from_row(call.queries.row(head, 0));
        backend.pack(query, self.packed);
        backend.dots(query, self.packed, keys, self.scores);
        call.adjust(&RowSet::down(head, 0..1), self.first_row, self.scores);
        backend.weigh(Lanes::One, self.scores, &self.rate, &mut self.peaks);
        backend.mix(Lanes::One, self.scores, values, self.sums);
        self.shares[0] = call.share::<O>(self.peaks.totals[0]);
        backend.round_lanes(self.sums, &self.shares, &mut MatrixMut::from_row(output));
    }
}
