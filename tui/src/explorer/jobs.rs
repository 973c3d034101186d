//! Slow work, off the thread that draws.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tally {
    pub running: usize,
    pub finished: u64,
    pub panicked: bool,
}

/// Starts jobs, and lets the event loop wait for them.
#[derive(Clone, Default)]
pub struct Jobs(Arc<(Mutex<Tally>, Condvar)>);

impl Jobs {
    /// Runs `work` on its own thread. The screen is redrawn while it runs and when it ends.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Progress) -> T + Send + 'static,
    ) -> Job<T> {
        let (sender, result) = mpsc::channel();
        let progress = Progress::default();
        lock(&self.0.0).running += 1;
        let (running, reporter) = (Running(self.clone()), progress.clone());
        std::thread::spawn(move || {
            let _running = running;
            // The send fails only when the job was dropped, and then nobody wants the result.
            let _ = sender.send(work(&reporter));
        });
        Job { result, progress }
    }

    /// Waits until nothing runs, or for `limit`.
    pub(super) fn wait(&self, limit: Duration) -> Tally {
        let (tally, changed) = &*self.0;
        let waited = changed.wait_timeout_while(lock(tally), limit, |tally| tally.running > 0);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

/// Counts a job as finished however its thread ends.
struct Running(Jobs);

impl Drop for Running {
    fn drop(&mut self) {
        let (tally, changed) = &*self.0.0;
        let mut tally = lock(tally);
        tally.running -= 1;
        tally.finished += 1;
        tally.panicked |= std::thread::panicking();
        changed.notify_all();
    }
}

/// A job's line to the screen.
#[derive(Clone, Default)]
pub struct Progress(Arc<(Mutex<(u64, u64)>, AtomicBool)>);

impl Progress {
    /// Says that `done` of `total` units are done.
    pub fn report(&self, done: u64, total: u64) {
        *lock(&self.0.0) = (done, total);
    }

    /// Whether the result is no longer wanted. Long loops should ask, and return early.
    pub fn is_cancelled(&self) -> bool {
        self.0.1.load(Ordering::Relaxed)
    }

    fn cancel(&self) {
        self.0.1.store(true, Ordering::Relaxed);
    }
}

/// Work in progress. Dropping it cancels the work.
pub struct Job<T> {
    result: mpsc::Receiver<T>,
    progress: Progress,
}

impl<T> Job<T> {
    /// The result, the first time that it is there.
    pub fn take(&self) -> Option<T> {
        self.result.try_recv().ok()
    }

    /// The last report, as done and total. Both are 0 before the first.
    pub fn progress(&self) -> (u64, u64) {
        *lock(&self.progress.0.0)
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

/// A value that is computed in the background from a key, again whenever the key changes.
///
/// At most one job runs at a time, so a held key does not pile up work.
pub struct Derived<K, T> {
    value: Option<(K, T)>,
    job: Option<(K, Job<T>)>,
    is_current: bool,
}

impl<K, T> Default for Derived<K, T> {
    fn default() -> Self {
        Self { value: None, job: None, is_current: false }
    }
}

impl<K: Clone + PartialEq + Send + 'static, T: Send + 'static> Derived<K, T> {
    /// Moves towards the value for `key`. Call it before every draw: `work` runs only when needed.
    pub fn sync(
        &mut self,
        jobs: &Jobs,
        key: K,
        work: impl FnOnce(&K, &Progress) -> T + Send + 'static,
    ) {
        if let Some((started, job)) = self.job.take() {
            match job.take() {
                Some(_) if job.progress.is_cancelled() => {}
                Some(value) => self.value = Some((started, value)),
                None => {
                    if started != key {
                        job.progress.cancel();
                    }
                    self.job = Some((started, job));
                }
            }
        }
        self.is_current = self.value.as_ref().is_some_and(|(held, _)| *held == key);
        if !self.is_current && self.job.is_none() {
            self.job = Some((key.clone(), jobs.spawn(move |progress| work(&key, progress))));
        }
    }

    /// Whether the newest value is for another key than `key`.
    pub fn is_stale(&self, key: &K) -> bool {
        self.value.as_ref().is_some_and(|(held, _)| held != key)
    }

    /// The value for the key that was last asked for.
    pub fn get(&self) -> Option<&T> {
        self.latest().filter(|_| self.is_current)
    }

    /// The newest value, even if it is for an earlier key. Drawing it avoids a flicker.
    pub fn latest(&self) -> Option<&T> {
        self.value.as_ref().map(|(_, value)| value)
    }

    /// The running job's last report, as done and total.
    pub fn progress(&self) -> (u64, u64) {
        self.job.as_ref().map_or((0, 0), |(_, job)| job.progress())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: Duration = Duration::from_secs(600);

    #[test]
    fn keys_passed_while_a_job_runs_are_skipped_and_its_result_is_dropped() {
        let (jobs, mut derived) = (Jobs::default(), Derived::default());
        let (release, gate) = mpsc::channel::<()>();
        derived.sync(&jobs, 1, move |_, _| gate.recv().map_or(0, |()| 10));
        derived.sync(&jobs, 2, |_, _| unreachable!("the first job still runs"));
        release.send(()).unwrap();
        jobs.wait(PATIENCE);
        derived.sync(&jobs, 3, |key, _| key * 10);
        assert_eq!(derived.latest(), None);
        assert_eq!(jobs.wait(PATIENCE), Tally { running: 0, finished: 2, panicked: false });
        derived.sync(&jobs, 3, |_, _| unreachable!("the value is there"));
        assert_eq!(derived.get(), Some(&30));
    }

    #[test]
    fn a_panic_in_a_job_is_noticed() {
        let jobs = Jobs::default();
        let _job = jobs.spawn(|_| panic!("on purpose"));
        assert!(jobs.wait(PATIENCE).panicked);
    }
}
