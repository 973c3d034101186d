//! Tabulates a function of one 16-bit integer, with more points only where it bends.

use attnscope_model::internal::{Region, Table};

/// The regions and the points for `function`, which maps each 16-bit input to its exact output.
///
/// Between points the error is within one unit, or a thousandth of the value where that is more.
pub fn tabulate(function: impl Fn(&[f32]) -> Vec<f64>) -> (Vec<Region>, Vec<i16>) {
    const LEN: usize = 1 << Table::REGION_BITS;
    let inputs = Vec::from_iter((i32::from(i16::MIN)..=1 << 15).map(|x| x as f32));
    // NaN becomes 0: what should be 0 may be rounded to just below, and must still have a root.
    let exact = Vec::from_iter(
        function(&inputs).into_iter().map(|y| y.clamp(i16::MIN.into(), i16::MAX.into())),
    );
    let rounded = Vec::from_iter(exact.iter().map(|y| y.round() as i16));
    let (mut regions, mut points) = (Vec::new(), Vec::new());
    for start in (0..Table::REGIONS).map(|region| region * LEN) {
        let is_close = |&bits: &u32| {
            (start..start + LEN).all(|x| {
                let first = x >> bits << bits;
                let [from, to] = [first, first + (1 << bits)].map(|x| f64::from(rounded[x]));
                let found = from + (to - from) * (x - first) as f64 / f64::from(1 << bits);
                let wanted = f64::from(rounded[x]);
                (to - from).abs() < 32768.0
                    && (found - wanted).abs() <= (wanted.abs() / 1024.0).max(1.0)
            })
        };
        let bits = (1..=Table::REGION_BITS).rev().find(is_close).unwrap_or(0);
        regions.push([points.len() as u16, bits as u16]);
        points.extend(rounded[start..start + LEN].iter().step_by(1 << bits));
    }
    points.extend(rounded.last());
    (regions, points)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worst_error(function: fn(f64) -> f64) -> (f64, usize) {
        let (regions, points) =
            tabulate(|inputs| inputs.iter().map(|&x| function(x.into())).collect());
        let table = Table { regions: regions.first_chunk().unwrap(), points: &points };
        let mut found = Vec::from_iter(i16::MIN..=i16::MAX);
        table.apply(&mut found).unwrap();
        let error = |(x, y): (i16, i16)| {
            let exact = function(x.into()).clamp(-32_768.0, 32_767.0);
            (f64::from(y) - exact).abs() / (exact.abs() / 1024.0).max(1.0)
        };
        ((i16::MIN..=i16::MAX).zip(found).map(error).fold(0.0, f64::max), points.len())
    }

    #[test]
    fn a_smooth_function_takes_few_points() {
        let (error, points) = worst_error(|x| x / (1.0 + (-x / 512.0).exp()));
        assert!(error <= 2.0 && points < 200, "{error} with {points} points");
    }

    #[test]
    fn a_pole_and_a_jump_are_followed_closely() {
        assert!(worst_error(|x| 1e6 / x.abs().max(1.0)).0 <= 2.0);
        assert!(worst_error(|x| (x / 5000.0).floor() * 1000.0).0 <= 2.0);
    }
}
