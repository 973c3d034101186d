//! Finds the operations in which a program in integers parts most from the one in floats.

use anyhow::Result;
use attnscope_model::Observer;

use super::narrowing::Reference;
use crate::compile::MASKING;
use crate::loaded::LoadedNetwork;
use crate::measure::shown;

const MOST_SAMPLES: usize = 8;
const MOST_NAMED: usize = 3;

/// Each operation's results, one sample after another.
struct Results(Vec<Vec<f32>>);

impl Observer for Results {
    fn operation(&mut self, number: usize, _: usize, values: &[f32]) {
        self.0[number].extend(values.iter().map(|value| value.max(MASKING)));
    }
}

/// Names the operations whose results are furthest off beyond what their inputs already were.
pub fn culprits(
    floats: &Reference<'_>,
    integers: &LoadedNetwork,
    samples: &[usize],
) -> Result<String> {
    let (program, costs) = (floats.writer.program, &floats.image.costs);
    let [mut exact, mut found] = [(); 2].map(|()| Results(vec![Vec::new(); costs.len()]));
    for &at in samples.iter().take(MOST_SAMPLES) {
        floats.network.run(&floats.inputs[at], &mut exact)?;
        integers.run(&floats.inputs[at], &mut found)?;
    }
    let (mut errors, mut growths) = (vec![0.0; program.buffers.len()], Vec::new());
    for (number, (exact, found)) in exact.0.iter().zip(&found.0).enumerate() {
        let operation = &program.operations[costs[number].index];
        let before = operation.inputs.iter().map(|input| errors[input.buffer]).fold(0.0, f64::max);
        // As for outputs, an offset that every sample has must not hide an error.
        let (len, count) = (operation.size(), (exact.len() / operation.size()) as f64);
        let mean = |at: usize| {
            exact.iter().skip(at).step_by(len).map(|&x| f64::from(x)).sum::<f64>() / count
        };
        let means = Vec::from_iter((0..len).map(mean));
        let spread: f64 = exact
            .iter()
            .zip(means.iter().cycle())
            .map(|(&x, mean)| (f64::from(x) - mean).powi(2))
            .sum();
        let squares: f64 = exact.iter().zip(found).map(|(&a, &b)| f64::from(a - b).powi(2)).sum();
        let error =
            if found.is_empty() || spread == 0.0 { before } else { (squares / spread).sqrt() };
        errors[operation.output.buffer] = error.max(errors[operation.output.buffer]);
        growths.push((error - before, number, error));
    }
    growths.sort_by(|a, b| b.0.total_cmp(&a.0));
    let most = growths[0].0;
    let named = growths.iter().take(MOST_NAMED).filter(|&&(growth, ..)| growth >= most / 4.0);
    let name = |&(_, number, error): &(f64, usize, f64)| {
        format!(
            "{}, from the node {:?}, which is off by {}",
            floats.network.describe(number),
            costs[number].name,
            shown(error)
        )
    };
    Ok(Vec::from_iter(named.map(name)).join("; and in "))
}
