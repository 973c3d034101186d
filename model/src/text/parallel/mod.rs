//! How a forward pass hands work to other threads.

#[cfg(feature = "rayon")]
mod pool;
pub(crate) mod spread;

use core::ops::Range;

use crate::Error;

/// A way to run [`Share`]s of a pass at the same time. The results are the same bits for any number
/// of threads, and in any order.
///
/// With the cargo feature `rayon`, a `rayon::ThreadPool` is one. So is this:
///
/// ```
/// use attnscope_model::{Error, Parallel, Plan, Session, Shares, Store, builtin};
///
/// struct Spawn;
///
/// impl Parallel for Spawn {
///     fn run(&self, shares: Shares<'_>) -> Result<(), Error> {
///         std::thread::scope(|scope| {
///             let threads: Vec<_> = shares.map(|share| scope.spawn(|| share.run())).collect();
///             threads.into_iter().try_for_each(|thread| thread.join().unwrap())
///         })
///     }
/// }
///
/// let checkpoint = builtin::checkpoint();
/// let plan = Plan::new(checkpoint.config(), 3, Store::F32)?.with_threads(2);
/// let mut session = Session::new(plan, vec![0.0; plan.words()])?;
/// session.decode(&checkpoint.model().with_parallel(&Spawn), &[5, 6, 7], &mut ())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Parallel: Sync {
    /// Runs every share, and returns when all are done. There may be more than the plan's threads.
    ///
    /// # Errors
    ///
    /// With the error of any share that fails.
    fn run(&self, shares: Shares<'_>) -> Result<(), Error>;

    /// The fewest multiply-adds that are worth a share. The default takes a PC about as long as
    /// waking a thread does.
    fn least_work(&self) -> usize {
        2_000_000
    }
}

/// Fills some elements of an output, given where they lie in it, with scratch of its own.
pub(crate) type Work<'a> =
    dyn Fn(Range<usize>, &mut [f32], &mut [f32]) -> Result<(), Error> + Sync + 'a;

/// One piece of a step of the pass. It writes to memory that no other share touches.
#[must_use]
pub struct Share<'a> {
    work: &'a Work<'a>,
    start: usize,
    output: &'a mut [f32],
    scratch: &'a mut [f32],
}

impl Share<'_> {
    /// Does the work.
    ///
    /// # Errors
    ///
    /// Those of the pass, which [`Parallel::run`] should return.
    pub fn run(self) -> Result<(), Error> {
        (self.work)(self.start..self.start + self.output.len(), self.output, self.scratch)
    }
}

/// The shares of one step.
#[must_use]
pub struct Shares<'a> {
    work: &'a Work<'a>,
    /// Where each share's part of the output ends.
    end_of: &'a (dyn Fn(usize) -> usize + Sync),
    indices: Range<usize>,
    start: usize,
    output: &'a mut [f32],
    scratch: &'a mut [f32],
}

impl<'a> Shares<'a> {
    /// Cuts `output` where `end_of` says, and `scratch` evenly.
    pub(crate) fn new(
        count: usize,
        end_of: &'a (dyn Fn(usize) -> usize + Sync),
        (output, scratch): (&'a mut [f32], &'a mut [f32]),
        work: &'a Work<'a>,
    ) -> Self {
        Self { work, end_of, indices: 0..count, start: 0, output, scratch }
    }
}

impl<'a> Iterator for Shares<'a> {
    type Item = Share<'a>;

    fn next(&mut self) -> Option<Share<'a>> {
        let room = self.scratch.len().checked_div(self.indices.len())?;
        let (start, end) = (self.start, (self.end_of)(self.indices.next()?));
        self.start = end;
        let output = self.output.split_off_mut(..end - start)?;
        Some(Share { work: self.work, start, output, scratch: self.scratch.split_off_mut(..room)? })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices.size_hint()
    }
}

impl ExactSizeIterator for Shares<'_> {}

impl core::fmt::Debug for Share<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Share").field("start", &self.start).finish_non_exhaustive()
    }
}

impl core::fmt::Debug for Shares<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Shares").field("left", &self.len()).finish_non_exhaustive()
    }
}
