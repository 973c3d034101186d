//! From a figure's values to colours, which are those of the screen on a light background.

use crate::colours::{ON_LIGHT, Rgb};
use crate::export::figure::{Figure, Shading};

/// The most shades told apart. Neighbours of one shade are drawn as one rectangle.
const SHADES: f32 = 255.0;
/// The deepest shade in a table, whose numbers matter more than its colours.
const TINT: f32 = 0.4;
pub const PAPER: Rgb = 0xffffff;

pub struct Palette<'a> {
    figure: &'a Figure,
    /// Each column's largest size, if each has its own scale.
    peaks: Vec<f32>,
}

impl<'a> Palette<'a> {
    pub fn new(figure: &'a Figure) -> Self {
        let map = &figure.map;
        let peak = |column: usize| {
            let values = (0..map.queries().len()).filter_map(|row| Some(map.row(row)?[column]));
            values.filter(|value| value.is_finite()).fold(0.0, |most, value| value.abs().max(most))
        };
        let columns = if figure.shading.is_table() { map.keys().len() } else { 0 };
        let mut peaks = Vec::from_iter((0..columns).map(peak));
        if let Shading::Bars { amounts } = figure.shading {
            let shared = peaks.iter().take(amounts).copied().fold(0.0, f32::max);
            peaks.iter_mut().take(amounts).for_each(|peak| *peak = shared);
        }
        Self { figure, peaks }
    }

    /// The `value` at a row and a column, as a share of the largest on its scale: from −1 to 1.
    pub fn share(&self, row: usize, column: usize, value: f32) -> f32 {
        let (middle, most) = match &self.figure.shading {
            Shading::Amounts | Shading::Signed | Shading::Photo(..) => (0.0, self.figure.map.max()),
            Shading::Around { middle, reach } => (*middle, *reach),
            Shading::Text { most } => (0.0, *most),
            Shading::ByRow(limits) => (0.0, limits[row]),
            Shading::ByColumn | Shading::Bars { .. } => (0.0, self.peaks[column]),
        };
        ((value - middle) / most.max(f32::MIN_POSITIVE)).clamp(-1.0, 1.0)
    }

    /// Its shade, in [`SHADES`] steps each way. That of attention follows the square root.
    pub fn shade(&self, row: usize, column: usize, value: f32) -> f32 {
        let share = self.share(row, column, value);
        let shade = match self.figure.shading {
            _ if self.is_attention(column) => share.max(0.0).sqrt(),
            Shading::ByColumn => share * TINT,
            _ => share,
        };
        (shade * SHADES).round() / SHADES
    }

    /// The value of a shade, where all share one scale.
    pub fn value(&self, shade: f32) -> f32 {
        match self.figure.shading {
            Shading::Amounts => shade * shade * self.figure.map.max(),
            Shading::Around { middle, reach } => middle + shade * reach,
            _ => shade * self.figure.map.max(),
        }
    }

    /// Attention is warm. Where there are signs, plus is orange and minus is blue.
    pub fn rgb(&self, column: usize, shade: f32) -> Rgb {
        match self.is_attention(column) {
            true => ON_LIGHT.heat(PAPER, shade),
            false => ON_LIGHT.signed(PAPER, shade),
        }
    }

    /// The same, as SVG spells it.
    pub fn colour(&self, column: usize, shade: f32) -> String {
        format!("#{:06x}", self.rgb(column, shade))
    }

    fn is_attention(&self, column: usize) -> bool {
        match self.figure.shading {
            Shading::Bars { amounts } => column < amounts,
            _ => matches!(self.figure.shading, Shading::Amounts | Shading::Text { .. }),
        }
    }
}
