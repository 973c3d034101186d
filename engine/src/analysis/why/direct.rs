//! What each head adds straight to a decoder's score. It needs no further pass.

use anyhow::{Context, Result};
use attnscope_kernel::{Linear, Matrix, MatrixMut, dot};
use attnscope_model::internal::{
    Part, Slot, direct_direction, linear, output_projection, stream_direction,
};

use super::run::Run;
use crate::analysis::heads::Scores;
use crate::trace::{Stage, WhatIf};

/// The direct effects that are no head's. With the heads', they add up to the score.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rest {
    /// That of the scored token's own embedding, with its position's.
    pub embedding: f32,
    /// That of each layer's feed-forward network.
    pub feed_forward: Vec<f32>,
    /// What is left: the biases of the attentions' outputs, the final norm and the output matrix.
    pub biases: f32,
}

pub(super) struct Direct {
    pub effects: Scores,
    pub rest: Rest,
    /// For each layer, the vector whose dot product with what a head writes is its effect.
    directions: Vec<Vec<f32>>,
}

impl Direct {
    pub fn new(run: &Run, answer_and_foil: [u32; 2], score: f32) -> Result<Self> {
        let (model, last) = (run.model(), run.scored(run.layers() - 1, Stage::Hidden)?);
        let along = stream_direction(&model, answer_and_foil, last)?;
        let mut so_far = dot(run.scored(0, Stage::Input)?, &along)?;
        let rest = Rest { embedding: so_far, ..Rest::default() };
        let mut direct = Direct { effects: Vec::new(), rest, directions: Vec::new() };
        for layer in 0..run.layers() {
            let (site, joined) = (run.kind.layer(layer), run.scored(layer, Stage::Joined)?);
            direct.directions.push(direct_direction(&model, site, answer_and_foil, joined, last)?);
            let mut effects = Vec::new();
            for (head, output) in joined.chunks(model.config().head_dim).enumerate() {
                effects.extend(direct.effects_of(run, (layer, head), output)?);
            }
            direct.effects.push(effects);

            // Whatever a layer adds to the stream beside its attention is its network's.
            let projection = linear(&model, Slot::Block(site, Part::Output))?;
            let attention = direct.through(run, projection, layer, joined)?[0];
            let after = dot(run.scored(layer, Stage::Hidden)?, &along)?;
            direct.rest.feed_forward.push(after - so_far - attention);
            so_far = after;
        }
        let known: f32 = direct.effects.iter().flatten().chain(&direct.rest.feed_forward).sum();
        direct.rest.biases = score - known - direct.rest.embedding;
        Ok(direct)
    }

    /// One head's effect by the token that it came from. These add up to the whole.
    pub fn sources(&self, run: &Run, (layer, head): (usize, usize)) -> Result<Vec<f32>> {
        let attention = run.trace.primary();
        attention.check_head(layer, head)?;
        if run.request.ablate.contains(&run.kind.layer(layer).head(head)) {
            return Ok(vec![0.0; run.tokens()]);
        }
        let vectors = attention.head(layer, head).context("the trace has no values")?;
        let weights = vectors.stages(run.position, WhatIf::default())?.weights;
        let values: Vec<f32> =
            (0..weights.len()).flat_map(|key| vectors.value(key)).copied().collect();
        let effects = self.effects_of(run, (layer, head), &values)?;
        Ok(effects.iter().zip(weights).map(|(effect, weight)| effect * weight).collect())
    }

    /// The effect that the head would have with each of `outputs`.
    fn effects_of(
        &self,
        run: &Run,
        (layer, head): (usize, usize),
        outputs: &[f32],
    ) -> Result<Vec<f32>> {
        let projection = output_projection(&run.model(), run.kind.layer(layer).head(head))?;
        self.through(run, projection, layer, outputs)
    }

    /// The effect of each of `outputs`, once `projection` has written it in `layer`.
    fn through(
        &self,
        run: &Run,
        projection: Linear<'_>,
        layer: usize,
        outputs: &[f32],
    ) -> Result<Vec<f32>> {
        let (rows, width) = (outputs.len() / projection.inputs(), projection.outputs());
        let mut written = vec![0.0; rows * width];
        let outputs = Matrix::new(outputs, rows, projection.inputs())?;
        projection.apply_on(
            run.model().backend(),
            outputs,
            MatrixMut::new(&mut written, rows, width)?,
        )?;
        let effects = written.chunks(width).map(|vector| dot(vector, &self.directions[layer]));
        Ok(effects.collect::<Result<_, _>>()?)
    }
}
