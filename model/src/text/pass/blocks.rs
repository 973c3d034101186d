//! The middle part of the forward pass: the layers, and the order of the steps in each.
//!
//! This is the only place that knows that order. The arithmetic is behind [`Steps`].

use core::ops::Range;

use crate::text::weights::slot::{Part, Slot};
use crate::{Config, Error, Kind, Site, Stage};

/// The two sets of vectors that the steps of a layer work on, each with one vector a token.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vectors {
    /// What passes from layer to layer.
    Stream,
    /// What one step reads from the stream, and then what it adds to it.
    Branch,
}

/// The arithmetic of a layer, in one kind of number.
pub(crate) trait Steps {
    fn config(&self) -> &Config;
    /// Whether the observer wants the pass to end.
    fn should_stop(&mut self) -> bool;
    /// Copies the stream to the branch.
    fn fork(&mut self);
    /// Applies the norm in `slot`, in place.
    fn norm(&mut self, vectors: Vectors, slot: Slot) -> Result<(), Error>;
    /// Replaces the branch with the attention's output.
    fn attend(&mut self, site: Site) -> Result<(), Error>;
    /// Replaces the branch with the feed-forward network's output.
    fn feed_forward(&mut self, site: Site) -> Result<(), Error>;
    /// Adds the branch to the stream. For a parallel residual, it leaves the old stream in the branch.
    fn add(&mut self);
    /// Shows the vectors to the observer.
    fn report(&mut self, vectors: Vectors, site: Site, stage: Stage);
}

/// The norms of one step of a layer, and the stages that it reports.
struct Step {
    norm: (Part, Stage),
    made: Stage,
    output_norm: (Part, Stage),
    summed: Stage,
}

const ATTENTION: Step = Step {
    norm: (Part::AttentionNorm, Stage::AttentionNorm),
    made: Stage::Projected,
    output_norm: (Part::AttentionOutputNorm, Stage::AttentionOutputNorm),
    summed: Stage::AttentionResidual,
};

const FEED_FORWARD: Step = Step {
    norm: (Part::FeedForwardNorm, Stage::FeedForwardNorm),
    made: Stage::FeedForward,
    output_norm: (Part::FeedForwardOutputNorm, Stage::FeedForwardOutputNorm),
    summed: Stage::FeedForwardResidual,
};

/// Takes the stream through every layer of the encoder or the decoder, and any final norm.
pub(crate) fn run(steps: &mut impl Steps, kind: Kind) -> Result<(), Error> {
    let count = steps.config().layers(kind);
    layers(steps, kind, 0..count)?;
    finish(steps, kind)
}

/// Takes the stream through some of the layers.
pub(crate) fn layers(
    steps: &mut impl Steps,
    kind: Kind,
    layers: Range<usize>,
) -> Result<(), Error> {
    for layer in layers {
        if steps.should_stop() {
            return Err(Error::Stopped);
        }
        block(steps, kind.layer(layer))?;
    }
    Ok(())
}

/// Makes the output of the stream that left the last layer.
pub(crate) fn finish(steps: &mut impl Steps, kind: Kind) -> Result<(), Error> {
    if steps.config().norm_first {
        steps.norm(Vectors::Stream, Slot::FinalNorm(kind))?;
    }
    let last = steps.config().layers(kind).saturating_sub(1);
    steps.report(Vectors::Stream, kind.layer(last), Stage::Output);
    Ok(())
}

/// One layer: self-attention, attention to the source if there is one, and the feed-forward network.
fn block<S: Steps>(steps: &mut S, site: Site) -> Result<(), Error> {
    steps.fork();
    residual(steps, site, &ATTENTION, S::attend)?;
    if site.kind == Kind::Decoder && steps.config().layers(Kind::Cross) > 0 {
        steps.fork();
        residual(steps, Kind::Cross.layer(site.layer), &ATTENTION, S::attend)?;
    }
    // Beside a parallel attention, the network reads the layer's input, which is in the branch.
    if !steps.config().parallel_residual {
        steps.fork();
    }
    residual(steps, site, &FEED_FORWARD, S::feed_forward)?;
    steps.report(Vectors::Stream, site, Stage::Hidden);
    Ok(())
}

/// Adds what `run` makes of the branch to the stream, with the norms before, between or after.
// It is inlined so that no frame of its own lies under `run`, where the stack is deepest.
#[inline(always)]
fn residual<S: Steps>(
    steps: &mut S,
    site: Site,
    step: &Step,
    run: impl FnOnce(&mut S, Site) -> Result<(), Error>,
) -> Result<(), Error> {
    if steps.config().norm_first {
        norm(steps, Vectors::Branch, site, step.norm)?;
    }
    run(steps, site)?;
    // After `?`, every step's result can share one place on the stack.
    add_branch(steps, site, step)?;
    Ok(())
}

#[inline(never)]
fn add_branch(steps: &mut impl Steps, site: Site, step: &Step) -> Result<(), Error> {
    steps.report(Vectors::Branch, site, step.made);
    norm(steps, Vectors::Branch, site, step.output_norm)?;
    steps.add();
    steps.report(Vectors::Stream, site, step.summed);
    if !steps.config().norm_first {
        norm(steps, Vectors::Stream, site, step.norm)?;
    }
    Ok(())
}

/// Normalises the vectors, if this layer has that norm.
fn norm(
    steps: &mut impl Steps,
    vectors: Vectors,
    site: Site,
    (part, stage): (Part, Stage),
) -> Result<(), Error> {
    let slot = Slot::Block(site, part);
    if slot.shape(steps.config()).is_some() {
        steps.norm(vectors, slot)?;
        steps.report(vectors, site, stage);
    }
    Ok(())
}
