//! How far a network's outputs are from the true ones.

use crate::graph::{Kind, Tensor};

/// Outputs whose spread is under this share of their size are measured against their size.
const LEAST_SPREAD: f64 = 1e-5;

/// Two `f32`s that differ by this share of their size, a few units of the last place, count as equal.
const ROUNDING: f64 = 5e-7;

/// A column may be this many times further off than a whole output.
pub const COLUMN_ALLOWANCE: f64 = 4.0;

/// The error of one output over some samples.
///
/// It is the RMS of the differences, as a share of the RMS of the true values about each one's mean.
/// For whole numbers it is the share that differ.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Distance {
    pub whole: f64,
    /// The place on the last axis whose own error is the largest, and that error. Columns may have
    /// different units, so that one can be wrong while the whole is not.
    pub worst_column: (usize, f64),
}

impl Distance {
    /// What is held to `--max-error`: the whole error, or a part of the worst column's.
    pub fn severity(&self) -> f64 {
        self.whole.max(self.worst_column.1 / COLUMN_ALLOWANCE)
    }
}

#[derive(Clone, Copy, Default)]
struct Squares {
    errors: f64,
    spread: f64,
    size: f64,
}

impl Squares {
    fn add(self, other: &Self) -> Self {
        Self {
            errors: self.errors + other.errors,
            spread: self.spread + other.spread,
            size: self.size + other.size,
        }
    }

    fn share(&self) -> f64 {
        let measure =
            if self.spread > LEAST_SPREAD.powi(2) * self.size { self.spread } else { self.size };
        match (self.errors / measure).sqrt() {
            _ if self.errors == 0.0 => 0.0,
            share if share.is_nan() => f64::INFINITY,
            share => share,
        }
    }
}

/// Compares each sample's `found` with its `wanted`. There is at least one.
pub fn distance(found: &[&Tensor], wanted: &[&Tensor]) -> Distance {
    distance_among(found, wanted, wanted)
}

/// Like [`distance`], where `all` says better than those few how much the true values vary.
pub fn distance_among(found: &[&Tensor], wanted: &[&Tensor], all: &[&Tensor]) -> Distance {
    Spread::of(all).distance(found, wanted)
}

/// How much the true values of one output vary. It serves for any number of comparisons.
pub struct Spread {
    /// With no errors yet.
    columns: Vec<Squares>,
    /// Probabilities share one unit, and that of a class which never wins has next to no spread.
    is_distribution: bool,
}

impl Spread {
    /// There is at least one sample.
    pub fn of(all: &[&Tensor]) -> Self {
        let size = all[0].size();
        let width = all[0].shape.iter().rev().copied().find(|&size| size > 1).unwrap_or(1);
        let all = Vec::from_iter(all.iter().map(|tensor| tensor.to_floats()));
        let mut columns = vec![Squares::default(); width];
        for at in 0..size {
            // A logit that is masked with −∞ says nothing of how much the others vary.
            let values = Vec::from_iter(
                all.iter().map(|sample| f64::from(sample[at])).filter(|value| value.is_finite()),
            );
            let mean = |term: &dyn Fn(f64) -> f64| {
                values.iter().map(|&value| term(value)).sum::<f64>() / values.len().max(1) as f64
            };
            let centre = mean(&|value| value);
            columns[at % width].spread += mean(&|value| (value - centre).powi(2));
            columns[at % width].size += mean(&|value| value * value);
        }
        let is_distribution = |row: &[f32]| {
            row.iter().all(|&p| p >= 0.0) && (row.iter().sum::<f32>() - 1.0).abs() < 1e-3
        };
        let is_distribution = all.iter().all(|sample| sample.chunks(width).all(is_distribution));
        Self { columns, is_distribution }
    }

    /// Compares each sample's `found` with its `wanted`. There is at least one.
    pub fn distance(&self, found: &[&Tensor], wanted: &[&Tensor]) -> Distance {
        let (size, kind) = (wanted[0].size(), found[0].kind());
        let [found, wanted] = [found, wanted]
            .map(|samples| Vec::from_iter(samples.iter().map(|tensor| tensor.to_floats())));
        let pairs = |at: usize| {
            found
                .iter()
                .zip(&wanted)
                .map(move |(found, wanted)| (f64::from(found[at]), f64::from(wanted[at])))
        };
        if kind != Kind::Float {
            let share = (0..size).flat_map(pairs).filter(|(found, wanted)| found != wanted).count()
                as f64
                / (size * found.len()) as f64;
            return Distance { whole: share, worst_column: (0, share) };
        }

        let (mut columns, width) = (self.columns.clone(), self.columns.len());
        let differs = |&(found, wanted): &(f64, f64)| {
            found != wanted
                && !(found - wanted).abs().le(&(ROUNDING * wanted.abs().min(f32::MAX.into())))
        };
        for at in 0..size {
            let squares = pairs(at).filter(differs).map(|(found, wanted)| (found - wanted).powi(2));
            columns[at % width].errors += squares.sum::<f64>() / found.len() as f64;
        }
        let whole = columns.iter().fold(Squares::default(), Squares::add).share();
        if self.is_distribution {
            return Distance { whole, worst_column: (0, whole) };
        }
        let worst_column =
            columns.iter().map(Squares::share).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
        Distance { whole, worst_column: worst_column.unwrap_or_default() }
    }
}

/// A share as a percentage, or as a power of ten if it is tiny.
pub fn shown(share: f64) -> String {
    match share * 100.0 {
        0.0 => "0".into(),
        ..0.01 => format!("{share:.1e}"),
        percent @ ..1.0 => format!("{percent:.2}%"),
        percent @ ..10.0 => format!("{percent:.1}%"),
        percent => format!("{percent:.0}%"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between<const N: usize>(found: &[[f32; N]], wanted: &[[f32; N]]) -> Distance {
        let [found, wanted] = [found, wanted].map(|rows| {
            Vec::from_iter(rows.iter().map(|row| Tensor::floats(&[1, N], row.to_vec())))
        });
        distance(&Vec::from_iter(&found), &Vec::from_iter(&wanted))
    }

    #[test]
    fn an_offset_that_all_samples_share_does_not_hide_an_error() {
        assert_eq!(between(&[[1000.5], [1002.5]], &[[1000.0], [1002.0]]).whole, 0.5);
    }

    #[test]
    fn one_sample_is_measured_against_its_size() {
        assert_eq!(between(&[[3.0, 5.0]], &[[3.0, 4.0]]).whole, 0.2);
    }

    #[test]
    fn a_small_column_is_judged_by_itself() {
        let distance = between(&[[-1000.0, 0.0], [1000.0, 0.0]], &[[-1000.0, -1.0], [1000.0, 1.0]]);
        assert!(distance.whole < 0.002);
        assert_eq!(distance.worst_column, (1, 1.0));
    }

    #[test]
    fn a_value_that_is_not_finite_is_right_only_where_it_should_be() {
        let masked = [[1.0, f32::NEG_INFINITY], [2.0, f32::NEG_INFINITY]];
        assert_eq!(between(&masked, &masked).whole, 0.0);
        assert_eq!(between(&[[1.0, 0.0], [2.0, 0.0]], &masked).whole, f64::INFINITY);
        assert_eq!(between(&[[f32::NAN]], &[[1.0]]).whole, f64::INFINITY);
    }
}
