//! Opening models and running them, while the screen stays alive.

use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use attnscope_engine::catalog::{self, ALIASES, Alias};
use attnscope_engine::trace::Trace;
use attnscope_engine::{Engine, ModelFlags, Request};

use super::destination::{Destination, Source};
use super::jobs::{Job, Jobs, Progress};
use super::predictions;
use super::scope::{Same, Scope, Unablated};

/// The alias that `name` is, or that stands for it.
pub(super) fn alias(name: &str) -> Option<&'static Alias> {
    ALIASES.iter().find(|alias| alias.name.eq_ignore_ascii_case(name) || alias.id == name)
}

/// One spelling for all the names of a model.
fn short_name(name: &str) -> &str {
    alias(name).map_or(name, |alias| alias.name)
}

/// A source, ready to be explored.
pub(super) struct Loaded {
    pub engine: Option<Same<Engine>>,
    pub trace: Trace,
    pub unablated: Option<Arc<Unablated>>,
}

struct Pending {
    destination: Destination,
    job: Job<Result<Loaded>>,
}

/// The model in use, and at most one destination that is on its way.
#[derive(Default)]
pub(super) struct Loader {
    /// Kept while a worked sum is shown, so that going back needs no reload.
    model: Option<(String, Same<Engine>)>,
    /// A model, and the flags that hold whenever it is opened.
    flags: (String, ModelFlags),
    request: Request,
    pending: Option<Pending>,
    /// Runs take turns: one cannot be interrupted, and several at once would only take memory.
    turn: Arc<Mutex<()>>,
}

impl Loader {
    /// The short name of the model that `name` asks for.
    pub fn resolve<'a>(&'a self, name: Option<&'a str>) -> &'a str {
        let in_use = self.model.as_ref().map(|(name, _)| name.as_str());
        short_name(name.or(in_use).unwrap_or(catalog::BUILTIN))
    }

    /// Opens the model `name` with `flags`, and no other.
    pub fn set_flags(&mut self, name: Option<&str>, flags: &ModelFlags) {
        self.flags = (self.resolve(name).to_owned(), flags.clone());
    }

    /// The newest request, even if its run has not ended.
    pub fn request(&self) -> &Request {
        match self.pending.as_ref().map(|pending| &pending.destination.source) {
            Some(Source::Model { name: None, request }) => request,
            _ => &self.request,
        }
    }

    /// Sets out for `destination`, in place of any other.
    pub fn start(&mut self, destination: Destination, scope: Option<&Scope>, jobs: &Jobs) {
        let job = match destination.source.clone() {
            Source::Trace(trace) => {
                jobs.spawn(|_| Ok(Loaded { engine: None, trace: *trace, unablated: None }))
            }
            Source::Window(input, window) => jobs.spawn(move |_| {
                Ok(Loaded { engine: None, trace: input.trace(window)?, unablated: None })
            }),
            Source::Model { name, request } => {
                let name = self.resolve(name.as_deref()).to_owned();
                let held = self.model.clone().filter(|(held, _)| *held == name);
                let known =
                    scope.filter(|_| held.is_some()).and_then(|s| unablated_of(s, &request));
                let flags =
                    if self.flags.0 == name { self.flags.1.clone() } else { ModelFlags::default() };
                let turn = Arc::clone(&self.turn);
                jobs.spawn(move |progress| {
                    let engine =
                        held.map_or_else(|| open(&name, &flags, progress), |(_, held)| Ok(held))?;
                    let _turn = turn.lock();
                    ensure!(!progress.is_cancelled(), "the run was cancelled");
                    run(engine, &request, known)
                })
            }
        };
        self.pending = Some(Pending { destination, job });
    }

    /// Whether a destination is on its way.
    pub fn is_busy(&self) -> bool {
        self.pending.is_some()
    }

    /// Gives up on the destination, and says whether there was one.
    pub fn cancel(&mut self) -> bool {
        self.pending.take().is_some()
    }

    /// What is being waited for, with the bytes done and expected of a download.
    pub fn activity(&self) -> Option<(String, (u64, u64))> {
        let pending = self.pending.as_ref()?;
        let (done, total) = pending.job.progress();
        let name = match &pending.destination.source {
            Source::Model { name, .. } => {
                attnscope_engine::text::safe(self.resolve(name.as_deref()))
            }
            Source::Window(_, window) => format!("window {window}").into(),
            Source::Trace(trace) => trace.model.as_str().into(),
        };
        let megabytes = |bytes: u64| bytes.div_ceil(1_000_000);
        Some(if done < total {
            let (done_mb, total_mb) = (megabytes(done), megabytes(total));
            (format!("downloading {name}: {done_mb} of {total_mb} MB"), (done, total))
        } else {
            (format!("running {name}"), (0, 0))
        })
    }

    /// The destination and what was loaded for it, once.
    pub fn take(&mut self) -> Option<Result<(Destination, Loaded)>> {
        let loaded = self.pending.as_ref()?.job.take()?;
        let destination = self.pending.take()?.destination;
        if let (Source::Model { name, .. }, Ok(Loaded { engine: Some(engine), trace, .. })) =
            (&destination.source, &loaded)
        {
            self.model = Some((self.resolve(name.as_deref()).to_owned(), engine.clone()));
            self.request = trace.request.clone().unwrap_or_default();
        }
        Some(loaded.map(|loaded| (destination, loaded)))
    }

    /// Goes back to a request whose trace the caller has kept.
    pub fn revert(&mut self, request: Request) {
        (self.pending, self.request) = (None, request);
    }
}

fn open(name: &str, flags: &ModelFlags, progress: &Progress) -> Result<Same<Engine>> {
    Ok(Engine::open_with(name, flags, |file| progress.report(file.done, file.total))?.into())
}

fn whole(request: &Request) -> Request {
    let mut whole = request.clone();
    whole.ablate.clear();
    whole
}

/// What the model predicts for `request` with all heads on, if `scope` has that already.
fn unablated_of(scope: &Scope, request: &Request) -> Option<Arc<Unablated>> {
    let same_input = whole(scope.request()?) == whole(request);
    same_input
        .then(|| scope.unablated.clone().unwrap_or_else(|| predictions::unablated(&scope.trace)))
}

fn run(engine: Same<Engine>, request: &Request, known: Option<Arc<Unablated>>) -> Result<Loaded> {
    let unablated = match known {
        _ if request.ablate.is_empty() => None,
        Some(known) => Some(known),
        None => Some(predictions::unablated(&engine.run(&whole(request))?)),
    };
    Ok(Loaded { trace: engine.run(request)?, engine: Some(engine), unablated })
}
