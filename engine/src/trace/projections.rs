//! One layer's queries, keys and values, from which the kernel computes any row on demand.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use attnscope_convert::settings::check_fits_f16;
use attnscope_kernel::{
    self as kernel, Linear, Mask, Matrix, MatrixMut, Orientation, Shape, Stage, Storage, Weights,
};
use attnscope_model::Site;
use attnscope_model::internal::output_projection;

use super::integers::{self, Integers};
use super::map::Grid;
use super::operand::Operand;
use super::{Compute, Rules, Store};

/// Numbers that are added to the scaled scores.
#[derive(Clone, Debug)]
pub(crate) enum Addend {
    /// A tensor file's mask.
    Mask(Operand),
    /// A model's bias by distance, which stays when the mask is taken away.
    Bias(Operand),
}

/// Where a layer's output projection is.
#[derive(Clone, Debug)]
enum Owner {
    Model(Arc<crate::weights::Weights>),
    /// A network's `[outputs][inputs]` weights.
    Network(Arc<[f32]>),
}

/// What one layer gives the kernel.
#[derive(Clone, Debug)]
pub(crate) struct Projections {
    queries: Operand,
    keys: Operand,
    values: Operand,
    addend: Option<Addend>,
    rules: Rules,
    compute: Compute,
    /// What the operands are in int8, if they are kept so. The weights and the output then come
    /// from the integer kernel.
    integers: Option<Integers>,
    /// `[heads][queries][keys]`, where a pass in integers has computed them in its own way.
    given: Option<Arc<[f32]>>,
    /// The model whose output projection follows, and where in it.
    owner: Option<(Owner, Site)>,
    /// For each head, the size of what each key passes on.
    value_sizes: Vec<OnceLock<Vec<f32>>>,
}

impl Projections {
    pub fn new(
        [queries, mut keys, mut values]: [Operand; 3],
        addend: Option<Addend>,
        rules: Rules,
        compute: Compute,
    ) -> Result<Self> {
        if compute.store == Store::F16 {
            check_fits_f16("k", keys.values())?;
            check_fits_f16("v", values.values())?;
            (keys, values) = (keys.rounded()?, values.rounded()?);
        }
        let value_sizes = vec![OnceLock::new(); queries.shape.heads];
        let (integers, given, owner) = (None, None, None);
        Ok(Projections {
            queries,
            keys,
            values,
            addend,
            rules,
            compute,
            integers,
            given,
            owner,
            value_sizes,
        })
    }

    /// The same layer in int8, at `scales` or else at those that fit its values.
    pub fn in_integers(&self, scales: Option<[f32; 3]>) -> Result<Self> {
        let terms = self.addend.as_ref().map(|(Addend::Mask(terms) | Addend::Bias(terms))| terms);
        let integers = Integers::new(self.operands(), scales).with_mask(terms)?;
        integers.call(self.rules, true)?;
        let (floats, addend) = (self.over(integers.floats()), integers.terms().map(Addend::Mask));
        Ok(Projections { integers: Some(integers), addend, ..floats })
    }

    /// Whether its heads may hide different keys.
    pub fn masks_by_head(&self) -> bool {
        matches!(&self.addend, Some(Addend::Mask(terms)) if terms.shape.heads > 1)
    }

    fn operands(&self) -> [&Operand; 3] {
        [&self.queries, &self.keys, &self.values]
    }

    /// The same layer over other numbers, in floats.
    fn over(&self, [queries, keys, values]: [Operand; 3]) -> Self {
        Projections { queries, keys, values, integers: None, given: None, ..self.clone() }
    }

    /// The layer with its operands rounded as `what_if` asks, if that changes them.
    fn rounded(&self, what_if: WhatIf) -> Result<Option<Self>> {
        Ok(if what_if.int8 && self.integers.is_none() {
            // The integer kernel has no bias and no softcap. With those, only the rounding is shown.
            let in_floats = |_| self.over(Integers::new(self.operands(), None).floats());
            Some(self.in_integers(None).unwrap_or_else(in_floats))
        } else if what_if.f16 {
            Some(self.over([self.queries.clone(), self.keys.rounded()?, self.values.rounded()?]))
        } else {
            None
        })
    }

    pub fn owned_by(self, model: Arc<crate::weights::Weights>, site: Site) -> Self {
        Projections { owner: Some((Owner::Model(model), site)), ..self }
    }

    pub fn owned_by_network(self, projection: Option<Vec<f32>>, site: Site) -> Self {
        Projections {
            owner: projection.map(|weights| (Owner::Network(weights.into()), site)),
            ..self
        }
    }

    /// The same layer, whose weights are these and not the float kernel's.
    pub fn with_weights(self, weights: Option<Vec<f32>>) -> Self {
        Projections { given: weights.map(Arc::from), ..self }
    }

    fn given_row(&self, head: usize, query: usize) -> Option<&[f32]> {
        let Shape { rows, cols, .. } = self.shape();
        self.given.as_ref()?.chunks(cols).nth(head * rows + query)
    }

    /// `[heads, queries, keys]`.
    pub fn shape(&self) -> Shape {
        Shape { cols: self.keys.shape.rows, ..self.queries.shape }
    }

    pub fn head(&self, index: usize) -> Head<'_> {
        Head { layer: self, index, kv_index: index / (self.shape().heads / self.keys.shape.heads) }
    }

    /// `[heads, queries, value_dim]` from the fused path, with keys and values in the chosen store.
    pub fn output(&self) -> Result<(Shape, Vec<f32>)> {
        match self.integer_call(WhatIf::default())? {
            Some(mut call) => call.output(),
            None if self.compute.store == Store::F16 => {
                self.fused(&self.keys.narrowed()?, &self.values.narrowed()?)
            }
            None => self.fused(&self.keys, &self.values),
        }
    }

    fn integer_call(&self, what_if: WhatIf) -> Result<Option<integers::Call<'_>>> {
        let (rules, is_masked) = (self.rules_under(what_if), !what_if.no_mask);
        self.integers.as_ref().map(|integers| integers.call(rules, is_masked)).transpose()
    }

    fn rules_under(&self, what_if: WhatIf) -> Rules {
        let scale = if what_if.no_scale { Some(1.0) } else { self.rules.scale };
        let window = if what_if.no_mask { Rules::default() } else { self.rules };
        Rules { scale, softcap: self.rules.softcap, ..window }
    }

    fn fused<T: Storage>(
        &self,
        keys: &Operand<T>,
        values: &Operand<T>,
    ) -> Result<(Shape, Vec<f32>)> {
        let call = self.call(keys, values, WhatIf::default())?;
        let shape = call.output_shape();
        let mut output = vec![0.0; shape.elements()?];
        let mut scratch = vec![0.0; kernel::scratch_len(keys.shape.cols, shape.cols)];
        call.run(kernel::TensorMut::new(&mut output, shape)?, &mut scratch)?;
        Ok((shape, output))
    }

    fn call<'a, T: Storage>(
        &'a self,
        keys: &'a Operand<T>,
        values: &'a Operand<T>,
        what_if: WhatIf,
    ) -> Result<kernel::Attention<'a, T>> {
        let rules = self.rules_under(what_if);
        let call = kernel::Attention::new(self.queries.view()?, keys.view()?, values.view()?)?;
        let call = call.with_options(rules.options().backend(self.compute.backend()));
        Ok(match &self.addend {
            None => call,
            Some(Addend::Mask(_)) if what_if.no_mask => call,
            Some(Addend::Mask(terms) | Addend::Bias(terms)) => {
                call.with_mask(Mask::Additive(terms.view()?))?
            }
        })
    }
}

/// Changes to try on one head, leaving the rest of the model as it ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct WhatIf {
    /// Leave the dot products unscaled.
    pub no_scale: bool,
    /// Let the query see every key.
    pub no_mask: bool,
    /// Keep the keys and values in f16.
    pub f16: bool,
    /// Round the queries, keys and values to int8, and use the integer kernel.
    pub int8: bool,
}

/// One query's way through a head. All but `output` have one element a key.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stages {
    /// `q · k`.
    pub dots: Vec<f32>,
    /// After the scale and any softcap.
    pub scaled: Vec<f32>,
    /// After any position bias and the mask: a hidden key has −∞.
    pub masked: Vec<f32>,
    /// After the softmax.
    pub weights: Vec<f32>,
    /// The weighted sum of the values.
    pub output: Vec<f32>,
}

/// One head's queries, keys and values. A token that is not there has an empty vector.
#[derive(Clone, Copy, Debug)]
pub struct Head<'a> {
    layer: &'a Projections,
    index: usize,
    kv_index: usize,
}

/// A head whose numbers have been rounded.
#[derive(Debug)]
pub struct RoundedHead {
    layer: Projections,
    index: usize,
}

impl RoundedHead {
    /// Its queries, keys and values.
    pub fn head(&self) -> Head<'_> {
        self.layer.head(self.index)
    }
}

impl<'a> Head<'a> {
    /// The numbers that [`stages`](Self::stages) works with under `what_if`, unless they are these.
    pub fn rounded(&self, what_if: WhatIf) -> Result<Option<RoundedHead>> {
        Ok(self.layer.rounded(what_if)?.map(|layer| RoundedHead { layer, index: self.index }))
    }

    /// One token's query.
    pub fn query(&self, token: usize) -> &'a [f32] {
        self.layer.queries.row(self.index, token)
    }

    /// One token's key.
    pub fn key(&self, token: usize) -> &'a [f32] {
        self.layer.keys.row(self.kv_index, token)
    }

    /// One token's value.
    pub fn value(&self, token: usize) -> &'a [f32] {
        self.layer.values.row(self.kv_index, token)
    }

    /// What the dot products are multiplied by.
    pub fn scale(&self) -> f32 {
        self.layer.rules.scale.unwrap_or_else(|| (self.layer.keys.shape.cols as f32).sqrt().recip())
    }

    /// The bound that the scaled scores are squeezed into, if any.
    pub fn softcap(&self) -> Option<f32> {
        self.layer.rules.softcap
    }

    /// Every stage of one query, from the kernel's inspectable path.
    pub fn stages(&self, query: usize, what_if: WhatIf) -> Result<Stages> {
        let rounded = self.layer.rounded(what_if)?;
        let layer @ Projections { keys, values, .. } = rounded.as_ref().unwrap_or(self.layer);
        let mut weights = vec![0.0; keys.shape.rows];
        let mut stages = Stages { output: vec![0.0; values.shape.cols], ..Stages::default() };
        let call = layer.call(keys, values, what_if)?;
        call.inspect(self.index, query, &mut weights, |stage, row| match stage {
            Stage::Dots => stages.dots = row.to_vec(),
            Stage::Scaled => stages.scaled = row.to_vec(),
            Stage::Masked => stages.masked = row.to_vec(),
            _ => (),
        })?;
        if let Some(mut call) = layer.integer_call(what_if)? {
            call.weights(self.index, query, &mut weights)?;
        } else if let Some(given) = layer.given_row(self.index, query)
            && what_if == WhatIf::default()
        {
            weights.copy_from_slice(given);
        }
        for (key, weight) in weights.iter().enumerate() {
            for (sum, value) in stages.output.iter_mut().zip(values.row(self.kv_index, key)) {
                *sum += weight * value;
            }
        }
        Ok(Stages { weights, ..stages })
    }

    /// The weights of some queries.
    pub(crate) fn weights(&self, queries: Range<usize>) -> Result<Grid> {
        let Projections { keys, values, .. } = self.layer;
        let call = self.layer.call(keys, values, WhatIf::default())?;
        let mut in_integers = self.layer.integer_call(WhatIf::default())?;
        let mut grid = Grid::zeros(queries.len(), keys.shape.rows);
        let rows = grid.values.chunks_mut(grid.width).zip(grid.masked.chunks_mut(grid.width));
        for (query, (row, masked)) in queries.zip(rows) {
            call.inspect(self.index, query, row, |stage, scores| {
                if stage == Stage::Masked {
                    for (masked, &score) in masked.iter_mut().zip(scores) {
                        *masked = score == f32::NEG_INFINITY;
                    }
                }
            })?;
            if let Some(call) = &mut in_integers {
                call.weights(self.index, query, row)?;
            } else if let Some(given) = self.layer.given_row(self.index, query) {
                row.copy_from_slice(given);
            }
        }
        Ok(grid)
    }

    /// The weights of some queries, each times the size of what its key passes on.
    pub(super) fn contributions(&self, queries: Range<usize>) -> Result<Grid> {
        let known = &self.layer.value_sizes[self.index];
        let sizes = match known.get() {
            Some(sizes) => sizes,
            None => self.value_sizes().map(|sizes| known.get_or_init(|| sizes))?,
        };
        let mut grid = self.weights(queries)?;
        for row in grid.values.chunks_mut(grid.width) {
            row.iter_mut().zip(sizes).for_each(|(weight, size)| *weight *= size);
        }
        Ok(grid)
    }

    /// `‖v W_O‖` for each key, or `‖v‖` where there is no output projection.
    fn value_sizes(&self) -> Result<Vec<f32>> {
        let norm = |vector: &[f32]| kernel::dot(vector, vector).map(f32::sqrt);
        let rows = self.layer.values.shape.rows;
        let Some((owner, site)) = &self.layer.owner else {
            return Ok((0..rows).map(|key| norm(self.value(key))).collect::<Result<_, _>>()?);
        };
        let model;
        let projection = match owner {
            Owner::Model(weights) => {
                model = weights.model();
                output_projection(&model, site.head(self.index))?
            }
            Owner::Network(weights) => {
                let dim = self.layer.values.shape.cols;
                let inputs = self.layer.shape().heads * dim;
                let (outputs, weights) = (weights.len() / inputs, Weights::from_f32(weights));
                Linear::new(weights, inputs, outputs, Orientation::OutputMajor)?
                    .select_inputs(self.index * dim..(self.index + 1) * dim)?
            }
        };
        let width = projection.outputs();
        let mut passed_on = vec![0.0; rows * width];
        let values: Matrix<'_> = self.layer.values.view()?.head(self.kv_index);
        let output = MatrixMut::new(&mut passed_on, rows, width)?;
        projection.apply_on(self.layer.compute.backend(), values, output)?;
        Ok(passed_on.chunks(width).map(norm).collect::<Result<_, _>>()?)
    }
}
