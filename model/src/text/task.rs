//! The head that fine-tuning puts on a model.

use core::ops::Range;
use std::string::String;

use attnscope_kernel::Linear;

use super::weights::parameter::Parameter;
use crate::Activation;

/// What a [`TaskHead`] was trained for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// Classifying or scoring a whole text, or a pair of texts as a reranker does.
    Text,
    /// Classifying each token.
    Tokens,
    /// Finding the start and the end of an answer.
    Span,
}

/// How a text's logits were read in training.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scoring {
    /// Exactly one label holds.
    Softmax,
    /// Each label holds or not, apart from the others.
    Sigmoid,
    /// They are plain numbers: a regression's, or a reranker's one score.
    Plain,
}

/// What follows a head's dense layer.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Squash {
    /// Only a task head has this, so it is no [`Activation`], and boards do not link it.
    Tanh,
    Activation(Activation),
}

/// Which of a text's tokens stand for the whole of it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reads {
    First,
    /// The last one that is not padding.
    Last {
        padding: Option<u32>,
    },
    Mean,
    /// The first beside the mean of the others, which makes a vector twice as long.
    FirstAndMean,
}

impl Reads {
    /// The size of what is read of vectors of this `width`.
    pub(crate) const fn width(self, width: usize) -> usize {
        if matches!(self, Self::FirstAndMean) { 2 * width } else { width }
    }
}

/// A checkpoint's task head, for [`Session::task_logits`](crate::Session::task_logits).
#[derive(Clone, Copy)]
pub struct TaskHead<'a> {
    pub(crate) task: Task,
    pub(crate) scoring: Scoring,
    pub(crate) labels: &'a [String],
    pub(crate) reads: Reads,
    pub(crate) dense: Option<(Linear<'a>, Squash)>,
    pub(crate) norm: Option<Parameter<'a>>,
    pub(crate) output: Linear<'a>,
}

impl<'a> TaskHead<'a> {
    /// What it was trained for.
    pub const fn task(&self) -> Task {
        self.task
    }

    /// How a text's logits are read.
    pub const fn scoring(&self) -> Scoring {
        self.scoring
    }

    /// A name for each logit, as `config.json` has it. A span's are `start` and `end`.
    pub const fn labels(&self) -> &'a [String] {
        self.labels
    }

    /// The positions that it reads in a text of these tokens: an encoder's first, a decoder's last
    /// that is not padding, or all of them.
    pub fn positions(&self, ids: &[u32]) -> Range<usize> {
        match (self.task, self.reads) {
            (Task::Text, Reads::First) => 0..1,
            (Task::Text, Reads::Last { padding }) => {
                let last = ids.iter().rposition(|&id| Some(id) != padding).unwrap_or(0);
                last..last + 1
            }
            _ => 0..ids.len(),
        }
    }
}

impl core::fmt::Debug for TaskHead<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        let Self { task, scoring, labels, .. } = self;
        f.debug_struct("TaskHead")
            .field("task", task)
            .field("scoring", scoring)
            .field("labels", labels)
            .finish_non_exhaustive()
    }
}
