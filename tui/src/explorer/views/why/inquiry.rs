//! What Why computes in the background: the score, and then only what the picture on screen needs.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use attnscope_engine::Engine;
use attnscope_engine::analysis::heads::Scores;
use attnscope_engine::analysis::spans::{By, Span};
use attnscope_engine::analysis::why::{Picture, Question, Reading, Sweep, Why};
use attnscope_engine::trace::Trace;

use crate::explorer::jobs::{Derived, Job, Jobs};
use crate::explorer::scope::{Same, Scope};

/// How long the sweep that Why opens on may run unasked. A slow machine can take long over little.
const PATIENCE: Duration = Duration::from_secs(8);

/// A score, and the sweeps that need nothing else.
#[derive(Clone)]
struct Scored {
    why: Arc<Why>,
    ablating: Same<Sweep>,
    hiding: Same<Sweep>,
}

/// The sweep from text B, if there is such a text.
type Patching = Result<Option<Same<Sweep>>>;

#[derive(Default)]
pub struct Inquiry {
    scored: Derived<(Same<Engine>, Same<Trace>, Question), Result<Scored>>,
    direct: Derived<Same<Why>, Result<()>>,
    lens: Derived<Same<Why>, Result<Vec<Reading>>>,
    attention: Derived<Same<Why>, Result<Vec<f32>>>,
    patching: Derived<(Same<Why>, Option<String>), Patching>,
    /// Each of these hides the parts of one span of the sweep before it.
    finer: Vec<Same<Sweep>>,
    running: Option<(Same<Sweep>, Job<Result<()>>)>,
    /// When that was started.
    started: Option<Instant>,
    /// A sweep that failed, which is not tried again.
    broken: Option<(Same<Sweep>, Error)>,
    /// The sweeps that the user has started or stopped. Any other runs if it is quick.
    told: Vec<(Same<Sweep>, bool)>,
}

impl Inquiry {
    /// Moves towards the score of the scope's question.
    pub fn ask(&mut self, scope: &Scope, jobs: &Jobs) {
        let Some(engine) = scope.engine.clone() else { return };
        // Switching a head off must not change what is asked.
        let before = scope.unablated.iter().flat_map(|before| &before.candidates);
        let preferred = before.map(|listed| listed.token.id).collect();
        let key = (engine, scope.trace.clone(), Question { preferred, ..scope.question.clone() });
        self.scored.sync(jobs, key, |(engine, trace, question), _| {
            let (why, by) = (Arc::new(Why::new(engine, trace, question)?), By::suited(trace));
            let hiding = Sweep::hiding(&why, by, by.spans(trace)).into();
            Ok(Scored { ablating: Sweep::ablating(&why).into(), hiding, why })
        });
        if self.why().is_none() {
            let scored = std::mem::take(&mut self.scored);
            *self = Self { scored, ..Self::default() };
        }
    }

    /// Fills in `picture`.
    pub fn pursue(&mut self, picture: Picture, scope: &Scope, jobs: &Jobs) {
        let Some(why) = self.why().cloned() else { return };
        let key = Same::from(Arc::clone(&why));
        match picture {
            Picture::Direct | Picture::Sources => {
                self.direct.sync(jobs, key, |why, _| why.find_direct().map(drop))
            }
            Picture::Lens => self.lens.sync(jobs, key, |why, _| why.lens()),
            Picture::Hidden => self.attention.sync(jobs, key, |why, _| why.attention()),
            Picture::Patched => {
                self.patching.sync(jobs, (key, scope.other.clone()), move |(_, other), _| {
                    other.as_ref().map(|other| Ok(Sweep::patching(&why, other)?.into())).transpose()
                })
            }
            Picture::Ablated => {}
        }
        if let Some(result) = self.running.as_ref().and_then(|(_, job)| job.take()) {
            let sweep = self.running.take().map(|(sweep, _)| sweep);
            self.broken = sweep.zip(result.err()).or(self.broken.take());
        }
        if let Some((sweep, _)) = &self.running
            && sweep.by().is_some()
            && self.started.is_some_and(|started| started.elapsed() > PATIENCE)
            && self.told.iter().all(|(told, _)| told != sweep)
        {
            self.told.push((sweep.clone(), false));
        }
        let wanted = self.unfinished(picture).filter(|sweep| self.may_run(sweep)).cloned();
        if wanted.as_ref() != self.running.as_ref().map(|it| &it.0) {
            self.started = Some(Instant::now());
            self.running = wanted.map(|sweep| (sweep.clone(), start(sweep, jobs)));
        }
    }

    /// The sweep of `picture`, if it has work left that can be done.
    pub fn unfinished(&self, picture: Picture) -> Option<&Same<Sweep>> {
        self.sweep(picture).filter(|sweep| !sweep.is_done() && self.obstacle(picture).is_none())
    }

    /// Whether the user has started `sweep`, or it is quick and has not been stopped.
    pub fn may_run(&self, sweep: &Same<Sweep>) -> bool {
        let told = self.told.iter().rfind(|(told, _)| told == sweep);
        told.map_or_else(|| sweep.is_quick(), |(_, runs)| *runs)
    }

    /// Starts the sweep of `picture`, or stops it.
    pub fn start_or_stop(&mut self, picture: Picture) {
        let told = self.unfinished(picture).map(|sweep| (sweep.clone(), !self.may_run(sweep)));
        self.told.extend(told);
    }

    /// Ends the running sweep. It goes on from there when it is next pursued.
    pub fn pause(&mut self) {
        self.running = None;
    }

    /// Hides the parts of `span` in turn, and says whether it has several.
    pub fn go_into(&mut self, span: &Span) -> bool {
        let finer = || {
            let why = self.why()?;
            let (by, spans) = self.sweep(Picture::Hidden)?.by()?.within(why.trace(), span)?;
            Some(Same::from(Sweep::hiding(why, by, spans)))
        };
        let Some(sweep) = finer() else { return false };
        self.told.push((sweep.clone(), true));
        self.finer.push(sweep);
        true
    }

    /// Goes back to the coarser spans.
    pub fn go_out(&mut self) {
        self.finer.pop();
    }

    /// Whether the spans on screen are the parts of a larger one.
    pub fn is_within(&self) -> bool {
        !self.finer.is_empty()
    }

    /// The score of the question that was asked last.
    pub fn why(&self) -> Option<&Arc<Why>> {
        Some(&self.scored.get()?.as_ref().ok()?.why)
    }

    /// The newest score, even if it is of an earlier question. Drawing it avoids a flicker.
    pub fn shown(&self) -> Option<&Why> {
        Some(&self.scored.latest()?.as_ref().ok()?.why)
    }

    /// Why the question has no score.
    pub fn failure(&self) -> Option<&Error> {
        self.scored.get()?.as_ref().err()
    }

    /// Why a picture cannot be filled in.
    pub fn obstacle(&self, picture: Picture) -> Option<&Error> {
        match (picture, self.patching.get(), &self.broken) {
            (Picture::Patched, Some(Err(error)), _) => Some(error),
            (Picture::Lens, ..) => self.lens.get()?.as_ref().err(),
            (Picture::Direct | Picture::Sources, ..) => self.direct.get()?.as_ref().err(),
            (.., Some((broken, error))) if self.sweep(picture) == Some(broken) => Some(error),
            (Picture::Hidden, ..) => self.attention.get()?.as_ref().err(),
            _ => None,
        }
    }

    /// Each head's number in a picture of heads, with NaN for those not known yet.
    pub fn heads(&self, picture: Picture) -> Option<Scores> {
        match picture {
            Picture::Direct | Picture::Sources => Some(self.shown()?.direct()?.0.clone()),
            Picture::Ablated | Picture::Patched => Some(self.sweep(picture)?.effects()),
            Picture::Hidden | Picture::Lens => None,
        }
    }

    /// The attention on each token where the score is read.
    pub fn attention(&self) -> Option<&[f32]> {
        self.attention.get()?.as_deref().ok()
    }

    pub fn lens(&self) -> Option<&[Reading]> {
        self.lens.get()?.as_deref().ok()
    }

    pub fn sweep(&self, picture: Picture) -> Option<&Same<Sweep>> {
        let scored = self.scored.latest()?.as_ref().ok()?;
        match picture {
            Picture::Ablated => Some(&scored.ablating),
            Picture::Hidden => self.finer.last().or(Some(&scored.hiding)),
            Picture::Patched => self.patching.get()?.as_ref().ok()?.as_ref(),
            _ => None,
        }
    }
}

/// Runs `sweep` until it is done, or the job is dropped.
fn start(sweep: Same<Sweep>, jobs: &Jobs) -> Job<Result<()>> {
    jobs.spawn(move |progress| {
        sweep.run(&mut |_, _| match progress.is_cancelled() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        })
    })
}
