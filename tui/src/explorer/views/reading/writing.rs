//! A reply that the model is writing.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use attnscope_engine::trace::Token;
use attnscope_engine::{Engine, Request};

use crate::explorer::destination::{Destination, Pick};
use crate::explorer::jobs::{Job, Jobs};
use crate::explorer::scope::{Same, Scope};

/// Dropping it stops the model.
pub struct Writing {
    request: Request,
    tokens: Arc<Mutex<Vec<Token>>>,
    job: Job<Result<()>>,
}

impl Writing {
    pub fn start(engine: Same<Engine>, request: Request, jobs: &Jobs) -> Self {
        let tokens = Arc::new(Mutex::new(Vec::new()));
        let (shared, asked) = (Arc::clone(&tokens), request.clone());
        let job = jobs.spawn(move |progress| {
            let each = |id| {
                shared.lock().unwrap_or_else(PoisonError::into_inner).push(engine.token(id));
                if progress.is_cancelled() {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            };
            engine.generate(&asked)?.write(each).map(drop)
        });
        Self { request, tokens, job }
    }

    /// Whether it goes on from the text that `scope` shows.
    pub fn is_for(&self, scope: &Scope) -> bool {
        scope.request() == Some(&self.request)
    }

    /// What is written so far.
    pub fn tokens(&self) -> MutexGuard<'_, Vec<Token>> {
        self.tokens.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How it ended, once.
    pub fn outcome(&self) -> Option<Result<()>> {
        self.job.take()
    }

    /// Opens the text with what is written so far, on the first of those tokens.
    pub fn keep(self, scope: &mut Scope) {
        let tokens = self.tokens();
        let Some(first) = tokens.first() else { return scope.say("The model added nothing.") };
        let mut request = self.request.clone();
        request.reply.extend(tokens.iter().map(|token| token.id));
        let query = Some(Pick::near(&first.text, scope.trace.tokens().len()));
        scope.open(Destination { query, ..Destination::run(request) });
    }
}
