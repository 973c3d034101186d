//! Pixels.

use std::fmt;

use crate::colours::Rgb;

/// A picture in 8-bit colour.
#[derive(Clone, PartialEq, Eq)]
pub struct Bitmap {
    /// How many pixels a row has.
    pub width: usize,
    /// How many rows there are.
    pub height: usize,
    /// Red, green and blue, row by row.
    pub pixels: Vec<[u8; 3]>,
}

impl Bitmap {
    /// The most pixels of a picture, at any step of its preparation.
    pub const MAX_PIXELS: usize = 1 << 26;

    /// A picture with the pixel that `at` gives for each column and row.
    pub fn from_fn(width: usize, height: usize, at: impl Fn(usize, usize) -> [u8; 3]) -> Self {
        let pixels = (0..width * height).map(|index| at(index % width, index / width)).collect();
        Self { width, height, pixels }
    }

    /// The pixel at a column and a row.
    pub fn at(&self, x: usize, y: usize) -> [u8; 3] {
        self.pixels[y * self.width + x]
    }

    /// The same, as one number.
    pub fn rgb(&self, x: usize, y: usize) -> Rgb {
        let [r, g, b] = self.at(x, y);
        u32::from_be_bytes([0, r, g, b])
    }

    /// The largest size of its shape within `room`, as a width and a height.
    pub fn size_within(&self, room: [usize; 2]) -> [usize; 2] {
        let width = room[0].min(room[1] * self.width / self.height);
        [width, ((width * self.height + self.width / 2) / self.width).min(room[1])]
            .map(|it| it.max(1))
    }
}

impl fmt::Debug for Bitmap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bitmap({} × {})", self.width, self.height)
    }
}
