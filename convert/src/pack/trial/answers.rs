//! What a model answers to some texts, and how far another model's answers are from those.

use attnscope_kernel::Backend;
use attnscope_model::internal::Slot;
use attnscope_model::{Activations, Config, Error, Model, Observer, Plan, Session, Stage, Store};

use super::texts::Text;
use crate::graph::Tensor;
use crate::measure::distance;

/// How many of the likeliest words have their logits compared.
const CANDIDATES: usize = 8;

/// No board holds layers with more weights than this.
const LARGE: usize = 16 << 20;

/// Every processor gets the same bits from the scalar back end, and so packs the same image. For a
/// model that is too large for any board, that would take minutes.
pub fn backend_for(config: &Config) -> Backend {
    let layers = Slot::all(config).filter(|slot| matches!(slot, Slot::Block(..)));
    let weights = layers.filter_map(|slot| slot.shape(config)).map(|it| it.rows * it.cols);
    if weights.sum::<usize>() > LARGE { Backend::best() } else { Backend::SCALAR }
}

/// Runs a text, and gives `each` the answer at every position that it asks about: the logits, or
/// without a head the final vector. In integers, a stage that was out of range is the last to fail it.
pub fn ask(
    (model, store): (&Model<'_>, Store),
    text: &Text,
    observer: &mut dyn Observer,
    each: &mut dyn FnMut(&[f32]),
) -> Result<(), Error> {
    let plan = Plan::new(model.config(), text.ids.len(), store)?;
    let mut session = Session::new(plan, vec![0.0; plan.words()])?;
    let mut last = Last { observer, vectors: (!model.predicts()).then(Vec::new) };
    let outcome = match model.config().decoder_layers {
        0 => session.encode(model, &text.ids, &[], &mut last),
        _ => session.decode(model, &text.ids, &mut last),
    };
    if !matches!(outcome, Err(Error::StageOutOfRange { .. })) {
        outcome?;
    }
    let width = model.config().width;
    for &at in &text.asked {
        match &last.vectors {
            Some(vectors) => each(&vectors[at * width..][..width]),
            None => each(session.logits(model, at)?),
        }
    }
    outcome
}

/// Passes the stages on, and keeps the final vectors if they are wanted.
struct Last<'a> {
    observer: &'a mut dyn Observer,
    vectors: Option<Vec<f32>>,
}

impl Observer for Last<'_> {
    fn wants_stages(&self) -> bool {
        self.vectors.is_some() || self.observer.wants_stages()
    }

    fn stage(&mut self, seen: Activations<'_>) {
        if let Some(vectors) = self.vectors.as_mut().filter(|_| seen.stage == Stage::Output) {
            vectors.extend(seen.values);
        }
        self.observer.stage(seen);
    }
}

/// The places of an answer that are compared, with their values. Those of a prediction are its
/// likeliest words, in order.
type Answer = Vec<(usize, f32)>;

/// The answers of a model in floats.
pub struct Answers {
    texts: Vec<(Text, Vec<Answer>)>,
    predicts: bool,
}

/// How far some answers are from the true ones.
#[derive(Clone, Debug, Default)]
pub struct Difference {
    pub answers: usize,
    /// How many predictions have another likeliest word. A model without a head makes none.
    pub changed: Option<usize>,
    /// How far the logits of the likeliest words move against each other, as an RMS, or else how far
    /// the final vectors move, as a share of their spread. It tells much from a few answers.
    pub noise: f64,
    /// The texts on which a stage was out of range, by their places, and what the pass said.
    pub out_of_range: Vec<(usize, Error)>,
}

impl Difference {
    /// What `--max-error` limits.
    pub fn error(&self) -> f64 {
        self.changed.map_or(self.noise, |changed| changed as f64 / self.answers as f64)
    }
}

impl Answers {
    pub fn new(model: &Model<'_>, texts: Vec<Text>) -> Result<Self, Error> {
        let (predicts, mut all) = (model.predicts(), Vec::new());
        for text in texts {
            let (mut answers, mut is_finite) = (Vec::new(), true);
            ask((model, Store::F32), &text, &mut (), &mut |values| {
                is_finite &= values.iter().all(|value| value.is_finite());
                let vector = || values.iter().copied().enumerate().collect();
                answers.push(if predicts { likeliest(values, CANDIDATES) } else { vector() });
            })?;
            all.push(is_finite.then_some((text, answers)).ok_or(Error::NotFinite)?);
        }
        Ok(Self { texts: all, predicts })
    }

    pub fn texts(&self) -> impl ExactSizeIterator<Item = &Text> {
        self.texts.iter().map(|(text, _)| text)
    }

    /// The likeliest word of each prediction.
    pub fn words(&self) -> impl Iterator<Item = usize> {
        self.texts.iter().flat_map(|(_, answers)| answers).map(|answer| answer[0].0)
    }

    /// Takes a text out. Those after it move up.
    pub fn remove(&mut self, at: usize) -> Text {
        self.texts.remove(at).0
    }

    pub fn compare(&self, model: &Model<'_>, store: Store) -> Result<Difference, Error> {
        let (mut changed, mut out_of_range) = (0, Vec::new());
        let (mut found, mut wanted) = (Vec::new(), Vec::<Vec<f32>>::new());
        for (at, (text, answers)) in self.texts.iter().enumerate() {
            let mut answers = answers.iter();
            let outcome = ask((model, store), text, &mut (), &mut |values| {
                let answer = answers.next().expect("both models are asked the same");
                changed += usize::from(likeliest(values, 1)[0].0 != answer[0].0);
                found.push(Vec::from_iter(answer.iter().map(|&(place, _)| values[place])));
                wanted.push(answer.iter().map(|&(_, value)| value).collect());
            });
            match outcome {
                Err(error @ Error::StageOutOfRange { .. }) => out_of_range.push((at, error)),
                outcome => outcome?,
            }
        }
        let (answers, changed) = (found.len(), self.predicts.then_some(changed));
        let noise = match answers {
            0 => 0.0,
            _ if self.predicts => noise_among(&found, &wanted),
            _ => {
                let tensor = |vector: Vec<f32>| Tensor::floats(&[vector.len()], vector);
                let [found, wanted] =
                    [found, wanted].map(|all| Vec::from_iter(all.into_iter().map(tensor)));
                distance(&Vec::from_iter(&found), &Vec::from_iter(&wanted)).whole
            }
        };
        Ok(Difference { answers, changed, noise, out_of_range })
    }
}

/// The largest `count` of `logits` with their places, in order. Of equals, the lower id comes first.
pub fn likeliest(logits: &[f32], count: usize) -> Vec<(usize, f32)> {
    let mut kept = Vec::<(usize, f32)>::new();
    for (at, &logit) in logits.iter().enumerate() {
        if kept.get(count - 1).is_none_or(|&(_, least)| logit > least) {
            kept.insert(kept.partition_point(|&(_, other)| other >= logit), (at, logit));
            kept.truncate(count);
        }
    }
    kept
}

/// What moves all the logits of an answer alike changes nothing, and is left out.
fn noise_among(found: &[Vec<f32>], wanted: &[Vec<f32>]) -> f64 {
    let variance = |(found, wanted): (&Vec<f32>, &Vec<f32>)| {
        let moves = || found.iter().zip(wanted).map(|(a, b)| f64::from(a - b));
        let mean = moves().sum::<f64>() / found.len() as f64;
        moves().map(|x| (x - mean).powi(2)).sum::<f64>() / found.len() as f64
    };
    (found.iter().zip(wanted).map(variance).sum::<f64>() / found.len() as f64).sqrt()
}
