//! Lends a state dict's tensors to the forward pass, in the parts that a candidate gives them.

use std::sync::OnceLock;

use anyhow::Result;
use attnscope_model::Observer;
use attnscope_model::internal::{BlockModules, Module, Modules};

use super::candidate::Candidate;
use super::roles::Role;
use super::state_dict::StateDict;
use crate::network::transpose;

/// A state dict, and what candidates need that is not in it.
pub(super) struct Weights<'a> {
    dict: &'a StateDict,
    blocks: Vec<BlockModules<'a>>,
    /// For each loose tensor that is tried as a stem, its values with the channels last.
    stems: Vec<OnceLock<Vec<f32>>>,
    /// For each power of two, that many rows.
    sinusoids: [OnceLock<Vec<f32>>; usize::BITS as usize],
    /// The gain of a norm without parameters.
    ones: Vec<f32>,
}

impl<'a> Weights<'a> {
    pub fn new(dict: &'a StateDict) -> Self {
        Weights {
            dict,
            blocks: dict.blocks(),
            stems: vec![OnceLock::new(); dict.loose.len()],
            sinusoids: [const { OnceLock::new() }; _],
            ones: vec![1.0; dict.width],
        }
    }

    pub fn modules(&self, candidate: &Candidate) -> Modules<'_> {
        let Candidate { design, casting, .. } = candidate;
        let values = |role| casting.index(role).map(|index| &self.dict.loose[index].values[..]);
        let module =
            |role, bias| Module { weight: values(role).unwrap_or(&self.ones), bias: values(bias) };
        let mut modules = Modules::default();
        modules.stem = module(Role::Stem, Role::StemBias);
        if let Some(index) = casting.index(Role::Stem) {
            let filters = modules.stem.weight.chunks(design.channels * design.kernel);
            let turned = filters.flat_map(|filter| transpose(filter, design.kernel));
            modules.stem.weight = self.stems[index].get_or_init(|| turned.collect());
        }
        modules.class_token = values(Role::ClassToken).unwrap_or_default();
        modules.positions = values(Role::Positions).unwrap_or_default();
        if candidate.sinusoids {
            let rows = design.tokens().next_power_of_two();
            let table = &self.sinusoids[rows.ilog2() as usize];
            modules.positions = table.get_or_init(|| sinusoids(rows, design.width));
        }
        modules.blocks = &self.blocks;
        modules.final_norm = module(Role::FinalNorm, Role::FinalNormBias);
        modules.head_norm = module(Role::HeadNorm, Role::HeadNormBias);
        modules.head_inner = module(Role::HeadInner, Role::HeadInnerBias);
        modules.output = module(Role::Output, Role::OutputBias);
        modules
    }

    /// A candidate's output for one window. `buffer` grows to what it needs.
    pub fn run(
        &self,
        candidate: &Candidate,
        window: &[f32],
        buffer: &mut Vec<f32>,
        observer: &mut dyn Observer,
    ) -> Result<Vec<f32>> {
        let (design, modules) = (&candidate.design, self.modules(candidate));
        let mut output = vec![0.0; design.output_len()];
        buffer.resize(design.words(), 0.0);
        modules.run(design, window, &mut output, buffer, observer)?;
        Ok(output)
    }

    /// A candidate's output, given the vectors that leave its blocks and any final norm.
    pub fn run_head(
        &self,
        candidate: &Candidate,
        vectors: &[f32],
        buffer: &mut Vec<f32>,
    ) -> Result<Vec<f32>> {
        let (design, modules) = (&candidate.design, self.modules(candidate));
        let mut output = vec![0.0; design.output_len()];
        buffer.resize(design.words(), 0.0);
        modules.run_head(design, vectors, &mut output, buffer)?;
        Ok(output)
    }
}

/// Sines in the even columns and cosines in the odd. The angles are f32, as in PyTorch's tutorial.
fn sinusoids(rows: usize, width: usize) -> Vec<f32> {
    let decay = (-10_000_f64.ln() / width as f64) as f32;
    let value = |at: usize| {
        let (row, col) = (at / width, at % width);
        let angle = row as f32 * ((col & !1) as f32 * decay).exp();
        if col % 2 == 0 { angle.sin() } else { angle.cos() }
    };
    (0..rows * width).map(value).collect()
}
