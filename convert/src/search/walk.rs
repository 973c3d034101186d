//! Looks for the designs that reproduce an example.
//!
//! Each choice that is put right usually brings the outputs nearer, so a climb from the likeliest
//! design, one choice at a time, ends after a few hundred runs. Where it does not, every design is
//! tried, likeliest first, until the time is up.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::Result;

use super::example::Example;
use super::space::{CASTING, Point, Space};
use super::trial::{Scored, score};
use super::weights::Weights;

/// A climb looks at this many values of a long axis at a time.
const STRETCH: usize = 32;

/// After this many sweeps, a climb looks along the whole of the long axes. After each as many more,
/// one starts some way from the best point, since a climb can end where two choices are wrong together.
const SWEEPS: usize = 4;

/// An example that this many points reproduce says too little for more to matter.
const MAX_FITS: usize = 200;

/// Rounding can make one right design's error this many times another's.
const SPREAD: f64 = 4.0;

/// What a search found.
pub(super) struct Outcome {
    /// The designs that reproduce the example as well as any does, simplest first.
    pub fits: Vec<Scored>,
    /// The design that comes nearest, unless there was no time for one.
    pub nearest: Option<Scored>,
    /// How many designs were run.
    pub tried: usize,
    /// Whether the time was up before the last of them.
    pub was_cut_short: bool,
}

pub(super) fn search(
    space: &Space,
    weights: &Weights<'_>,
    example: &Example,
    deadline: Instant,
) -> Result<Outcome> {
    let (errors, fits) = (HashMap::new(), Vec::new());
    let mut search = Search {
        space,
        weights,
        example,
        deadline,
        errors,
        fits,
        nearest: None,
        least_error: f64::INFINITY,
        tried: 0,
    };
    space.starts().take(1).try_for_each(|start| search.climb(start, 2 * STRETCH))?;
    let mut random = fastrand::Rng::with_seed(0);
    // Many narrow heads are rare, and slow to run.
    let (rounds, mut sweeps) = ([true, false].into_iter(), 0);
    for (start, usual_heads) in
        rounds.flat_map(|usual| space.starts().map(move |start| (start, usual)))
    {
        if !search.fits.is_empty() || search.is_late() {
            break;
        }
        search.sweep(start, usual_heads)?;
        sweeps += 1;
        if sweeps == SWEEPS && search.fits.is_empty() {
            search.climb(search.best_point(), usize::MAX)?;
        } else if sweeps % SWEEPS == 0 && search.fits.is_empty() {
            search.climb(search.jump(&mut random), 2 * STRETCH)?;
        }
    }
    search.gather_fits()?;
    let mut fits: Vec<_> = search.best_fits().map(|&(_, fit)| fit).collect();
    fits.sort_by_key(|fit| fit.candidate.rank);
    Ok(Outcome {
        fits,
        nearest: search.nearest,
        tried: search.tried,
        was_cut_short: search.is_late(),
    })
}

struct Search<'a> {
    space: &'a Space,
    weights: &'a Weights<'a>,
    example: &'a Example,
    deadline: Instant,
    /// The least error at each point that was tried. It counts for more at an unlikely point, so
    /// that chance does not lead a climb there.
    errors: HashMap<Point, f64>,
    /// The designs within the example's tolerance.
    fits: Vec<(Point, Scored)>,
    nearest: Option<Scored>,
    least_error: f64,
    tried: usize,
}

impl Search<'_> {
    /// Changes one choice at a time, for as long as that lessens the error. On each axis, it looks
    /// at the `reach` likeliest values.
    fn climb(&mut self, mut point: Point, reach: usize) -> Result<()> {
        self.try_all(&[point], f64::INFINITY)?;
        'climb: loop {
            for line in self.lines_through(point) {
                for stretch in line[..reach.min(line.len())].chunks(STRETCH) {
                    let best = self.try_all(stretch, self.error(point))?;
                    if self.error(best) < self.error(point) {
                        point = best;
                        continue 'climb;
                    }
                }
            }
            return Ok(());
        }
    }

    /// Tries every point that has the casting and framing of `start`, and such heads or the others.
    /// Climbs from any that is much the best so far.
    fn sweep(&mut self, start: Point, usual_heads: bool) -> Result<()> {
        let mut points = vec![start];
        for axis in 0..CASTING {
            points = points.into_iter().flat_map(|point| self.space.line(point, axis)).collect();
        }
        points.retain(|&point| self.space.has_usual_heads(point) == usual_heads);
        let rival = self.least_error;
        let best = self.try_all(&points, rival / 2.0)?;
        if self.error(best) < rival { self.climb(best, 2 * STRETCH) } else { Ok(()) }
    }

    /// Tries the neighbours of each fit, and theirs if they fit too.
    fn gather_fits(&mut self) -> Result<()> {
        let mut done = Vec::new();
        while self.best_fits().count() < MAX_FITS {
            let next =
                self.best_fits().map(|&(point, _)| point).find(|point| !done.contains(point));
            let Some(point) = next else { break };
            self.try_all(&self.lines_through(point).concat(), 0.0)?;
            done.push(point);
        }
        Ok(())
    }

    fn best_fits(&self) -> impl Iterator<Item = &(Point, Scored)> {
        let bound = (SPREAD * self.least_error).max(self.example.yardstick.resolution());
        self.fits.iter().filter(move |(_, fit)| fit.error <= bound)
    }

    /// Scores those of `points` that are new, and returns the best of them all.
    fn try_all(&mut self, points: &[Point], rival: f64) -> Result<Point> {
        let new: Vec<_> =
            points.iter().copied().filter(|it| !self.errors.contains_key(it)).collect();
        for (point, scores) in self.score_in_parallel(&new, rival)? {
            let least = self.errors.entry(point).or_insert(f64::INFINITY);
            for scored in scores {
                *least = least.min(scored.error * (1.0 + 0.05 * self.space.doubt(point) as f64));
                self.tried += 1;
                self.least_error = self.least_error.min(scored.error);
                if self.nearest.is_none_or(|nearest| remoteness(&scored) < remoteness(&nearest)) {
                    self.nearest = Some(scored);
                }
                let fits = scored.error <= self.example.yardstick.tolerance;
                self.fits.extend(fits.then_some((point, scored)));
            }
        }
        let best = points.iter().min_by(|&&a, &&b| self.error(a).total_cmp(&self.error(b)));
        Ok(best.copied().unwrap_or_default())
    }

    /// The scores at each point that there was time for, in an order that threads do not change.
    fn score_in_parallel(&self, points: &[Point], rival: f64) -> Result<Vec<(Point, Vec<Scored>)>> {
        let next = AtomicUsize::new(0);
        let work = || -> Result<Vec<_>> {
            let (mut done, mut buffer) = (Vec::new(), Vec::new());
            while let Some(&point) =
                points.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !self.is_late())
            {
                let candidates = self.space.candidates(point);
                done.push((
                    point,
                    score(candidates, self.weights, self.example, rival, &mut buffer)?,
                ));
            }
            Ok(done)
        };
        let threads = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let mut done = std::thread::scope(|scope| -> Result<Vec<_>> {
            let helpers: Vec<_> =
                (1..threads.min(points.len())).map(|_| scope.spawn(work)).collect();
            let mut done = work()?;
            for helper in helpers {
                done.extend(
                    helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
                );
            }
            Ok(done)
        })?;
        done.sort_by_key(|&(point, _)| point);
        Ok(done)
    }

    /// For each axis, the points that differ from `point` at most on it.
    fn lines_through(&self, point: Point) -> Vec<Vec<Point>> {
        (0..point.len()).map(|axis| self.space.line(point, axis)).collect()
    }

    /// The best point, with about half of its choices made at random from the likely ones.
    fn jump(&self, random: &mut fastrand::Rng) -> Point {
        (0..=CASTING).fold(self.best_point(), |point, axis| {
            let line = self.space.line(point, axis);
            if random.bool() { line[random.usize(..line.len().min(STRETCH))] } else { point }
        })
    }

    fn best_point(&self) -> Point {
        let best = self.errors.iter().min_by(|a, b| a.1.total_cmp(b.1).then(a.0.cmp(b.0)));
        best.map(|(&point, _)| point).unwrap_or_default()
    }

    fn error(&self, point: Point) -> f64 {
        self.errors.get(&point).copied().unwrap_or(f64::INFINITY)
    }

    fn is_late(&self) -> bool {
        Instant::now() > self.deadline
    }
}

/// Among thousands of wrong designs, some odd one is a little nearer by chance. A plainer one says more.
fn remoteness(scored: &Scored) -> f64 {
    scored.error * (1.0 + 0.03 * scored.candidate.rank as f64)
}
