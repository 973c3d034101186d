//! A `rayon` pool as a [`Parallel`].
//!
//! A pass has a few hundred short steps. Waking a thread for each would take a tenth of the time, so
//! no thread sleeps between them.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use rayon_core::{ThreadPool, Yield};

use crate::{Error, Parallel, Share, Shares};

/// How long a thread with nothing to do stays awake: longer than the work between two steps.
const PATIENCE: Duration = Duration::from_micros(500);

/// The calling thread works too, so a pool of `n − 1` threads suits a plan for `n`.
impl Parallel for ThreadPool {
    fn run(&self, shares: Shares<'_>) -> Result<(), Error> {
        let helpers = self.current_num_threads().min(shares.len().saturating_sub(1));
        let (queue, failure, done) = (Mutex::new(shares), OnceLock::new(), AtomicUsize::new(0));
        // Each thread takes shares until none is left, so a slow core does fewer.
        let drain = || {
            let mut shares = core::iter::from_fn(|| queue.lock().ok()?.next());
            if let Err(error) = shares.try_for_each(Share::run) {
                failure.get_or_init(|| error);
            }
            done.fetch_add(1, Relaxed);
        };
        self.in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| drain()));
            drain();
            stay_awake_until(|| done.load(Relaxed) > helpers);
        });
        for _ in 0..helpers {
            self.spawn(|| stay_awake_until(|| rayon_core::yield_now() == Some(Yield::Executed)));
        }
        failure.into_inner().map_or(Ok(()), Err)
    }
}

fn stay_awake_until(is_over: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_over() && start.elapsed() < PATIENCE {
        std::thread::yield_now();
    }
}
