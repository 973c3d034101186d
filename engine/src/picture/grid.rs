//! Finds the grid of patches where no model's config gives it.

use anyhow::{Context, Result};
use attnscope_convert::graph::{Kind, Tensor};

use super::bitmap::Bitmap;
use super::photo::Photo;

/// The most class tokens and registers before the first patch.
const MOST_EXTRA: usize = 8;
/// The most pixels along a side that are kept of a picture that is only shown.
const SHOWN: usize = 512;

impl Photo {
    /// `picture` under the last of so many `keys`. Their grid is that of a usual patch size, if one
    /// fits the picture exactly, and else square.
    pub fn under_keys(picture: Bitmap, keys: usize) -> Result<Self> {
        let Bitmap { width, height, .. } = picture;
        let exact =
            [16, 14, 32, 8].into_iter().filter(|side| width % side == 0 && height % side == 0);
        let mut grids =
            exact.map(|side| (height / side, width / side)).chain([(keys.isqrt(), keys.isqrt())]);
        let fits = |(rows, columns): &(usize, usize)| {
            rows * columns > 1
                && keys.checked_sub(rows * columns).is_some_and(|extra| extra <= MOST_EXTRA)
        };
        let (rows, columns) = grids.find(fits).with_context(|| {
            format!(
                "{keys} keys are no grid of patches over {width} × {height} pixels, after at most \
                 {MOST_EXTRA} class tokens; save only those keys, and give the picture as the model saw it"
            )
        })?;
        let mut photo = Photo { bitmap: picture, rows, columns, first: keys - rows * columns };
        if width.max(height) > SHOWN {
            photo.bitmap = photo.resized(photo.bitmap.size_within([SHOWN; 2]));
        }
        Ok(photo)
    }

    /// Whether the patches are far from square, so that the model may have seen only a part.
    pub fn is_stretched(&self) -> bool {
        let [across, down] = [self.bitmap.width * self.rows, self.bitmap.height * self.columns];
        across.abs_diff(down) * 20 > across
    }
}

/// A network's `input` as a picture, if its first attention's `count` keys are patches of that, row
/// by row. `keys_of` runs it, since only changing a patch shows which token that becomes.
pub fn of_network(
    input: &Tensor,
    count: usize,
    keys_of: impl Fn(Tensor) -> Option<Vec<f32>>,
) -> Option<Photo> {
    // The steps are from one colour, row and column to the next.
    let (colours, height, width, steps) = match input.shape[..] {
        _ if input.kind() != Kind::Float => return None,
        [1, height, width] | [1, 1, height, width] => (1, height, width, [0, width, 1]),
        [1, 3, height, width] => (3, height, width, [height * width, width, 1]),
        [1, height, width, colours @ (1 | 3)] => {
            (colours, height, width, [1, width * colours, colours])
        }
        _ => return None,
    };
    let index = |colour: usize, x: usize, y: usize| {
        colour % colours * steps[0] + y * steps[1] + x * steps[2]
    };
    let side = (1..=height.min(width) / 2).find(|side| {
        let extra = count.checked_sub((height / side) * (width / side));
        height % side == 0 && width % side == 0 && extra.is_some_and(|extra| extra <= MOST_EXTRA)
    })?;
    let values = input.to_floats();
    let (least, most) = values.iter().fold((f32::MAX, f32::MIN), |(a, b), &x| (a.min(x), b.max(x)));
    let byte = |value: f32| ((value - least) / (most - least) * 255.0).round() as u8;
    let bitmap = Bitmap::from_fn(width, height, |x, y| {
        [0, 1, 2].map(|colour| byte(values[index(colour, x, y)]))
    });
    let (rows, columns) = (height / side, width / side);
    let photo = Photo { bitmap, rows, columns, first: count - rows * columns };

    let before = keys_of(input.clone())?;
    let becomes_its_token = |(row, column): (usize, usize)| {
        let mut changed = values.to_vec();
        for at in 0..colours * side * side {
            let (x, y) = (column * side + at % side, row * side + at / side % side);
            let value = &mut changed[index(at / (side * side), x, y)];
            *value = if *value > least.midpoint(most) { least } else { most.max(least + 1e-3) };
        }
        let after = keys_of(Tensor::floats(&input.shape, changed))?;
        let gaps = Vec::from_iter(before.iter().zip(&after).map(|(a, b)| (a - b).abs()));
        let moved = gaps.chunks(gaps.len().div_ceil(count)).map(|key| key.iter().sum::<f32>());
        Some(moved.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?.0 == photo.token(row, column))
    };
    let probes = [(0, columns - 1), (rows - 1, 0), (rows / 2, (columns - 1) / 2)];
    probes.into_iter().all(|patch| becomes_its_token(patch) == Some(true)).then_some(photo)
}
