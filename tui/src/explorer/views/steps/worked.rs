//! Sums that are small enough to check on paper. Their numbers are invented.

use anyhow::Result;
use attnscope_engine::tensors::{Inputs, Tensor};
use attnscope_engine::trace::{Compute, Rules, Token, Trace};

use super::step::Step;

/// A worked sum.
pub struct Sum {
    /// Its name in the list of stops.
    pub title: &'static str,
    /// What to notice, in two lines.
    pub caption: &'static str,
    /// Builds it.
    pub trace: fn() -> Result<Trace>,
    /// The step that it opens on.
    step: Step,
}

impl Sum {
    /// The page of Steps that it opens on.
    pub fn page(&self) -> &'static str {
        self.step.names()[0]
    }
}

/// The worked sums, in the order of the tour.
pub const SUMS: [Sum; 4] = [
    Sum {
        title: "A weighted average",
        caption: "Attention is an average in which some things count more. On paper: weights\n\
                  1/2, 1/3 and 1/6 on the values 2, 5 and 8 give 1 + 1.67 + 1.33 = 4.",
        trace: || with_weights([1.0 / 2.0, 1.0 / 3.0, 1.0 / 6.0], [[2.0], [5.0], [8.0]]),
        step: Step::Sum,
    },
    Sum {
        title: "A mix of vectors",
        caption: "Vectors mix in the same way. Weights 0.1, 0.7, 0.2 on [1, 0], [0, 1], [1, 1]\n\
                  give [0.3, 0.9]. But where do the weights come from?",
        trace: || with_weights([0.1, 0.7, 0.2], CORNERS),
        step: Step::Sum,
    },
    Sum {
        title: "The dot product",
        caption: "From how well a query q (what is sought) fits each key k (a label). Multiply\n\
                  them number by number and add up: that dot product, q·k, is 3, 1 and 2.",
        trace: three_keys,
        step: Step::Dot,
    },
    Sum {
        title: "From scores to weights",
        caption: "Each q·k is divided by √4, for its 4 numbers, and is then called a score.\n\
                  Raise e to each score and divide by the total: 0.506, 0.186 and 0.307.",
        trace: three_keys,
        step: Step::Softmax,
    },
];

fn three_keys() -> Result<Trace> {
    let keys = [[1.0, 1.0, 0.0, 1.0], [0.0, 1.0, 1.0, 0.0], [1.0, 0.0, 1.0, 1.0]];
    invent([1.0, 1.0, 0.0, 1.0], keys, CORNERS)
}

const CORNERS: [[f32; 2]; 3] = [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]];

/// Softmax undoes a logarithm, so these keys make the kernel arrive at `weights`.
fn with_weights<const V: usize>(weights: [f32; 3], values: [[f32; V]; 3]) -> Result<Trace> {
    invent([1.0], weights.map(|weight| [weight.ln()]), values)
}

fn invent<const D: usize, const V: usize>(
    query: [f32; D],
    keys: [[f32; D]; 3],
    values: [[f32; V]; 3],
) -> Result<Trace> {
    let q = Tensor::new([1, D], query.to_vec());
    let k = Tensor::new([3, D], keys.concat());
    let v = Tensor::new([3, V], values.concat());
    Inputs::new(q, k, v, None)?.into_trace(
        "invented numbers",
        Rules::default(),
        Compute::default(),
        Token::labelled(["query"]),
        Token::labelled(["A", "B", "C"]),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use attnscope_engine::trace::{Stages, WhatIf};

    fn stages(index: usize) -> Stages {
        let trace = (SUMS[index].trace)().unwrap();
        trace.primary().head(0, 0).unwrap().stages(0, WhatIf::default()).unwrap()
    }

    #[track_caller]
    fn assert_close(got: &[f32], expected: &[f32], tolerance: f32) {
        let close = got.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
        assert!(close && got.len() == expected.len(), "{got:?} is not {expected:?}");
    }

    #[test]
    fn scores_3_1_2_at_d_4() {
        let stages = stages(3);
        assert_eq!(stages.dots, [3.0, 1.0, 2.0]);
        assert_eq!(stages.scaled, [1.5, 0.5, 1.0]);
        assert_close(&stages.weights, &[0.51, 0.19, 0.31], 0.005);
    }

    #[test]
    fn a_mix_of_three_vectors() {
        assert_close(&stages(1).weights, &[0.1, 0.7, 0.2], 1e-6);
        assert_close(&stages(1).output, &[0.3, 0.9], 1e-6);
    }

    #[test]
    fn a_weighted_average_of_2_5_8() {
        assert_close(&stages(0).weights, &[1.0 / 2.0, 1.0 / 3.0, 1.0 / 6.0], 1e-6);
        assert_close(&stages(0).output, &[4.0], 1e-5);
    }
}
