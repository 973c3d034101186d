//! Refuses an attention in int8 that is too far from the same one in floats.

use anyhow::{Result, bail};
use attnscope_convert::measure::shown;

use crate::trace::{Operand, Projections};

/// One weight may move by this many times the largest error, as one column of a network may.
const ONE_WEIGHT: f64 = 4.0;

/// Values whose spread is under this share of their size count as steady.
const LEAST_SPREAD: f64 = 1e-5;

/// `operands` are the queries, keys and values of `floats`.
pub(super) fn check(
    floats: &Projections,
    integers: &Projections,
    operands: &[Operand; 3],
    max_error: f64,
) -> Result<()> {
    let (shape, mut weights, mut worst) = (floats.shape(), Squares::default(), (0.0, [0; 3]));
    for head in 0..shape.heads {
        for query in 0..shape.rows {
            let [exact, found] =
                [floats, integers].map(|it| it.head(head).weights(query..query + 1));
            for (key, (&exact, found)) in exact?.values.iter().zip(found?.values).enumerate() {
                weights.add(found, exact);
                if (found - exact).abs() > worst.0 {
                    worst = ((found - exact).abs(), [head, query, key]);
                }
            }
        }
    }
    let mut output = Squares::default();
    integers
        .output()?
        .1
        .iter()
        .zip(floats.output()?.1)
        .for_each(|(&found, exact)| output.add(found, exact));
    // An offset that all the values share is in the output too, and must not hide an error.
    let spread = spread(&operands[2]);
    let size = if spread > LEAST_SPREAD * output.size() {
        output.size().min(spread)
    } else {
        output.size()
    };

    let (output, weights) = (output.share_of(size), weights.share_of(weights.size()));
    let (moved, [head, query, key]) = worst;
    if output.max(weights).max(f64::from(moved) / ONE_WEIGHT) <= max_error {
        return Ok(());
    }
    let (name, operand) = ["q", "k", "v"]
        .into_iter()
        .zip(operands)
        .max_by(|a, b| crest(a.1).total_cmp(&crest(b.1)))
        .expect("there are three");
    bail!(
        "in int8 the output is off by {} and the weights by {}, and the limit is {}. The weight of head \
         {head}, query {query} and key {key} moves by {moved:.2}. Each tensor has one scale, and the \
         largest value of {name} is {:.0} times its mean size. Use --store f16, or allow more with --max-error",
        shown(output),
        shown(weights),
        shown(max_error),
        crest(operand),
    )
}

#[derive(Default)]
struct Squares {
    errors: f64,
    sizes: f64,
    count: f64,
}

impl Squares {
    fn add(&mut self, found: f32, exact: f32) {
        self.errors += (f64::from(found) - f64::from(exact)).powi(2);
        self.sizes += f64::from(exact).powi(2);
        self.count += 1.0;
    }

    fn size(&self) -> f64 {
        (self.sizes / self.count).sqrt()
    }

    fn share_of(&self, size: f64) -> f64 {
        if self.errors == 0.0 { 0.0 } else { (self.errors / self.count).sqrt() / size }
    }
}

/// The RMS of `[heads][rows][columns]` values about the mean of each head's column.
fn spread(operand: &Operand) -> f64 {
    let (shape, mut squares) = (operand.shape, 0.0);
    for head in operand.values().chunks((shape.rows * shape.cols).max(1)) {
        for column in 0..shape.cols {
            let values = || head[column..].iter().step_by(shape.cols).map(|&x| f64::from(x));
            let mean = values().sum::<f64>() / shape.rows as f64;
            squares += values().map(|x| (x - mean).powi(2)).sum::<f64>();
        }
    }
    (squares / operand.values().len() as f64).sqrt()
}

/// How many times its mean size the largest value is.
fn crest(operand: &Operand) -> f64 {
    let sizes = || operand.values().iter().map(|x| f64::from(x.abs()));
    sizes().fold(0.0, f64::max) * operand.values().len() as f64
        / sizes().sum::<f64>().max(f64::MIN_POSITIVE)
}
