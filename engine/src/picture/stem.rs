//! Gives a picture's patches to the forward pass, in place of a text's embeddings.

use anyhow::{Context, Result};
use attnscope_kernel::{Matrix, MatrixMut};
use attnscope_model::internal::{Slot, parameter};
use attnscope_model::{Activations, ActivationsMut, Checkpoint, Model, Observer, Stage};

use super::photo::Photo;
use super::preparation::Preparation;
use super::resize::cubic;

/// Replaces the embedding and the position of each token after the class token, and shows every
/// stage to another observer.
pub struct Patches<'a> {
    embeddings: Vec<f32>,
    positions: Vec<f32>,
    observer: &'a mut dyn Observer,
}

impl<'a> Patches<'a> {
    pub fn new(
        (checkpoint, model): (&Checkpoint, &Model<'_>),
        preparation: &Preparation,
        photo: &Photo,
        observer: &'a mut dyn Observer,
    ) -> Result<Self> {
        let (side, projection) =
            checkpoint.patch_projection().context("the model reads no pictures")?;
        let (count, width) = (photo.rows * photo.columns, projection.outputs());
        let mut inputs = Vec::with_capacity(count * projection.inputs());
        for (patch, colour) in (0..3 * count).map(|index| (index / 3, index % 3)) {
            let (left, top) = (patch % photo.columns * side, patch / photo.columns * side);
            let pixels =
                (0..side * side).map(|at| photo.bitmap.at(left + at % side, top + at / side));
            inputs.extend(pixels.map(|pixel| preparation.level(pixel, colour)));
        }
        let mut embeddings = vec![0.0; count * width];
        let inputs = Matrix::new(&inputs, count, projection.inputs())?;
        projection.apply_on(
            model.backend(),
            inputs,
            MatrixMut::new(&mut embeddings, count, width)?,
        )?;

        let learned = parameter(model, Slot::Positions)?.weight;
        let mut table = vec![0.0; learned.len()];
        learned.read(&mut table)?;
        Ok(Self { embeddings, positions: stretched(&table[width..], width, photo), observer })
    }
}

/// A square `table` of positions, over the photo's grid: PyTorch's bicubic `interpolate`. Where the
/// two have one size, that changes nothing.
fn stretched(table: &[f32], width: usize, photo: &Photo) -> Vec<f32> {
    let side = (table.len() / width).isqrt();
    let taps = |place: usize, count: usize| {
        let centre = (place as f64 + 0.5) * side as f64 / count as f64 - 0.5;
        [-1.0, 0.0, 1.0, 2.0].map(|step| {
            let old = centre.floor() + step;
            ((old as usize).min(side - 1), cubic((old - centre).abs(), -0.75) as f32)
        })
    };
    let mut positions = vec![0.0; photo.rows * photo.columns * width];
    for (patch, position) in positions.chunks_mut(width).enumerate() {
        for (row, down) in taps(patch / photo.columns, photo.rows) {
            for (column, across) in taps(patch % photo.columns, photo.columns) {
                let old = &table[(row * side + column) * width..][..width];
                position.iter_mut().zip(old).for_each(|(sum, old)| *sum += down * across * old);
            }
        }
    }
    positions
}

impl Observer for Patches<'_> {
    fn replace(&mut self, ActivationsMut { stage, width, values, .. }: ActivationsMut<'_>) {
        match stage {
            Stage::Embedding => values[width..].copy_from_slice(&self.embeddings),
            Stage::Position => values[width..].copy_from_slice(&self.positions),
            _ => {}
        }
    }

    fn stage(&mut self, activations: Activations<'_>) {
        self.observer.stage(activations);
    }
}
