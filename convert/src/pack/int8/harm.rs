//! Finds the operations that suffer most in integers.

use std::collections::BTreeMap;

use attnscope_kernel::Weights;
use attnscope_model::internal::{self, Parameter, Parameters, Part, Slot, model_of};
use attnscope_model::{Activations, Error, Model, Observer, Site, Stage, Store};

use super::scales::Seen;
use super::slots::{may_widen, plain};
use super::source::{Source, describe};
use crate::graph::Tensor;
use crate::measure::{distance, shown};
use crate::pack::trial::{Answers, ask};
use crate::quantise::weights::Rounded;

const MOST_NAMED: usize = 3;

/// A model in floats, with other numbers in one slot.
struct Changed<'a> {
    model: Model<'a>,
    slot: Slot,
    weights: Vec<f32>,
    biases: Vec<f32>,
}

impl Parameters for Changed<'_> {
    fn get(&self, slot: Slot) -> Result<Parameter<'_>, Error> {
        if slot != self.slot {
            return internal::parameter(&self.model, slot);
        }
        let bias = (!slot.is_table()).then(|| Weights::from_f32(&self.biases));
        Ok(Parameter { weight: Weights::from_f32(&self.weights), bias, transposed: None })
    }
}

/// The slots with 8-bit weights, and the noise that rounding each one alone puts in the `answers`.
/// The worst is last.
pub(super) fn of_each_layer(
    source: &Source<'_>,
    seen: &dyn Fn(Slot) -> Seen,
    answers: &Answers,
) -> Result<Vec<(Slot, f64)>, Error> {
    let mut harms = Vec::new();
    for &(slot, shape) in source.slots.iter().filter(|&&(slot, _)| may_widen(slot)) {
        let ((mut weights, biases), seen) = (source.read(slot)?, seen(slot));
        let mut biases = biases.unwrap_or_else(|| vec![0.0; shape.rows]);
        for (at, (row, bias)) in weights.chunks_mut(shape.cols).zip(&mut biases).enumerate() {
            let inputs = seen.inputs(at, row.len(), plain(0));
            let exact = Vec::from_iter(row.iter().copied().map(f64::from));
            let rest = Rounded::default().add(&exact, 0.0, &inputs, plain(0), false);
            row.iter_mut().zip(&rest).for_each(|(weight, &rest)| *weight -= rest as f32);
            *bias += rest.iter().zip(&inputs).map(|(rest, it)| rest * it.mean).sum::<f64>() as f32;
        }
        let changed = Changed { model: source.model, slot, weights, biases };
        let model = model_of(source.config(), &changed).with_backend(source.model.backend());
        harms.push((slot, answers.compare(&model, Store::F32)?.noise));
    }
    harms.sort_by(|a, b| a.1.total_cmp(&b.1));
    Ok(harms)
}

/// The vectors of each stage, and the order in which the stages first came. The answers come last.
#[derive(Default)]
struct Stages {
    order: Vec<Option<(Site, Stage)>>,
    vectors: BTreeMap<Option<(Site, Stage)>, Vec<Tensor>>,
}

impl Stages {
    fn of(model: (&Model<'_>, Store), answers: &Answers) -> Result<Self, Error> {
        let mut stages = Self::default();
        for text in answers.texts() {
            let mut rows = Vec::new();
            match ask(model, text, &mut stages, &mut |row| rows.push(row.to_vec())) {
                Ok(()) | Err(Error::StageOutOfRange { .. }) => {}
                Err(error) => return Err(error),
            }
            rows.iter().for_each(|row| stages.add(None, row));
        }
        Ok(stages)
    }

    fn add(&mut self, point: Option<(Site, Stage)>, vector: &[f32]) {
        let all = self.vectors.entry(point).or_default();
        self.order.extend(all.is_empty().then_some(point));
        all.push(Tensor::floats(&[vector.len()], vector.into()));
    }
}

impl Observer for Stages {
    fn stage(&mut self, Activations { site, stage, width, values, .. }: Activations<'_>) {
        if operation(site, stage).is_some() {
            values.chunks(width).for_each(|vector| self.add(Some((site, stage)), vector));
        }
    }
}

/// Names the operations whose results are furthest off beyond what the stage before them was.
pub(super) fn culprits(
    floats: &Model<'_>,
    integers: &Model<'_>,
    answers: &Answers,
) -> Result<String, Error> {
    let exact = Stages::of((floats, Store::F32), answers)?;
    let found = Stages::of((integers, Store::Int8), answers)?;
    let (mut growths, mut before) = (Vec::new(), 0.0);
    for point in &exact.order {
        let [found, exact] = [&found, &exact].map(|it| Vec::from_iter(&it.vectors[point]));
        let error = distance(&found, &exact).whole;
        let name = point.and_then(|(site, stage)| operation(site, stage));
        growths.push((error - before, error, name.unwrap_or_else(|| "the head".into())));
        // The queries, keys and values all come from the same stage.
        if !matches!(point, Some((_, Stage::Query | Stage::Key | Stage::Value))) {
            before = error;
        }
    }
    growths.sort_by(|a, b| b.0.total_cmp(&a.0));
    let named = growths.iter().take(MOST_NAMED).filter(|it| it.0 >= growths[0].0 / 4.0);
    let name = |(_, error, name): &(f64, f64, String)| {
        format!("{name}, which is off by {}", shown(*error))
    };
    Ok(Vec::from_iter(named.map(name)).join("; and in "))
}

/// The operation that makes a stage, unless the stage only repeats another or is part of one.
fn operation(site: Site, stage: Stage) -> Option<String> {
    let part = match stage {
        Stage::Input => return Some(describe(Slot::Tokens)),
        Stage::Joined => return Some(format!("the attention of layer {}", site.layer)),
        Stage::AttentionResidual | Stage::FeedForwardResidual => {
            return Some(format!("a residual sum of layer {}", site.layer));
        }
        Stage::AttentionNorm => Part::AttentionNorm,
        Stage::Query => Part::Query,
        Stage::Key => Part::Key,
        Stage::Value => Part::Value,
        Stage::Projected => Part::Output,
        Stage::FeedForwardNorm => Part::FeedForwardNorm,
        Stage::Inner => Part::Up,
        Stage::FeedForward => Part::Down,
        _ => return None,
    };
    Some(describe(Slot::Block(site, part)))
}
