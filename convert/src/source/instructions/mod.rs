//! Estimates the instructions of one run on each core, from Rust at opt-level 3.
//!
//! An operation's work is counted in a few units, whose prices come from profiles of
//! `benches/mcu/network`. That fails if an estimate is more than a fifth from its count.

mod floats;
mod integers;

use attnscope_model::internal::Outline;
use attnscope_model::internal::format::{Detail, NONE, Operation, View};
use attnscope_model::internal::settings::{Attend, Convolution, Linear, Map, Sliding};
use attnscope_model::program::Operator;

pub const CORES: [&str; 4] = ["Cortex-M0", "RV32IMC", "Cortex-M4F", "Cortex-M55"];

/// Instructions on each of [`CORES`].
type Price = [f64; CORES.len()];

/// How many there are of each unit of work, and its price.
type Bill = Vec<(f64, Price)>;

/// Checking the caller's slices, and passing over the operations that only an observer needs.
const RUN: Price = [2500.0, 2200.0, 2000.0, 2000.0];
const OPERATION: Price = [300.0, 260.0, 230.0, 230.0];
/// Of an operation that goes a row at a time.
const ROW: Price = [85.0, 85.0, 65.0, 60.0];
/// Finding the taps of a window that are not in the padding.
const WINDOW: Price = [170.0, 130.0, 115.0, 115.0];

pub fn estimate(network: Outline<'_>) -> [usize; CORES.len()] {
    let mut bill = vec![(1.0, RUN)];
    for operation in network.operations(Detail::Outputs) {
        let operator = Operator::ALL.iter().find(|it| it.code() == operation.head.operator);
        let (name, work) = (operator.map_or("", |it| it.name()), Work(operation));
        let own = match name.strip_prefix("INT_") {
            Some(name) => integers::bill(name, work),
            None => floats::bill(name, work),
        };
        bill.extend(own.into_iter().flatten().chain([(1.0, OPERATION)]));
    }
    std::array::from_fn(|core| {
        bill.iter().map(|(count, price)| count * price[core]).sum::<f64>() as usize
    })
}

/// An operation, as amounts of work.
#[derive(Clone, Copy)]
struct Work<'a>(Operation<'a>);

/// Some matrix products of one size, whose rows go four at a time as far as they can.
struct Products {
    count: f64,
    /// Of all of them: the rows that go in fours, and those that go alone.
    rows: [f64; 2],
    inputs: f64,
    outputs: f64,
}

impl Products {
    fn new(count: u32, rows: u32, inputs: f64, outputs: f64) -> Self {
        let (count, alone) = (f64::from(count), rows % 4);
        Self {
            count,
            rows: [rows - alone, alone].map(|rows| count * f64::from(rows)),
            inputs,
            outputs,
        }
    }

    fn all_rows(&self) -> f64 {
        self.rows[0] + self.rows[1]
    }

    /// How often the inner loops are started.
    fn blocks(&self) -> f64 {
        self.rows[0] / 4.0 + self.rows[1]
    }

    /// For the rows in fours, and for those alone.
    fn multiply_adds(&self) -> [f64; 2] {
        self.rows.map(|rows| rows * self.inputs * self.outputs)
    }
}

impl Work<'_> {
    fn rows(self) -> f64 {
        self.0.head.shape[..3].iter().copied().map(f64::from).product()
    }

    fn width(self) -> f64 {
        self.0.head.shape[3].into()
    }

    fn values(self) -> f64 {
        self.rows() * self.width()
    }

    /// A function of each value at one price, after any copy of its first input at another.
    fn map(self, price: Price, copy: Price) -> Option<Bill> {
        // Every such record starts with that input.
        let &View { place, strides: [.., stride], .. } = self.0.settings()?;
        let copy = match (place, stride) {
            (View::OUTPUT, _) => [0.0; _],
            (_, 1) => copy,
            _ => [13.0, 9.0, 8.0, 8.0],
        };
        Some(vec![(self.rows(), ROW), (self.values(), price), (self.values(), copy)])
    }

    fn function(self) -> Option<u32> {
        self.0.settings().map(|map: &Map| map.function)
    }

    fn linear(self) -> Option<Products> {
        let ([outer, inner, rows, _], linear) = (self.0.head.shape, self.0.settings::<Linear>()?);
        Some(Products::new(outer.saturating_mul(inner), rows, linear.inputs.into(), self.width()))
    }

    /// The taps of the windows at all places.
    fn taps(self) -> Option<f64> {
        let Sliding { size: [height, width], .. } = *self.0.settings()?;
        Some(self.rows() * f64::from(height) * f64::from(width))
    }

    /// A convolution's products, and what gathering their patches costs at this price for a copy.
    fn convolution(self, copy: Price) -> Option<(Products, Bill)> {
        let Convolution { sliding, groups, channels, .. } = *self.0.settings()?;
        let [batch, height, width, _] = self.0.head.shape;
        let (inputs, outputs) =
            (self.taps()? / self.rows() * f64::from(channels), self.width() / f64::from(groups));
        let all = Products::new(
            batch.saturating_mul(groups),
            height.saturating_mul(width),
            inputs,
            outputs,
        );
        let [.., step, stride] = sliding.input.strides;
        let is_one_run = channels == 1
            || step.saturating_mul(sliding.dilation[1]) == channels.saturating_mul(stride);
        let runs =
            f64::from(sliding.size[0]) * if is_one_run { 1.0 } else { sliding.size[1].into() };
        let gathering = vec![
            (all.all_rows(), WINDOW),
            (all.all_rows(), [170.0, 130.0, 120.0, 120.0]),
            (all.all_rows() * runs, [70.0, 60.0, 55.0, 45.0]),
            (all.all_rows() * inputs, if stride == 1 { copy } else { [13.0, 9.0, 8.0, 8.0] }),
        ];
        Some((Products { count: all.blocks(), ..all }, gathering))
    }

    /// An attention as one product for each head, whose inputs are a key's and a value's dimensions
    /// and whose outputs are the keys that a query sees on average. Also the scores that have a mask.
    fn attention(self) -> Option<(Products, f64)> {
        let (Attend { rules, mask, .. }, [batch, heads, queries, _]) =
            (self.0.settings()?, self.0.head.shape);
        let seen = |query: u32| {
            let position = i64::from(query) + i64::from(rules.offset);
            let end = (position + i64::from(rules.look_ahead) + 1).min(rules.keys.into());
            (end - (position - i64::from(rules.look_back)).max(0)).max(0) as f64
        };
        let keys = match [rules.look_back, rules.look_ahead] {
            // A stream's one query sees its whole ring.
            limits if queries == 1 || limits == [NONE; 2] => rules.keys.into(),
            // Four queries together see three keys more than each does.
            _ => ((0..queries).map(seen).sum::<f64>() / f64::from(queries) + 3.0)
                .min(rules.keys.into()),
        };
        let dims = f64::from(rules.key_dim) + self.width();
        let masked = if mask.place == View::ABSENT { 0.0 } else { self.rows() * keys };
        Some((Products::new(batch.saturating_mul(heads), queries, dims, keys), masked))
    }
}
