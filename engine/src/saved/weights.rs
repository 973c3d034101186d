//! Judges the values of saved weights: their mask, and whether their rows sum to 1.

use anyhow::{Result, bail};

use crate::tensors::Tensor;
use crate::trace::Rows;

/// How far from 1 a row's sum may be. Rounding to bf16 moves it by up to 0.004.
const TOLERANCE: f32 = 0.01;

/// Saved weights that are fit to be shown.
pub struct Weights {
    pub axes: [usize; 4],
    /// Whether no query gives any weight to a later key.
    pub is_causal: bool,
    values: Vec<f32>,
}

impl Weights {
    /// Weights that are not read yet, so that every row is missing.
    pub fn outline(axes: [usize; 4]) -> Self {
        // A decoder hides the most keys, so the outline is never larger than what follows.
        Self { axes, is_causal: axes[2] == axes[3], values: Vec::new() }
    }

    /// A row of NaN is missing. Any other value must be finite. `shape` is that of the file.
    pub fn new(axes: [usize; 4], shape: &[usize], values: Vec<f32>) -> Result<Self> {
        let [_, _, queries, keys] = axes;
        let is_whole = shape.iter().product::<usize>() == values.len();
        let tensor = Tensor::new(if is_whole { shape } else { &axes }, values);
        let mut is_causal = queries == keys && keys > 1;
        for (index, row) in present(&tensor.values, keys) {
            if let Some(key) = row.iter().position(|value| !value.is_finite()) {
                let (place, value) = (tensor.index(index * keys + key), row[key]);
                bail!("attention{place:?} is {value}; save the weights after the softmax");
            }
            is_causal = is_causal && row[index % queries + 1..].iter().all(|&value| value == 0.0);
        }
        Ok(Self { axes, is_causal, values: tensor.values })
    }

    /// Whether the layers are padded differently, as only the texts of a batch are. Padding is keys
    /// at either end that nothing attends to, where every other token gives itself some weight.
    pub fn is_padded_unevenly(&self) -> bool {
        let [_, heads, queries, keys] = self.axes;
        let tokens = |layer: &[f32]| {
            let is_used = |key: &usize| layer.chunks(keys).any(|row| row[*key] != 0.0);
            let used = (0..keys).find(is_used)?..(0..keys).rfind(is_used)? + 1;
            let sees_itself = |map: &[f32]| used.clone().all(|at| map[at * keys + at] > 0.0);
            (used.len() > 1 && layer.chunks(queries * keys).all(sees_itself)).then_some(used)
        };
        let layers = self.values.chunks(heads * queries * keys).map(tokens);
        let layers: Option<Vec<_>> = if queries == keys { layers.collect() } else { None };
        layers.is_some_and(|layers| layers.iter().any(|used| *used != layers[0]))
    }

    /// What a reader who expects a softmax in every row should know. `name` is the tensor's.
    pub fn notes(&self, name: &str) -> Vec<String> {
        let [_, heads, queries, keys] = self.axes;
        let all = self.values.len() / keys;
        let sums = present(&self.values, keys).map(|(index, row)| (index, row.iter().sum::<f32>()));
        let mut odd = sums.filter(|(_, sum)| (sum - 1.0).abs() > TOLERANCE);
        let mut notes = Vec::from_iter(odd.next().map(|(index, sum)| {
            let (map, query) = (index / queries, index % queries);
            format!(
                "{} of {all} rows of {name} do not sum to 1 (row {query} of head {}.{} sums to \
                 {sum:.2}), and are shown as saved",
                1 + odd.count(),
                map / heads,
                map % heads,
            )
        }));
        if self.values.iter().any(|&value| value < 0.0) {
            notes.push(format!(
                "{name} has negative values, so it may be scores before the softmax"
            ));
        }
        let missing = all - present(&self.values, keys).count();
        notes.extend(
            (missing > 0).then(|| format!("{missing} of {all} rows of {name} are missing")),
        );
        notes
    }

    pub fn into_rows(self) -> Rows {
        Rows::whole(self.axes, self.is_causal, self.values)
    }
}

/// The rows that are not missing, each with its number.
fn present(values: &[f32], keys: usize) -> impl Iterator<Item = (usize, &[f32])> {
    values.chunks(keys).enumerate().filter(|(_, row)| !row.iter().all(|value| value.is_nan()))
}
