//! Attention rollout (Abnar and Zuidema 2020): `R_l = ½(mean of heads + I) · R_(l−1)`.

use anyhow::Result;
use attnscope_kernel::{Linear, Matrix, MatrixMut, Orientation, Weights};

use super::map::Grid;

/// One layer's rollout, from its heads' square maps and the rollout of the layer before.
///
/// A cell is masked where no chain of layers leads. Missing weights spoil every row that mixes
/// them in, so those rows are missing too.
pub(super) fn step(
    heads: impl ExactSizeIterator<Item = Result<Grid>>,
    tokens: usize,
    before: Option<&Grid>,
) -> Result<Grid> {
    let share = 0.5 / heads.len() as f32;
    let mut mix = Grid::zeros(tokens, tokens);
    mix.masked.fill(true);
    for head in heads {
        let head = head?;
        mix.values.iter_mut().zip(&head.values).for_each(|(sum, weight)| *sum += share * weight);
        mix.masked.iter_mut().zip(&head.masked).for_each(|(all, one)| *all &= one);
        mix.missing.iter_mut().zip(&head.missing).for_each(|(any, one)| *any |= one);
    }
    for diagonal in (0..tokens * tokens).step_by(tokens + 1) {
        mix.values[diagonal] += 0.5;
        mix.masked[diagonal] = false;
    }
    if let Some(before) = before {
        chain(&mut mix, before)?;
    }
    for (row, missing) in mix.values.chunks_mut(tokens.max(1)).zip(&mix.missing) {
        if *missing {
            row.fill(0.0);
        }
    }
    Ok(mix)
}

/// `mix = mix · before`.
fn chain(mix: &mut Grid, before: &Grid) -> Result<()> {
    let tokens = mix.width;
    for lost in (0..tokens).filter(|&token| before.missing[token]) {
        for (row, missing) in mix.missing.iter_mut().enumerate() {
            *missing |= !mix.masked[row * tokens + lost];
        }
    }
    let mut product = vec![0.0; tokens * tokens];
    Linear::new(Weights::from_f32(&before.values), tokens, tokens, Orientation::InputMajor)?
        .apply(
            Matrix::new(&mix.values, tokens, tokens)?,
            MatrixMut::new(&mut product, tokens, tokens)?,
        )?;
    mix.masked.iter_mut().zip(&product).for_each(|(masked, &value)| *masked &= value == 0.0);
    mix.values = product;
    Ok(())
}
