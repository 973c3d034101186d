//! Tabulates a function of one 16-bit integer, with more points only where it bends.

use attnscope_model::internal::{Region, Table};

/// What should be 0 may be rounded to this many units below, and must still have a root. Further out a
/// function that has no value rises until it saturates, and so is out of range.
const GRACE: usize = 64;

/// The regions and the points for `function`, which maps each 16-bit input to its exact output.
///
/// Between points the error is within one unit, or a thousandth of the value where that is more.
pub fn tabulate(function: impl Fn(&[f32]) -> Vec<f64>) -> (Vec<Region>, Vec<i16>) {
    const LEN: usize = 1 << Table::REGION_BITS;
    let inputs = Vec::from_iter((i32::from(i16::MIN)..=1 << 15).map(|x| x as f32));
    let exact = function(&inputs);
    let outside = outside_domain(&exact);
    let rounded = Vec::from_iter(exact.iter().zip(&outside).map(|(y, &far)| match far {
        0 => y.round() as i16,
        _ if far <= 2 * GRACE => 0,
        _ => i16::MAX,
    }));
    let (mut regions, mut points) = (Vec::new(), Vec::new());
    for start in (0..Table::REGIONS).map(|region| region * LEN) {
        let is_close = |&bits: &u32| {
            (start..start + LEN).all(|x| {
                let first = x >> bits << bits;
                let [from, to] = [first, first + (1 << bits)].map(|x| f64::from(rounded[x]));
                let found = from + (to - from) * (x - first) as f64 / f64::from(1 << bits);
                let wanted = f64::from(rounded[x]);
                let is_near = (found - wanted).abs() <= (wanted.abs() / 1024.0).max(1.0);
                (to - from).abs() < 32768.0
                    && (is_near || (GRACE + 1..=3 * GRACE).contains(&outside[x]))
            })
        };
        let bits = (1..=Table::REGION_BITS).rev().find(is_close).unwrap_or(0);
        regions.push([points.len() as u16, bits as u16]);
        points.extend(rounded[start..start + LEN].iter().step_by(1 << bits));
    }
    points.extend(rounded.last());
    (regions, points)
}

/// For each input, how far it is from the nearest whose output is a number.
fn outside_domain(outputs: &[f64]) -> Vec<usize> {
    let step = |far: &mut usize, y: &f64| {
        *far = if y.is_nan() { far.saturating_add(1) } else { 0 };
        Some(*far)
    };
    let above = Vec::from_iter(outputs.iter().rev().scan(usize::MAX, step));
    let below = outputs.iter().scan(usize::MAX, step);
    below.zip(above.into_iter().rev()).map(|(below, above)| below.min(above)).collect()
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
    fn a_root_of_what_is_clearly_negative_saturates() {
        let root = |&x: &f32| f64::from(x + 1000.0).sqrt();
        let (regions, points) = tabulate(|inputs| inputs.iter().map(root).collect());
        let mut found = [-900, -1000, -1060, -1200, i16::MIN];
        Table { regions: regions.first_chunk().unwrap(), points: &points }
            .apply(&mut found)
            .unwrap();
        assert_eq!(found, [10, 0, 0, i16::MAX, i16::MAX]);
    }

    #[test]
    fn a_pole_and_a_jump_are_followed_closely() {
        assert!(worst_error(|x| 1e6 / x.abs().max(1.0)).0 <= 2.0);
        assert!(worst_error(|x| (x / 5000.0).floor() * 1000.0).0 <= 2.0);
    }
}
