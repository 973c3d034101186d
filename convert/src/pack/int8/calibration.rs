//! Watches a pass in floats, to learn how far the values of each stage reach.

use std::collections::BTreeMap;

use attnscope_kernel::{Matrix, MatrixMut};
use attnscope_model::internal::{self, Part, Slot, add, normalise_each};
use attnscope_model::{Activations, Config, Error, Observer, Site, Stage, Store};

use super::scales::Seen;
use super::source::{Source, input_of, last_layer};
use crate::pack::trial::{Text, ask};
use crate::quantise::Range;

/// A stage has room for this many times the largest value that calibration saw.
const HEADROOM: f64 = 8.0;

/// Some have a few values, as on a separator, that are far larger than the rest and much the same in
/// every text. Their room shrinks as far as this, to leave the others some bits.
const LEAST_HEADROOM: f64 = 2.0;

/// It does so where it would be over this many times the stage's mean size.
const MOST_SPAN: f64 = 512.0;

/// A word that is less likely than this at some position learns nothing from it.
const UNLIKELY: f32 = 1e-3;

/// What the mean of all positions counts for in a word's own mean, as a probability.
const PRIOR: f64 = 0.01;

pub(super) struct Calibration<'a> {
    source: &'a Source<'a>,
    stages: BTreeMap<(Site, Stage), Extent>,
    /// Whether the present text is of the kind that the model will meet.
    is_typical: bool,
    /// Its final vectors.
    outputs: Vec<f32>,
    /// The vectors that the head reads where it is asked: the final ones, and those after its norm.
    head: [Extent; 2],
    /// For each word, the sum of its probabilities, and that of the output matrix's inputs times them.
    words: BTreeMap<usize, (f64, Vec<f64>)>,
}

/// How far the vectors of one stage reached.
#[derive(Default)]
struct Extent {
    /// The largest size of a value in any text.
    peak: f32,
    /// These are of the typical texts alone. There is a range and a sum for each channel.
    ranges: Vec<Range>,
    sums: Vec<f64>,
    sizes: f64,
    vectors: usize,
}

impl Extent {
    fn include(&mut self, vectors: &[f32], width: usize, is_typical: bool) {
        self.peak = vectors
            .iter()
            .map(|x| x.abs())
            .chain([self.peak])
            .max_by(f32::total_cmp)
            .unwrap_or(0.0);
        self.ranges.resize(width, Range::EMPTY);
        self.sums.resize(width, 0.0);
        for vector in vectors.chunks(width).filter(|_| is_typical) {
            for ((range, sum), &x) in self.ranges.iter_mut().zip(&mut self.sums).zip(vector) {
                *range = range.joined(Range { least: x, most: x });
                *sum += f64::from(x);
                self.sizes += f64::from(x.abs());
            }
            self.vectors += 1;
        }
    }

    fn means(&self) -> Vec<f64> {
        self.sums.iter().map(|sum| sum / self.vectors.max(1) as f64).collect()
    }

    fn room(&self) -> f64 {
        let (peak, size) =
            (f64::from(self.peak), self.sizes / (self.vectors * self.sums.len()) as f64);
        (MOST_SPAN * size).min(HEADROOM * peak).max(LEAST_HEADROOM * peak)
    }
}

impl<'a> Calibration<'a> {
    pub fn new(source: &'a Source<'a>) -> Self {
        let (stages, outputs, head, words) = Default::default();
        Self { source, stages, is_typical: true, outputs, head, words }
    }

    /// Runs one text. One that is not typical widens the room of each stage, and nothing else.
    pub fn include(&mut self, text: &Text, is_typical: bool) -> Result<(), Error> {
        let (model, width) = (self.source.model, self.source.config().width);
        (self.is_typical, self.outputs) = (is_typical, Vec::new());
        let mut likely = Vec::new();
        ask((&model, Store::F32), text, self, &mut |logits| {
            let mut all = if model.predicts() { logits.to_vec() } else { Vec::new() };
            model.backend().softmax(&mut all);
            likely
                .push(Vec::from_iter(all.into_iter().enumerate().filter(|&(_, p)| p >= UNLIKELY)));
        })?;
        if self.stages.values().any(|extent| !extent.peak.is_finite()) {
            return Err(Error::NotFinite);
        }
        for (&at, likely) in text.asked.iter().zip(likely) {
            let mut vector = self.outputs[at * width..][..width].to_vec();
            self.head[0].include(&vector, width, true);
            if self.source.has(Slot::HeadNorm) {
                vector = self.through_head(&vector)?;
                self.head[1].include(&vector, width, true);
            }
            for (word, p) in likely {
                let (total, sums) =
                    self.words.entry(word).or_insert_with(|| (0.0, vec![0.0; width]));
                *total += f64::from(p);
                sums.iter_mut().zip(&vector).for_each(|(sum, x)| *sum += f64::from(p * x));
            }
        }
        Ok(())
    }

    /// What an encoder's output matrix reads. The pass reports no stage of its head.
    fn through_head(&self, vector: &[f32]) -> Result<Vec<f32>, Error> {
        let (model, mut made) = (&self.source.model, vec![0.0; vector.len()]);
        let (Config { head_activation, norm, epsilon, .. }, backend) =
            (*model.config(), model.backend());
        let (input, output) = (Matrix::from_row(vector), MatrixMut::from_row(&mut made));
        internal::linear(model, Slot::HeadDense)?.apply_on(backend, input, output)?;
        head_activation.apply_on(backend, &mut made);
        let (gains, biases) = self.source.read(Slot::HeadNorm)?;
        normalise_each(backend, &mut made, &gains, norm, epsilon);
        add(&mut made, &biases.unwrap_or_default());
        Ok(made)
    }

    /// What rounding a slot needs to know.
    pub fn of(&self, slot: Slot) -> Seen {
        let at = |site, stage| self.stages.get(&(site, stage));
        let room = |site, stage| at(site, stage).map_or(0.0, Extent::room);
        let ranges = |site, stage| at(site, stage).map(|it| it.ranges.clone()).unwrap_or_default();
        let input = match input_of(self.source.config(), slot) {
            Some(Slot::HeadNorm) => Some(&self.head[1]),
            _ if slot.is_head() => Some(&self.head[0]),
            Some(Slot::EmbeddingNorm) => {
                at(last_layer(self.source.config()).kind.layer(0), Stage::Input)
            }
            Some(Slot::Block(site, Part::Value)) => at(site, Stage::Joined),
            Some(Slot::Block(site, Part::Up)) => at(site, Stage::Inner),
            Some(Slot::Block(site, Part::AttentionNorm)) => at(site, Stage::AttentionNorm),
            Some(Slot::Block(site, Part::FeedForwardNorm)) => at(site, Stage::FeedForwardNorm),
            _ => None,
        };
        let seen = Seen { means: input.map(Extent::means).unwrap_or_default(), ..Seen::default() };
        if slot == Slot::Unembedding {
            // A word's logit matters only where the word is likely, so that is where it must be right.
            let own = |(&word, (total, sums)): (&usize, &(f64, Vec<f64>))| {
                let mean = |(sum, usual): (&f64, &f64)| (sum + PRIOR * usual) / (total + PRIOR);
                (word, sums.iter().zip(&seen.means).map(mean).collect())
            };
            return Seen { own_means: self.words.iter().map(own).collect(), ..seen };
        }
        let Slot::Block(site, part) = slot else { return seen };
        match part {
            Part::Key => Seen { ranges: ranges(site, Stage::Key), ..seen },
            Part::Value => Seen { ranges: ranges(site, Stage::Value), ..seen },
            Part::Up => Seen { room: room(site, Stage::Inner), ..seen },
            Part::Output => Seen {
                room: room(site, Stage::Projected).max(room(site, Stage::AttentionResidual)),
                ..seen
            },
            Part::Down => Seen {
                room: room(site, Stage::FeedForward).max(room(site, Stage::FeedForwardResidual)),
                ..seen
            },
            _ => seen,
        }
    }
}

impl Observer for Calibration<'_> {
    fn stage(&mut self, Activations { site, stage, width, values, .. }: Activations<'_>) {
        self.stages.entry((site, stage)).or_default().include(values, width, self.is_typical);
        if stage == Stage::Output {
            self.outputs.extend(values);
        }
    }
}
