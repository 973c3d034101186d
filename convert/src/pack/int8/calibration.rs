//! Watches a pass in floats, to learn how far the values of each stage reach.

use std::collections::BTreeMap;

use attnscope_kernel::{Backend, Linear, Matrix, MatrixMut};
use attnscope_model::internal::{self, Part, Slot, add, normalise_each, rows};
use attnscope_model::{Activations, Config, Error, Observer};

use super::extent::Extent;
use super::source::{Point, Source};

/// Every processor has this back end, and gets the same bits from it, and so the same image.
pub(super) const BACKEND: Backend = Backend::SCALAR;

pub(super) struct Calibration<'a> {
    source: &'a Source<'a>,
    pub stages: BTreeMap<Point, Extent>,
    /// How many texts it sees.
    pub samples: usize,
    sums: Vec<Sums<'a>>,
    /// The first failure, since an observer cannot return one.
    pub outcome: Result<(), Error>,
}

/// What a linear layer makes before any activation or gate, which is no stage of the pass.
struct Sums<'a> {
    slot: Slot,
    linear: Linear<'a>,
    peak: f64,
}

impl<'a> Calibration<'a> {
    pub fn new(source: &'a Source<'a>, samples: usize) -> Result<Self, Error> {
        use Slot::{Block, HeadDense, Unembedding};
        let slots = source.slots.iter().map(|&(slot, _)| slot).filter(|slot| {
            matches!(slot, HeadDense | Unembedding | Block(_, Part::Up | Part::Gate))
        });
        let sums = slots.map(|slot| {
            Ok(Sums { slot, linear: internal::linear(&source.model, slot)?, peak: 0.0 })
        });
        let sums = sums.collect::<Result<_, Error>>()?;
        Ok(Self { source, stages: BTreeMap::new(), samples, sums, outcome: Ok(()) })
    }

    /// The largest size of a stage's values, or 0 if the pass has no such stage.
    pub fn peak(&self, point: Point) -> f64 {
        self.stages.get(&point).map_or(0.0, Extent::peak)
    }

    /// The largest size of a linear layer's results, before any activation or gate.
    pub fn peak_of_sums(&self, slot: Slot) -> f64 {
        self.sums.iter().find(|sums| sums.slot == slot).map_or(0.0, |sums| sums.peak)
    }

    /// Applies a linear layer to `input`, and notes how far the results reach.
    fn apply(&mut self, slot: Slot, input: Matrix<'_>) -> Result<Vec<f32>, Error> {
        let Some(Sums { linear, peak, .. }) = self.sums.iter_mut().find(|sums| sums.slot == slot)
        else {
            return Ok(Vec::new());
        };
        let mut results = vec![0.0; input.rows() * linear.outputs()];
        let output = MatrixMut::new(&mut results, input.rows(), linear.outputs())?;
        linear.apply_on(BACKEND, input, output)?;
        *peak = results.iter().fold(*peak, |peak, &x| peak.max(x.abs().into()));
        Ok(results)
    }

    fn see(&mut self, point: Point, width: usize, values: &[f32]) -> Result<(), Error> {
        self.stages.entry(point).or_insert_with(|| Extent::new(width)).include(values);
        let slots = self.sums.iter().map(|sums| sums.slot);
        for slot in Vec::from_iter(slots.filter(|&slot| self.source.input_of(slot) == Some(point)))
        {
            let results = self.apply(slot, Matrix::new(values, values.len() / width, width)?)?;
            if slot == Slot::HeadDense {
                self.see_word_head(results)?;
            }
        }
        Ok(())
    }

    /// A text's pass reports no stage of its head, so they are made here from the head's first sums.
    fn see_word_head(&mut self, mut vectors: Vec<f32>) -> Result<(), Error> {
        let Config { width, head_activation, norm, epsilon, .. } = *self.source.config();
        let (gains, biases) = self.source.read(Slot::HeadNorm)?;
        head_activation.apply_on(BACKEND, &mut vectors);
        self.see(self.source.head_inner(), width, &vectors)?;
        normalise_each(BACKEND, &mut vectors, &gains, norm, epsilon);
        rows(&mut vectors, width).for_each(|row| add(row, biases.as_deref().unwrap_or_default()));
        self.see(self.source.head_norm(), width, &vectors)
    }
}

impl Observer for Calibration<'_> {
    fn stage(&mut self, Activations { site, stage, width, values, .. }: Activations<'_>) {
        self.outcome = self.outcome.and(self.see((site, stage), width, values));
    }
}
