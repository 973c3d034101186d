//! A picture whose patches are tokens, and how their values are painted over it.

use std::ops::Range;

use super::bitmap::Bitmap;
use super::resize::{Filter, resize};
use crate::colours::{ON_DARK, Rgb, luminance, mix};

/// A picture, and the grid of patches that it was cut into.
#[derive(Clone, Debug, PartialEq)]
pub struct Photo {
    /// What the grid covers.
    pub bitmap: Bitmap,
    /// The grid's rows.
    pub rows: usize,
    /// Its columns.
    pub columns: usize,
    /// The token of the first patch. Those before it are class tokens or registers.
    pub first: usize,
}

/// What kind of values are painted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlay {
    /// Attention, whose colour follows the square root.
    Attention,
    /// Values of either sign.
    Signed,
}

impl Overlay {
    /// Where a share of the largest value lies on its scale.
    pub fn level(self, share: f32) -> f32 {
        match self {
            _ if share.is_nan() => 0.0,
            Self::Attention => share.clamp(0.0, 1.0).sqrt(),
            Self::Signed => share.clamp(-1.0, 1.0),
        }
    }

    /// A pixel under a level. The picture turns grey, so that all colour is the value's, and its light
    /// and shade stay, so that it can still be made out. `page.js` does the same.
    pub fn tint(self, pixel: Rgb, level: f32) -> Rgb {
        let light = luminance(pixel).sqrt();
        let colour = match self {
            Self::Attention => ON_DARK.heat(0, level),
            Self::Signed => ON_DARK.signed(0, 0.8 * level),
        };
        let (grey, lit) =
            (mix(0x08080c, 0x8c8c98, light), mix(0, colour, (0.55 + 0.7 * light).min(1.0)));
        mix(grey, lit, (1.25 * level.abs()).min(0.95))
    }
}

impl Photo {
    /// The tokens that are patches.
    pub fn patches(&self) -> Range<usize> {
        self.first..self.first + self.rows * self.columns
    }

    /// The row and the column of a token that is a patch.
    pub fn place(&self, token: usize) -> Option<(usize, usize)> {
        let patch = self.patches().contains(&token).then(|| token - self.first)?;
        Some((patch / self.columns, patch % self.columns))
    }

    /// The token at a row and a column.
    pub fn token(&self, row: usize, column: usize) -> usize {
        self.first + row * self.columns + column
    }

    /// The picture at a width and a height. One of few pixels keeps their edges.
    pub fn resized(&self, size @ [width, height]: [usize; 2]) -> Bitmap {
        let old = &self.bitmap;
        match width > 2 * old.width {
            true => Bitmap::from_fn(width, height, |x, y| {
                old.at(x * old.width / width, y * old.height / height)
            }),
            false => resize(old, size, Filter::Bicubic),
        }
    }

    /// Paints a value for each patch over a [`resized`](Self::resized) picture. The largest gets the
    /// strongest colour. Attention blends from one patch's middle to the next.
    pub fn painted(&self, under: &Bitmap, values: &[f32], overlay: Overlay) -> Bitmap {
        let most = values.iter().fold(f32::MIN_POSITIVE, |most, value| value.abs().max(most));
        let levels = Vec::from_iter(values.iter().map(|value| overlay.level(value / most)));
        let between = |pixel: usize, pixels: usize, count: usize| {
            let at = ((pixel as f32 + 0.5) * count as f32 / pixels as f32 - 0.5)
                .clamp(0.0, count as f32 - 1.0);
            let at = if overlay == Overlay::Signed { at.round() } else { at };
            [(at as usize, 1.0 - at.fract()), (at.ceil() as usize, at.fract())]
        };
        Bitmap::from_fn(under.width, under.height, |x, y| {
            let mut level = 0.0;
            for (row, down) in between(y, under.height, self.rows) {
                for (column, across) in between(x, under.width, self.columns) {
                    level += down * across * levels[row * self.columns + column];
                }
            }
            let [_, pixel @ ..] = overlay.tint(under.rgb(x, y), level).to_be_bytes();
            pixel
        })
    }
}
