//! Keeps one KV cache alive between keys, and brings it to whatever has been chosen.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use attnscope_engine::trace::{Attention, Kind, Trace};
use attnscope_engine::{Engine, Generation, Request};

use super::work::Work;

/// A prompt, and the tokens chosen after it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    pub request: Request,
    pub choices: Vec<u32>,
}

impl Script {
    /// The prompt, with the choices as its reply.
    pub fn whole(&self) -> Request {
        Request { reply: self.choices.clone(), ..self.request.clone() }
    }
}

/// Why nothing more can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Ended,
    Full,
}

/// The text so far.
pub struct Draft {
    pub trace: Trace,
    /// How many tokens follow the prompt.
    pub written: usize,
    pub stop: Option<Stop>,
    /// The most tokens that the cache holds.
    pub capacity: usize,
    pub work: Work,
}

impl Draft {
    pub fn attention(&self) -> &Attention {
        self.trace.attention(Kind::Decoder).unwrap_or(self.trace.primary())
    }
}

/// A generation, and the choices that it has been given.
type Underway = (Generation, Vec<u32>);

/// Clones share one generation.
#[derive(Clone, Default)]
pub struct Writer(Arc<Mutex<Option<Underway>>>);

impl Writer {
    /// Appends the choices that are new. Taking one back starts again from the prompt.
    pub fn perform(&self, engine: &Engine, script: &Script) -> Result<Draft> {
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let useful = held.take().filter(|(_, given)| script.choices.starts_with(given));
        let (mut generation, given) = match useful {
            Some((generation, given)) => (generation, given.len()),
            None => (engine.generate(&script.request)?, 0),
        };
        for &id in &script.choices[given..] {
            generation.step(Some(id))?;
        }
        let (prompt, tokens) = (generation.prompt_len(), generation.len());
        let is_full = tokens >= generation.capacity();
        let draft = Draft {
            trace: generation.trace()?,
            written: tokens - prompt,
            stop: if generation.ended() {
                Some(Stop::Ended)
            } else {
                is_full.then_some(Stop::Full)
            },
            capacity: generation.capacity(),
            work: Work::new(engine.config(), script.request.compute.store, prompt, tokens),
        };
        *held = Some((generation, script.choices.clone()));
        Ok(draft)
    }
}
