//! The prices of the operators in floats. The first two cores have no FPU, and call a library.

use attnscope_model::internal::Function;
use attnscope_model::internal::settings::Reduce;

use super::{Bill, Price, Products, ROW, WINDOW, Work};

const FREE: Price = [0.0; _];
const COPY: Price = [4.0, 4.0, 3.0, 0.8];
/// One sum, product or comparison in a loop of its own.
const STEP: Price = [120.0, 66.0, 5.5, 5.5];
/// For rows that go in fours, and for one that goes alone.
const MULTIPLY_ADD: [Price; 2] = [[237.0, 128.0, 2.25, 0.62], [237.0, 128.0, 2.6, 0.75]];
const EXP: Price = [1400.0, 750.0, 26.0, 6.0];
/// A function from `libm`.
const FUNCTION: Price = [1400.0, 750.0, 90.0, 90.0];

/// What the operator with this name does.
pub fn bill(name: &str, work: Work<'_>) -> Option<Bill> {
    let (rows, values) = (work.rows(), work.values());
    let and = |price: Price, more: &[(f64, Price)]| Some([&work.map(price, COPY)?, more].concat());
    match name.trim_end_matches("_F16") {
        "COPY" => work.map(FREE, COPY),
        "INPUT" | "OUTPUT" | "HISTORY" | "POSITION" | "GATHER" => {
            Some(vec![(values, COPY), (rows, ROW)])
        }
        "RING" => Some(vec![(work.width(), COPY)]),
        "SELECT" | "ARITHMETIC" => work.map(STEP, COPY),
        "ACTIVATION" if work.function()? == Function::Relu as u32 => {
            work.map([40.0, 30.0, 7.0, 7.0], COPY)
        }
        "ACTIVATION" if work.function()? == Function::Gelu as u32 => {
            and(EXP, &[(values, [2700.0, 1450.0, 40.0, 38.0])])
        }
        "ACTIVATION" => and(EXP, &[(4.0 * values, STEP)]),
        "FUNCTION" | "WAVE" | "POWER" | "LOG_SOFTMAX" => work.map(FUNCTION, COPY),
        "SOFTMAX" => and(EXP, &[(3.0 * values, STEP)]),
        "NORM" => and([950.0, 520.0, 20.0, 20.0], &[(rows, [3000.0, 2000.0, 300.0, 300.0])]),
        "REDUCE" => Some(vec![
            (3.0 * rows, ROW),
            (2.0 * rows * f64::from(work.0.settings::<Reduce>()?.len), STEP),
        ]),
        "LINEAR" => Some(layers(&work.linear()?, name.ends_with("_F16"))),
        "CONVOLUTION" => {
            let (products, gathering) = work.convolution(COPY)?;
            Some([gathering, layers(&products, name.ends_with("_F16"))].concat())
        }
        "DEPTHWISE" | "POOL" => {
            let steps = if name == "POOL" { 1.5 } else { 2.0 } * work.taps()? * work.width();
            Some(vec![
                (rows, WINDOW),
                (rows + work.taps()? / 2.0, ROW),
                (steps, STEP),
                (values, COPY),
            ])
        }
        "ATTENTION" | "RING_ATTENTION" => {
            let (heads, masked) = work.attention()?;
            let (scores, terms) = (heads.all_rows() * heads.outputs, heads.multiply_adds());
            Some(vec![
                (heads.count, [900.0; _]),
                (heads.all_rows(), [1500.0, 1000.0, 350.0, 300.0]),
                (terms[0], MULTIPLY_ADD[0]),
                (terms[1], MULTIPLY_ADD[1]),
                (scores, EXP),
                (scores + masked + values, STEP),
            ])
        }
        _ => None,
    }
}

fn layers(products: &Products, has_halves: bool) -> Bill {
    let terms = products.multiply_adds();
    let widened = f64::from(has_halves) * products.blocks() * products.inputs * products.outputs;
    vec![
        (products.count, [400.0; _]),
        (products.blocks(), [150.0; _]),
        (products.all_rows() * products.outputs, [8.0, 8.0, 8.0, 3.0]),
        (terms[0], MULTIPLY_ADD[0]),
        (terms[1], MULTIPLY_ADD[1]),
        (widened, [25.0, 20.0, 0.6, 0.15]),
    ]
}
