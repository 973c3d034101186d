//! Runs the model again for each head or span, with that one changed.
//!
//! A run starts at the layer that it changes. Several run side by side as variants of the text, so
//! that they share each trip through the weights.

use std::ops::{ControlFlow, Range};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use attnscope_kernel::{Mask, Shape, Tensor};
use attnscope_model::{self as model, ActivationsMut, Observer, Session};

use super::explanation::Why;
use super::picture::Picture;
use crate::analysis::heads::Scores;
use crate::analysis::spans::{By, Span};
use crate::text::counted;
use crate::trace::{Recording, Request, Site, Stage};

/// The most tokens that run at once, if the text is shorter. More would gain no speed.
const BATCH: usize = 256;

/// The most multiply-adds of a sweep that starts unasked: a few seconds on a laptop. They are counted
/// and not timed, so that a command gives the same pictures on every machine.
const QUICK: u64 = 600_000_000_000;

/// What is changed in each run.
enum Change {
    /// A head's output is zeroed.
    Zero,
    /// A head's output is taken from this run.
    Patch(Request),
    /// A span's tokens are masked from every query outside it.
    Hide(By, Vec<Span>),
}

/// The effect on a score of changing each head or span in turn. One thread can read it while
/// another fills it in.
pub struct Sweep {
    why: Arc<Why>,
    change: Change,
    /// For each head of each layer, or each span.
    effects: Mutex<Vec<Option<f32>>>,
}

/// Is told how many effects are known, and of how many, before each layer of each run.
pub type Watch<'a> = &'a mut dyn FnMut(usize, usize) -> ControlFlow<()>;

impl Sweep {
    /// Zeroes each head's output at every position.
    pub fn ablating(why: &Arc<Why>) -> Self {
        Self::new(why, Change::Zero)
    }

    /// Takes each head's output from the run on the text `against`, which has as many tokens.
    pub fn patching(why: &Arc<Why>, against: &str) -> Result<Self> {
        why.check(Picture::Patched)?;
        let request = Request { text: against.to_owned(), ..why.run.request.clone() };
        let second =
            why.run.engine.encode(&request).context("cannot patch from the second text")?;
        let (first, second) = (why.run.tokens(), second.ids.len());
        ensure!(
            first == second,
            "the text has {} and the second text has {second}, and patching needs as many in each; \
             swap a word for another of the same number of tokens",
            counted(first, "token")
        );
        Ok(Self::new(why, Change::Patch(request)))
    }

    /// Masks each span's tokens, in every layer, from every query outside it.
    pub fn hiding(why: &Arc<Why>, by: By, spans: Vec<Span>) -> Self {
        Self::new(why, Change::Hide(by, spans))
    }

    fn new(why: &Arc<Why>, change: Change) -> Self {
        let count = match &change {
            Change::Hide(_, spans) => spans.len(),
            _ => why.run.layers() * why.trace().primary().heads(),
        };
        Sweep { why: Arc::clone(why), change, effects: Mutex::new(vec![None; count]) }
    }

    /// The spans that it hides, if any.
    pub fn spans(&self) -> &[Span] {
        if let Change::Hide(_, spans) = &self.change { spans } else { &[] }
    }

    /// What it changes in each run: a head, or a kind of span.
    pub fn unit(&self) -> &'static str {
        self.by().map_or("head", By::name)
    }

    /// The kind of its spans, if it hides any.
    pub fn by(&self) -> Option<By> {
        if let Change::Hide(by, _) = self.change { Some(by) } else { None }
    }

    /// Whether it is little enough work to start unasked.
    pub fn is_quick(&self) -> bool {
        let layers = self.why.run.layers();
        // A run that changes a head starts at that head's layer.
        let each = if self.by().is_some() { layers } else { layers.div_ceil(2) };
        self.why.run.layer_work().saturating_mul((each * self.progress().1) as u64) <= QUICK
    }

    /// The score lost by hiding each token's span. It is NaN where that is not known.
    pub fn by_token(&self) -> Vec<f32> {
        let mut all = vec![f32::NAN; self.why.run.tokens()];
        for (span, lost) in self.spans().iter().zip(self.effects().concat()) {
            span.tokens.iter().for_each(|&token| all[token] = lost);
        }
        all
    }

    /// What it takes, as in `144 runs of 650 tokens`.
    pub fn cost(&self) -> String {
        format!(
            "{} of {}",
            counted(self.progress().1, "run"),
            counted(self.why.run.tokens(), "token")
        )
    }

    /// The score minus the changed score: a row for each layer, or one row of spans. What is not
    /// known yet is NaN.
    pub fn effects(&self) -> Scores {
        let row = |row: &[Option<f32>]| row.iter().map(|it| it.unwrap_or(f32::NAN)).collect();
        self.known().chunks(self.row_len()).map(row).collect()
    }

    /// How many effects are known, and of how many.
    pub fn progress(&self) -> (usize, usize) {
        let known = self.known();
        (known.iter().flatten().count(), known.len())
    }

    /// Whether every effect is known.
    pub fn is_done(&self) -> bool {
        !self.known().contains(&None)
    }

    /// Finds the effects that are not known yet, until `watch` breaks. The last layers come first,
    /// since they take the least time.
    pub fn run(&self, watch: Watch<'_>) -> Result<()> {
        let (run, row_len) = (&self.why.run, self.row_len());
        let donor = match &self.change {
            Change::Patch(request) => Some(run.engine.stream(request)?),
            _ => None,
        };
        let batches = row_len.div_ceil((BATCH / run.tokens()).max(1));
        let size = row_len.div_ceil(batches);
        let mut session = run.session(size)?;
        let rows = self.progress().1 / row_len;
        for layer in (0..rows).rev() {
            for first in (0..row_len).step_by(size) {
                let changed = first..row_len.min(first + size);
                let place = layer * row_len + first;
                if self.known()[place].is_some() {
                    continue;
                }
                match self.batch(&mut session, (layer, changed), donor.as_ref(), watch) {
                    Ok(found) => self.known()[place..][..found.len()].copy_from_slice(&found),
                    Err(error) if error.downcast_ref() == Some(&model::Error::Stopped) => {
                        return Ok(());
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }

    /// The effects of some heads of one layer, or of some spans.
    fn batch(
        &self,
        session: &mut Session<Vec<f32>>,
        (layer, changed): (usize, Range<usize>),
        donor: Option<&Recording>,
        watch: Watch<'_>,
    ) -> Result<Vec<Option<f32>>> {
        let (run, hides) = (&self.why.run, self.by().is_some());
        let (site, tokens) = (run.kind.layer(layer), run.tokens());
        let seen: Vec<_> = changed
            .clone()
            .map(|at| self.spans().get(at).map(|span| seen_without(span, tokens)))
            .collect();
        let masks = seen.iter().map(|seen| {
            let seen = seen.as_deref().map(|seen| Tensor::new(seen, Shape::new(1, tokens, tokens)));
            Ok(seen.transpose()?.map(Mask::Boolean))
        });
        let masks = masks.collect::<Result<Vec<_>>>()?;
        let donor = donor.map(|donor| donor.get(&(site, Stage::Joined)).context("no such layer"));
        let (done, total) = self.progress();
        let mut surgery = Surgery {
            site,
            heads: if hides { 0..0 } else { changed },
            head_dim: run.engine.config().head_dim,
            tokens,
            donor: donor.transpose()?.map(|joined| &joined.values[..]),
            should_stop: &mut || watch(done, total).is_break(),
        };
        run.resume(session, layer, &masks, &mut surgery)?;
        let effect =
            |variant| Ok(Some(self.why.score - run.score(session, variant, self.why.ids())?));
        (0..masks.len()).map(effect).collect()
    }

    fn row_len(&self) -> usize {
        match &self.change {
            Change::Hide(_, spans) => spans.len().max(1),
            _ => self.why.trace().primary().heads(),
        }
    }

    fn known(&self) -> MutexGuard<'_, Vec<Option<f32>>> {
        self.effects.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Which keys each query may see, when `hidden` is seen only from within.
fn seen_without(hidden: &Span, tokens: usize) -> Vec<bool> {
    let mut outside = vec![true; tokens];
    hidden.tokens.iter().for_each(|&token| outside[token] = false);
    let mut seen = outside.repeat(tokens);
    hidden.tokens.iter().for_each(|&query| seen[query * tokens..][..tokens].fill(true));
    seen
}

/// Replaces one head's output in each variant.
struct Surgery<'a> {
    site: Site,
    /// The head of each variant.
    heads: Range<usize>,
    head_dim: usize,
    tokens: usize,
    /// The outputs of all heads in another run. Without them, a head is zeroed.
    donor: Option<&'a [f32]>,
    should_stop: &'a mut dyn FnMut() -> bool,
}

impl Observer for Surgery<'_> {
    fn replace(&mut self, ActivationsMut { site, stage, width, values, .. }: ActivationsMut<'_>) {
        if (site, stage) != (self.site, Stage::Joined) {
            return;
        }
        for (variant, head) in values.chunks_mut(self.tokens * width).zip(self.heads.clone()) {
            for token in 0..self.tokens {
                let start = token * width + head * self.head_dim;
                let output = start..start + self.head_dim;
                match self.donor {
                    Some(donor) => variant[output.clone()].copy_from_slice(&donor[output]),
                    None => variant[output].fill(0.0),
                }
            }
        }
    }

    fn should_stop(&mut self) -> bool {
        (self.should_stop)()
    }
}
