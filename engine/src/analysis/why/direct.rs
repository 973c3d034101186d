//! What each head adds straight to a decoder's score. It needs no further pass.

use anyhow::{Context, Result};
use attnscope_kernel::{Matrix, MatrixMut, dot};
use attnscope_model::internal::{direct_direction, output_projection};

use super::run::Run;
use crate::analysis::heads::Scores;
use crate::trace::{Stage, WhatIf};

pub(super) struct Direct {
    pub effects: Scores,
    /// For each layer, the vector whose dot product with what a head writes is its effect.
    directions: Vec<Vec<f32>>,
}

impl Direct {
    pub fn new(run: &Run, answer_and_foil: [u32; 2]) -> Result<Self> {
        let (model, last) = (run.model(), run.scored(run.layers() - 1, Stage::Hidden)?);
        let mut direct = Direct { effects: Vec::new(), directions: Vec::new() };
        for layer in 0..run.layers() {
            let (site, joined) = (run.kind.layer(layer), run.scored(layer, Stage::Joined)?);
            direct.directions.push(direct_direction(&model, site, answer_and_foil, joined, last)?);
            let mut effects = Vec::new();
            for (head, output) in joined.chunks(model.config().head_dim).enumerate() {
                effects.extend(direct.effects_of(run, (layer, head), output)?);
            }
            direct.effects.push(effects);
        }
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
        let model = run.model();
        let projection = output_projection(&model, run.kind.layer(layer).head(head))?;
        let (rows, width) = (outputs.len() / projection.inputs(), projection.outputs());
        let mut written = vec![0.0; rows * width];
        let outputs = Matrix::new(outputs, rows, projection.inputs())?;
        projection.apply_on(
            model.backend(),
            outputs,
            MatrixMut::new(&mut written, rows, width)?,
        )?;
        let effects = written.chunks(width).map(|vector| dot(vector, &self.directions[layer]));
        Ok(effects.collect::<Result<_, _>>()?)
    }
}
