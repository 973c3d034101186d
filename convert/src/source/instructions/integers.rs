//! The prices of the operators in integers.

use attnscope_model::internal::settings::{Attend, Convolution, Linear, Reduce};

use super::{Bill, Price, Products, ROW, WINDOW, Work};

const FREE: Price = [0.0; _];
const COPY: Price = [3.5, 4.0, 2.5, 0.4];
/// Looking a result over for saturation.
const CHECK: Price = [2.3, 2.4, 1.8, 0.4];
const SUM: Price = [19.0, 13.0, 8.0, 2.0];
/// For rows that go in fours, and for one that goes alone.
const MULTIPLY_ADD: [Price; 2] = [[2.82, 2.56, 0.85, 0.28], [3.6, 3.15, 1.3, 0.3]];

/// What the operator with this name does, without its prefix.
pub fn bill(name: &str, work: Work<'_>) -> Option<Bill> {
    let (rows, values) = (work.rows(), work.values());
    let mut bill = match name {
        "COPY" => return work.map(FREE, COPY),
        "SELECT" => return work.map([22.0, 15.0, 13.0, 13.0], COPY),
        "HISTORY" => return Some(vec![(values, COPY), (rows, ROW)]),
        "POSITION" => Vec::new(),
        "INPUT" => vec![(values, [37.0, 30.0, 23.0, 23.0])],
        "GUARD" => return Some(vec![(rows, ROW), (values, [20.0, 16.0, 14.0, 14.0])]),
        "OUTPUT" => vec![(values, [110.0, 80.0, 55.0, 55.0])],
        "LOOKUP" => work.map([28.0, 32.0, 21.0, 2.7], COPY)?,
        "CLAMP" => work.map([10.0, 8.0, 5.5, 0.7], COPY)?,
        "SUM" => work.map(SUM, COPY)?,
        "MULTIPLY" => work.map([15.0, 11.0, 8.0, 1.8], COPY)?,
        "RESCALE" => work.map([45.0, 33.0, 28.0, 28.0], COPY)?,
        "ARITHMETIC" => work.map([80.0, 60.0, 55.0, 55.0], COPY)?,
        "SOFTMAX" | "LOG_SOFTMAX" => work.map([220.0, 170.0, 120.0, 120.0], COPY)?,
        "NORM" => {
            let each = work.map([27.0, 26.0, 16.0, 3.3], COPY)?;
            return Some([each, vec![(rows, [750.0, 200.0, 170.0, 165.0])]].concat());
        }
        "GATHER" | "EMBEDDING" => vec![(rows, [200.0; _]), (values, [35.0, 22.0, 16.0, 16.0])],
        "REDUCE" => {
            let len = f64::from(work.0.settings::<Reduce>()?.len);
            vec![(rows, [400.0, 200.0, 150.0, 150.0]), (rows * len, [18.0, 14.0, 11.0, 11.0])]
        }
        "PRODUCT" => {
            let terms = work.linear()?.multiply_adds().iter().sum();
            vec![(values, [200.0, 150.0, 130.0, 130.0]), (terms, [35.0, 24.0, 18.0, 18.0])]
        }
        "LINEAR" | "FRAME_LINEAR" => {
            layers(&work.linear()?, work.0.settings::<Linear>()?.finish.has_remainder)
        }
        "CONVOLUTION" => {
            let (products, gathering) = work.convolution(COPY)?;
            let has_remainder = work.0.settings::<Convolution>()?.finish.has_remainder;
            [gathering, layers(&products, has_remainder)].concat()
        }
        "DEPTHWISE" => {
            let passes = 1.0 + f64::from(work.0.settings::<Convolution>()?.finish.has_remainder);
            vec![
                (rows, WINDOW),
                (passes * rows, [400.0, 250.0, 230.0, 230.0]),
                (passes * work.taps()? * work.width(), [10.5, 5.0, 4.0, 2.0]),
                (passes * values, [48.0, 28.0, 27.0, 6.5]),
                ((passes - 1.0) * values, SUM),
            ]
        }
        "POOL" => vec![
            (rows, WINDOW),
            (rows, ROW),
            (work.taps()?, [40.0, 30.0, 30.0, 30.0]),
            (work.taps()? * work.width(), [11.0, 9.0, 8.0, 8.0]),
            (values, [30.0, 22.0, 18.0, 18.0]),
        ],
        // Each step narrows one frame, and one column of every frame.
        "RING" => return Some(vec![(work.width() + 2.0 * rows, [45.0, 32.0, 28.0, 28.0])]),
        "ATTENTION" | "RING_ATTENTION" => return attention(work, name == "ATTENTION"),
        _ => return None,
    };
    bill.push((values, CHECK));
    Some(bill)
}

fn layers(products: &Products, has_remainder: u32) -> Bill {
    let Products { count, rows: [in_fours, alone], inputs, outputs } = *products;
    let (terms, results) = (products.multiply_adds(), products.all_rows() * outputs);
    // The kernel takes 64 outputs at a time, and sums of 512 inputs in 64 bits.
    let (parts, long) = ((outputs / 64.0).ceil(), if inputs < 512.0 { 0.0 } else { results });
    let once = [
        (count, [420.0, 350.0, 330.0, 300.0]),
        (count * outputs, [6.0, 5.0, 3.0, 0.8]),
        (products.blocks() * parts, [190.0, 200.0, 170.0, 170.0]),
        (products.all_rows() * parts * inputs, [7.0, 4.7, 3.0, 0.0]),
        (in_fours * outputs, [25.0, 26.0, 12.0, 3.9]),
        (alone * outputs, [38.0, 28.0, 20.0, 6.0]),
        (terms[0], MULTIPLY_ADD[0]),
        (terms[1], MULTIPLY_ADD[1]),
        (long, [90.0, 65.0, 55.0, 65.0]),
    ];
    let remainder = [(results, SUM), (results, CHECK), (products.all_rows(), ROW)];
    if has_remainder == 0 { once.into() } else { [&once[..], &once, &remainder].concat() }
}

fn attention(work: Work<'_>, narrows: bool) -> Option<Bill> {
    let ((heads, masked), rules) = (work.attention()?, &work.0.settings::<Attend>()?.rules);
    let (queries, terms) = (heads.all_rows(), heads.multiply_adds());
    let columns = f64::from(narrows)
        * f64::from(work.0.head.shape[0])
        * f64::from(rules.kv_heads)
        * heads.inputs;
    Some(vec![
        (if narrows { heads.count } else { 1.0 }, [1500.0, 1200.0, 1300.0, 1200.0]),
        (heads.blocks(), [600.0, 550.0, 500.0, 450.0]),
        (queries, [330.0, 130.0, 130.0, 90.0]),
        (queries * heads.outputs, [29.0, 29.0, 18.0, 5.0]),
        (masked, [24.0, 17.0, 16.0, 16.0]),
        (terms[0], [2.85, 2.65, 0.95, 0.38]),
        (terms[1], [3.7, 3.3, 1.6, 0.6]),
        // Scaling, packing, rounding and widening.
        (queries * heads.inputs, [30.0, 23.0, 16.0, 5.5]),
        (heads.count * heads.inputs, [40.0, 35.0, 28.0, 22.0]),
        (columns, [230.0, 90.0, 60.0, 52.0]),
        (columns * f64::from(rules.keys), [17.0, 14.0, 10.0, 3.6]),
    ])
}
