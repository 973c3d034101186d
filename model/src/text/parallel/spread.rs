//! How a linear layer and an attention are cut into shares.
//!
//! A share computes some columns of every row, so that it reads only its part of the weights. Safe
//! code cannot lend columns to a thread. So each share fills a dense block, and the blocks are then
//! laid side by side. Every cut is one at which the kernel promises the same bits.

use core::ops::Range;

use attnscope_kernel::{
    Attention, Backend, Linear, Matrix, MatrixMut, SPLIT_STEP, Shape, Storage, TensorMut, f16,
};

use super::{Parallel, Shares, Work};
use crate::{Activation, Error};

/// A linear layer gets this many shares a thread, so that threads of unequal speed end together.
const SHARES_A_THREAD: usize = 6;
/// Fetching a number from memory takes about as long as this many multiply-adds.
const FETCH_COST: usize = 8;

/// The threads that a plan has room for, and that room.
pub(crate) struct Crew<'a> {
    pub threads: usize,
    /// For the blocks of the largest output.
    pub blocks: &'a mut [f32],
    /// An attention's scratch for each thread.
    pub scratch: &'a mut [f32],
}

/// A linear layer, and what follows it.
#[derive(Clone, Copy)]
pub(crate) struct Dense<'a> {
    pub linear: Linear<'a>,
    pub activation: Option<Activation>,
    pub backend: Backend,
}

impl Dense<'_> {
    /// Maps each vector of `from` to one of `to`.
    pub fn apply(&self, from: &[f32], to: &mut [f32]) -> Result<(), Error> {
        let Self { ref linear, activation, backend } = *self;
        let rows = from.len().checked_div(linear.inputs()).unwrap_or(0);
        let from = Matrix::new(from, rows, linear.inputs())?;
        linear.apply_on(backend, from, MatrixMut::new(to, rows, linear.outputs())?)?;
        activation.inspect(|activation| activation.apply_on(backend, to));
        Ok(())
    }
}

/// An attention over either kind of cache.
pub(crate) enum Call<'a> {
    F32(Attention<'a, f32>),
    F16(Attention<'a, f16>),
}

impl<'a> From<Attention<'a, f32>> for Call<'a> {
    fn from(attention: Attention<'a, f32>) -> Self {
        Self::F32(attention)
    }
}

impl<'a> From<Attention<'a, f16>> for Call<'a> {
    fn from(attention: Attention<'a, f16>) -> Self {
        Self::F16(attention)
    }
}

/// The steps that threads can share. They are reached only through a [`Parallel`], so a program
/// that has none links none of this.
pub(crate) trait Spread: Sync {
    fn project(&self, crew: &mut Crew<'_>, dense: &Dense<'_>, from: &[f32], to: &mut [f32])
    -> Done;
    /// Each `group` of heads shares its keys.
    fn attend(&self, crew: &mut Crew<'_>, call: &Call<'_>, group: usize, to: &mut [f32]) -> Done;
}

type Done = Result<(), Error>;

impl<P: Parallel> Spread for P {
    fn project(
        &self,
        crew: &mut Crew<'_>,
        dense: &Dense<'_>,
        from: &[f32],
        to: &mut [f32],
    ) -> Done {
        project(self, crew, dense, from, to)
    }

    fn attend(&self, crew: &mut Crew<'_>, call: &Call<'_>, group: usize, to: &mut [f32]) -> Done {
        match call {
            Call::F32(attention) => attend(self, crew, attention, group, to),
            Call::F16(attention) => attend(self, crew, attention, group, to),
        }
    }
}

/// Cuts a layer by its outputs.
fn project(
    parallel: &dyn Parallel,
    crew: &mut Crew<'_>,
    dense: &Dense<'_>,
    from: &[f32],
    to: &mut [f32],
) -> Done {
    let (inputs, outputs) = (dense.linear.inputs(), dense.linear.outputs());
    let rows = from.len() / inputs;
    let work = (inputs * outputs).saturating_mul(rows + FETCH_COST);
    let wanted = count(parallel, work, crew.threads * SHARES_A_THREAD);
    let width = outputs.div_ceil(wanted).next_multiple_of(SPLIT_STEP);
    if width >= outputs || rows == 0 {
        return dense.apply(from, to);
    }
    let end_of = |share: usize| rows * outputs.min((share + 1) * width);
    let fill = |span: Range<usize>, block: &mut [f32], _: &mut [f32]| {
        let linear = dense.linear.select_outputs(span.start / rows..span.end / rows)?;
        Dense { linear, ..*dense }.apply(from, block)
    };
    let shares = outputs.div_ceil(width);
    if rows == 1 {
        return run(parallel, shares, &end_of, (to, &mut []), &fill);
    }
    let blocks = &mut crew.blocks[..to.len()];
    run(parallel, shares, &end_of, (blocks, &mut []), &fill)?;
    gather(parallel, crew.threads, (blocks, width), (to, outputs))
}

/// Cuts an attention by its groups of heads, and then by its queries.
fn attend<T: Storage>(
    parallel: &dyn Parallel,
    crew: &mut Crew<'_>,
    attention: &Attention<'_, T>,
    group: usize,
    joined: &mut [f32],
) -> Done {
    let Shape { heads, rows, cols } = attention.output_shape();
    let (width, steps) = (group * cols, rows.div_ceil(SPLIT_STEP));
    let (block_len, pieces) = (rows * width, heads / group * steps);
    let work =
        (2 * heads * cols * (rows + FETCH_COST)).saturating_mul(attention.weights_shape().cols);
    let shares = count(parallel, work, crew.threads.min(pieces));
    if shares == 1 {
        let output = TensorMut::interleaved(joined, attention.output_shape())?;
        return Ok(attention.run(output, crew.scratch)?);
    }
    let end_of = |share: usize| {
        let piece = (share + 1) * pieces / shares;
        piece / steps * block_len + piece % steps * SPLIT_STEP * width
    };
    let fill = |span: Range<usize>, mut output: &mut [f32], scratch: &mut [f32]| {
        for block in span.start / block_len..span.end.div_ceil(block_len) {
            let row = |at: usize| at.saturating_sub(block * block_len).min(block_len) / width;
            let queries = row(span.start)..row(span.end);
            let output = output.split_off_mut(..queries.len() * width).unwrap_or_default();
            let part = attention.select_heads(block * group..(block + 1) * group)?;
            let part = part.select_queries(queries)?;
            part.run(TensorMut::interleaved(output, part.output_shape())?, scratch)?;
        }
        Ok(())
    };
    let blocks = &mut crew.blocks[..joined.len()];
    run(parallel, shares, &end_of, (blocks, crew.scratch), &fill)?;
    gather(parallel, crew.threads, (blocks, width), (joined, heads * cols))
}

/// Lays dense blocks of `width` columns side by side. The last may be narrower.
fn gather(
    parallel: &dyn Parallel,
    threads: usize,
    (blocks, width): (&[f32], usize),
    (to, cols): (&mut [f32], usize),
) -> Done {
    let rows = to.len() / cols;
    // Most of the numbers are in another core's cache, and each is both read and written.
    let shares = count(parallel, to.len() * 4 * FETCH_COST, threads.min(rows));
    let end_of = |share: usize| (share + 1) * rows / shares * cols;
    run(parallel, shares, &end_of, (to, &mut []), &|span, to, _| {
        for (row, to) in (span.start / cols..).zip(to.chunks_exact_mut(cols)) {
            for (to, block) in to.chunks_mut(width).zip(blocks.chunks(rows * width)) {
                to.copy_from_slice(&block[row * to.len()..][..to.len()]);
            }
        }
        Ok(())
    })
}

/// How many shares, up to `most`, this much work is worth.
fn count(parallel: &dyn Parallel, work: usize, most: usize) -> usize {
    (work / parallel.least_work().max(1)).min(most).max(1)
}

fn run<'a>(
    parallel: &dyn Parallel,
    count: usize,
    end_of: &'a (dyn Fn(usize) -> usize + Sync),
    memory: (&'a mut [f32], &'a mut [f32]),
    work: &'a Work<'a>,
) -> Done {
    let mut shares = Shares::new(count, end_of, memory, work);
    if count == 1 { shares.try_for_each(|share| share.run()) } else { parallel.run(shares) }
}
