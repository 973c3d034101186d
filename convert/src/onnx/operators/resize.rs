//! `Resize`, an axis at a time: the nearest place is a gather, and an interpolation a product with
//! a constant matrix.

use anyhow::{Result, ensure};

use super::spelling::Operator;
use super::spelling::Spelling::One;
use crate::graph::{Graph, Id, Tensor};
use crate::onnx::call::{Call, axes, sizes};

pub const OPERATORS: &[Operator] = &[Operator(
    "Resize",
    "mode nearest_mode coordinate_transformation_mode cubic_coeff_a exclude_outside antialias axes \
     extrapolation_value keep_aspect_ratio_policy",
    One(resize),
)];

const TRANSFORMS: &[&str] = &[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "tf_half_pixel_for_nn",
    "align_corners",
    "asymmetric",
];

/// How one axis changes.
#[derive(Clone, Copy)]
struct Stretch {
    from: usize,
    to: usize,
    scale: f64,
}

impl Stretch {
    /// Where in the input the result's place `at` lies.
    fn source(self, transform: &str, at: usize) -> f64 {
        let (at, from, to) = (at as f64, self.from as f64, self.to as f64);
        let centred = (at + 0.5) / self.scale - 0.5;
        match transform {
            "pytorch_half_pixel" | "align_corners" if self.to == 1 => 0.0,
            "half_pixel_symmetric" => centred + (from - to / self.scale) / 2.0,
            "tf_half_pixel_for_nn" => centred + 0.5,
            "align_corners" => at * (from - 1.0) / (to - 1.0),
            "asymmetric" => at / self.scale,
            _ => centred,
        }
    }
}

fn stretches(g: &Graph, n: &Call<'_>, from: &[usize]) -> Result<Vec<Stretch>> {
    let Some(to) = n.optional_list(g, 3)?.filter(|to| !to.is_empty()) else {
        let scales = n.constant(g, 2)?.to_floats();
        ensure!(scales.len() == from.len(), "it has not one scale for each axis");
        let stretch = |(&from, &scale): (&usize, &f32)| Stretch {
            from,
            to: (from as f32 * scale) as usize,
            scale: scale.into(),
        };
        return Ok(from.iter().zip(&*scales).map(stretch).collect());
    };
    ensure!(to.len() == from.len(), "it has not one size for each axis");
    let stretch = |(&from, to)| Stretch { from, to, scale: to as f64 / from as f64 };
    let free: Vec<_> = from.iter().zip(sizes(&to)?).map(stretch).collect();
    let scales = free.iter().map(|stretch| stretch.scale);
    let scale =
        match n.choice("keep_aspect_ratio_policy", &["stretch", "not_larger", "not_smaller"])? {
            "not_larger" => scales.fold(f64::INFINITY, f64::min),
            "not_smaller" => scales.fold(0.0, f64::max),
            _ => return Ok(free),
        };
    let stretch = |&from| Stretch { from, to: (from as f64 * scale).round() as usize, scale };
    Ok(from.iter().map(stretch).collect())
}

fn resize(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let mut x = n.input(0)?;
    let (shape, transform) = (g.shape(x), n.choice("coordinate_transformation_mode", TRANSFORMS)?);
    let axes =
        axes(&n.integers("axes")?.unwrap_or((0..shape.len() as i64).collect()), shape.len())?;
    let from: Vec<_> = axes.iter().map(|&axis| shape[axis]).collect();
    for (stretch, axis) in stretches(g, n, &from)?.into_iter().zip(axes) {
        ensure!(stretch.from > 0 && stretch.to > 0, "it resizes from or to a size of 0");
        let source = |at| stretch.source(transform, at);
        x = match n.choice("mode", &["nearest", "linear", "cubic"])? {
            _ if stretch.scale == 1.0 => x,
            "nearest" => {
                let (round, last) = (rounding(n)?, stretch.from as i64 - 1);
                g.pick(x, axis, stretch.to, |at| (round(source(at)) as i64).clamp(0, last))?
            }
            mode => {
                let matrix = interpolation(g, n, stretch, mode == "cubic", source)?;
                let lines = g.swap(x, axis, shape.len() - 1)?;
                let lines = g.matmul(lines, matrix)?;
                g.swap(lines, axis, shape.len() - 1)?
            }
        };
    }
    Ok(x)
}

fn rounding(n: &Call<'_>) -> Result<fn(f64) -> f64> {
    // The slack keeps a place that lies exactly on a boundary from falling to either side by chance.
    const SLACK: f64 = 1e-6;
    let modes = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"];
    Ok(match n.choice("nearest_mode", &modes)? {
        "round_prefer_floor" => |x| (x - 0.5 - SLACK).ceil(),
        "round_prefer_ceil" => |x| (x + 0.5 + SLACK).floor(),
        "floor" => |x| (x + SLACK).floor(),
        _ => |x| (x - SLACK).ceil(),
    })
}

/// The weight of each place of the input, down, in each place of the result, across.
fn interpolation(
    g: &mut Graph,
    n: &Call<'_>,
    Stretch { from, to, scale }: Stretch,
    is_cubic: bool,
    source: impl Fn(usize) -> f64,
) -> Result<Id> {
    let a = f64::from(n.float("cubic_coeff_a", -0.75)?);
    let filter = |d: f64| match d {
        _ if !is_cubic => (1.0 - d).max(0.0),
        ..=1.0 => ((a + 2.0) * d - (a + 3.0)) * d * d + 1.0,
        ..2.0 => a * (((d - 5.0) * d + 8.0) * d - 4.0),
        _ => 0.0,
    };
    let width = if n.flag("antialias")? { scale.recip().max(1.0) } else { 1.0 };
    let (inside, drops_outside) = (0..from as i64, n.flag("exclude_outside")?);
    let mut matrix = vec![0.0; g.room_for(&[from, to])?];
    for at in 0..to {
        let centre = source(at);
        let places = (centre - 2.0 * width).floor() as i64..=(centre + 2.0 * width).ceil() as i64;
        let places = places.filter(|place| !drops_outside || inside.contains(place));
        let weight = |place: i64| filter((place as f64 - centre).abs() / width);
        let total: f64 = places.clone().map(weight).sum();
        for place in places {
            let row = place.clamp(0, inside.end - 1) as usize;
            matrix[row * to + at] += (weight(place) / total) as f32;
        }
    }
    Ok(g.constant(Tensor::floats(&[from, to], matrix)))
}
