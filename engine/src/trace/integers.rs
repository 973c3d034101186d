//! One layer's queries, keys and values as 8-bit integers, and their way through the integer kernel.

use anyhow::{Context, Result, bail, ensure};
use attnscope_convert::settings::Rules;
use attnscope_kernel::int8::{self, Multiplier, WEIGHT_ONE};
use attnscope_kernel::{Shape, TensorMut};

use super::operand::Operand;

/// The integers of `q`, `k` and `v`, each with one symmetric scale.
#[derive(Clone, Debug)]
pub(super) struct Integers {
    operands: [Operand<i8>; 3],
    scales: [f32; 3],
    mask: Option<Operand<bool>>,
}

impl Integers {
    /// Rounds to `scales`, or else to those at which each tensor's largest value is ±127.
    pub fn new(operands: [&Operand; 3], scales: Option<[f32; 3]>) -> Self {
        let scales = scales.unwrap_or_else(|| operands.map(fitting_scale));
        let operands = [0, 1, 2].map(|at| operands[at].map(|x| (x / scales[at]).round() as i8));
        Integers { operands, scales, mask: None }
    }

    /// The numbers that the integers stand for.
    pub fn floats(&self) -> [Operand; 3] {
        [0, 1, 2].map(|at| self.operands[at].map(|x| f32::from(x) * self.scales[at]))
    }

    /// Takes the terms that are added to the scores, if each either hides its key or does nothing.
    pub fn with_mask(self, terms: Option<&Operand>) -> Result<Self> {
        // Hugging Face's models hide a key with the least float of their type.
        let hides = |term: f32| term <= -65504.0;
        let mut all = terms.into_iter().flat_map(Operand::values);
        if let Some(term) = all.find(|&&term| term != 0.0 && !hides(term)) {
            bail!(
                "the mask holds {term}, and in int8 a mask can only hide keys; save it as bool \
                 (true = attend)"
            );
        }
        Ok(Integers { mask: terms.map(|terms| terms.map(|term| !hides(term))), ..self })
    }

    /// The mask, as terms for the scores.
    pub fn terms(&self) -> Option<Operand> {
        Some(self.mask.as_ref()?.map(|attends| if attends { 0.0 } else { f32::NEG_INFINITY }))
    }

    /// The kernel's call, unless the rules or the sizes are more than it takes.
    pub fn call(&self, rules: Rules, is_masked: bool) -> Result<Call<'_>> {
        let ([q, k, v], [q_scale, k_scale, v_scale]) = (&self.operands, self.scales);
        ensure!(
            rules.softcap.is_none(),
            "int8 attention has no softcap; leave it out, or use floats"
        );
        let scale = rules.scale.unwrap_or((q.shape.cols as f32).sqrt().recip());
        let factor = f64::from(q_scale) * f64::from(k_scale) * f64::from(scale);
        let scores = Multiplier::new((factor as f32).min(f32::MAX))
            .with_context(|| format!("the scale is {scale}, and in int8 it cannot be negative"))?;
        let options = int8::Options::new(scores).window_of(rules.options());
        let mut attention = int8::Attention::new(q.view()?, k.view()?, v.view()?, options)
            .context("cannot attend in int8")?;
        if let Some(mask) = self.mask.as_ref().filter(|_| is_masked) {
            attention = attention.with_mask(mask.view()?)?;
        }
        let scratch = vec![0; int8::scratch_len(k.shape.cols, v.shape.cols)];
        Ok(Call { attention, scratch, output_scale: f64::from(v_scale) / 256.0 })
    }
}

fn fitting_scale(operand: &Operand) -> f32 {
    let largest = operand.values().iter().fold(0.0, |most: f32, x| most.max(x.abs()));
    // Rounded down, so that 127 times it is finite.
    (largest / 127.0).next_down().max(f32::MIN_POSITIVE)
}

/// An integer attention whose results are given as floats.
pub(super) struct Call<'a> {
    attention: int8::Attention<'a>,
    scratch: Vec<i32>,
    output_scale: f64,
}

impl Call<'_> {
    /// `[heads, queries, value_dim]` from the fused path's 16-bit output.
    pub fn output(&mut self) -> Result<(Shape, Vec<f32>)> {
        let shape = self.attention.output_shape();
        let mut output = vec![0_i16; shape.elements()?];
        self.attention.run(TensorMut::new(&mut output, shape)?, &mut self.scratch)?;
        Ok((shape, output.iter().map(|&x| (f64::from(x) * self.output_scale) as f32).collect()))
    }

    /// Fills `row` with one query's weights.
    pub fn weights(&mut self, head: usize, query: usize, row: &mut [f32]) -> Result<()> {
        let mut integers = vec![0; row.len()];
        self.attention.weights(head, query, &mut integers, &mut self.scratch)?;
        row.iter_mut().zip(integers).for_each(|(to, x)| *to = x as f32 / WEIGHT_ONE as f32);
        Ok(())
    }
}
