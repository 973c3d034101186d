//! Resizing that gives the same bytes as Pillow's, which is what models were trained on.

use std::f64::consts::PI;

use super::bitmap::Bitmap;

/// The bits after the point in a pixel's weight.
const PRECISION: u32 = 22;

/// How the pixels around a place are weighed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Bilinear,
    Bicubic,
    Lanczos,
}

impl Filter {
    fn reach(self) -> f64 {
        f64::from(self as u8 + 1)
    }

    fn weight(self, distance: f64) -> f64 {
        let sinc = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
        match self {
            _ if distance >= self.reach() => 0.0,
            Self::Bilinear => 1.0 - distance,
            Self::Bicubic => cubic(distance, -0.5),
            Self::Lanczos => sinc(distance) * sinc(distance / 3.0),
        }
    }

    /// For each new place along an axis, the first old one that it draws on, and the weights from
    /// there. In shrinking, the filter widens, so that every old pixel counts.
    fn taps(self, from: usize, to: usize) -> Vec<(usize, Vec<i32>)> {
        let step = from as f64 / to as f64;
        let spread = step.max(1.0);
        let taps = |place: usize| {
            let centre = (place as f64 + 0.5) * step;
            let [start, end] =
                [-1.0, 1.0].map(|side| (centre + side * self.reach() * spread + 0.5) as usize);
            let weight = |old: usize| self.weight((old as f64 + 0.5 - centre).abs() / spread);
            let weights = (start..end.min(from)).map(weight);
            let total: f64 = weights.clone().sum();
            (
                start,
                weights.map(|it| (it / total * f64::from(1 << PRECISION)).round() as i32).collect(),
            )
        };
        (0..to).map(taps).collect()
    }
}

/// Keys' cubic at a `distance` under 2. Its `slope` at 1 differs from one library to the next.
pub fn cubic(distance: f64, slope: f64) -> f64 {
    match distance {
        ..1.0 => ((slope + 2.0) * distance - (slope + 3.0)) * distance * distance + 1.0,
        _ => slope * (distance - 1.0) * (distance - 2.0) * (distance - 2.0),
    }
}

/// The rows are resized first, and rounded to bytes before the columns are.
pub fn resize(old: &Bitmap, [width, height]: [usize; 2], filter: Filter) -> Bitmap {
    let (across, down) = (filter.taps(old.width, width), filter.taps(old.height, height));
    let rows = Bitmap::from_fn(width, old.height, |x, y| blend(&across[x], |x| old.at(x, y)));
    Bitmap::from_fn(width, height, |x, y| blend(&down[y], |y| rows.at(x, y)))
}

fn blend((start, weights): &(usize, Vec<i32>), pixel: impl Fn(usize) -> [u8; 3]) -> [u8; 3] {
    let mut sums = [1_i64 << (PRECISION - 1); 3];
    for (at, &weight) in (*start..).zip(weights) {
        let ([r, g, b], weight) = (pixel(at).map(i64::from), i64::from(weight));
        sums = [sums[0] + r * weight, sums[1] + g * weight, sums[2] + b * weight];
    }
    sums.map(|sum| (sum >> PRECISION).clamp(0, 255) as u8)
}
