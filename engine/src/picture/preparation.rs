//! What a model's `preprocessor_config.json` says to do with a picture.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use attnscope_model::Family;
use serde_json::Value;

use super::bitmap::Bitmap;
use super::resize::{Filter, resize};
use crate::cache::PREPROCESSOR;
use crate::files::read_text;
use crate::text::safe;

#[derive(Clone, Copy, Debug)]
enum Size {
    /// A width and a height.
    Exactly([usize; 2]),
    ShortestEdge(usize),
}

/// How a picture becomes a model's input.
#[derive(Debug)]
pub struct Preparation {
    resize: Option<(Size, Filter)>,
    crop: Option<[usize; 2]>,
    /// For each colour, what a byte is multiplied by, and what is then added.
    levels: [(f64, f64); 3],
}

impl Preparation {
    pub fn open(folder: &Path, family: Family) -> Result<Self> {
        let path = folder.join(PREPROCESSOR);
        ensure!(
            path.exists(),
            "there is no {PREPROCESSOR}; save the model's image processor beside it"
        );
        let read = || Self::read(&serde_json::from_str(&read_text(&path, 1 << 20)?)?, family);
        read().with_context(|| format!("cannot use {PREPROCESSOR}"))
    }

    /// A missing key takes the default of the processor's class in `transformers`.
    fn read(keys: &Value, family: Family) -> Result<Self> {
        let named =
            keys["image_processor_type"].as_str().or(keys["feature_extractor_type"].as_str());
        let class = named.unwrap_or(if family == Family::Vit { "ViT" } else { "Bit" });
        let halves = [[0.5; 3]; 2];
        let (size, filter, crops, [mean, spread]) = match class.split(['I', 'F']).next() {
            Some("ViT") => (Size::Exactly([224; 2]), 2, false, halves),
            Some("DeiT") => (Size::Exactly([256; 2]), 3, true, halves),
            Some("Bit") => {
                let clip =
                    [[0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711]];
                (Size::ShortestEdge(224), 3, true, clip)
            }
            _ => bail!(
                "its class {} is not implemented; those of ViT, DeiT and Bit are",
                safe(class)
            ),
        };
        let does = |key, default| read(keys, key, default, "true or false", Value::as_bool);
        ensure!(!does("do_pad", false)?, "do_pad is not implemented");
        let size =
            read(keys, "size", size, "a number, a height and a width, or a shortest_edge", |it| {
                size_of(it, size)
            })?;
        let filter = match read(keys, "resample", filter, "a whole number", Value::as_u64)? {
            1 => Filter::Lanczos,
            2 => Filter::Bilinear,
            3 => Filter::Bicubic,
            other => bail!("resample is {other}, and only 1, 2 and 3 are implemented"),
        };
        let exactly = |value: &Value| match size_of(value, Size::Exactly([0; 2]))? {
            Size::Exactly(size) => Some(size),
            Size::ShortestEdge(_) => None,
        };
        let crop = read(keys, "crop_size", [224; 2], "a number, or a height and a width", exactly)?;
        let factor = read(keys, "rescale_factor", 1.0 / 255.0, "a number", Value::as_f64)?;
        let factor = if does("do_rescale", true)? { factor } else { 1.0 };
        let colours = |key, default| read(keys, key, default, "one number or three", by_colour);
        let [mean, spread] = match does("do_normalize", true)? {
            true => [colours("image_mean", mean)?, colours("image_std", spread)?],
            false => [[0.0; 3], [1.0; 3]],
        };
        ensure!(!spread.contains(&0.0), "image_std is 0");
        Ok(Self {
            resize: does("do_resize", true)?.then_some((size, filter)),
            crop: does("do_center_crop", crops)?.then_some(crop),
            levels: std::array::from_fn(|colour| {
                (factor / spread[colour], -mean[colour] / spread[colour])
            }),
        })
    }

    /// The pixels that the model sees.
    pub fn frame(&self, picture: &Bitmap) -> Result<Bitmap> {
        let old = [picture.width, picture.height];
        let framed = match self.resize {
            None => picture.clone(),
            Some((size, filter)) => {
                let size @ [width, height] = match size {
                    Size::Exactly(size) => size,
                    Size::ShortestEdge(edge) => old.map(|side| edge * side / old[0].min(old[1])),
                };
                let fits = width.saturating_mul(height.max(old[1])) <= Bitmap::MAX_PIXELS;
                ensure!(
                    fits,
                    "the picture would be resized to {width} × {height} pixels; crop it first"
                );
                resize(picture, size, filter)
            }
        };
        let Some([width, height]) = self.crop else { return Ok(framed) };
        let spare = framed.width.checked_sub(width).zip(framed.height.checked_sub(height));
        let (x, y) = spare.with_context(|| {
            format!(
                "the model crops {width} × {height} pixels out of {} × {}",
                framed.width, framed.height
            )
        })?;
        Ok(Bitmap::from_fn(width, height, |column, row| framed.at(x / 2 + column, y / 2 + row)))
    }

    /// The number that the model reads for one colour of a pixel.
    pub fn level(&self, pixel: [u8; 3], colour: usize) -> f32 {
        let (factor, shift) = self.levels[colour];
        (f64::from(pixel[colour]) * factor + shift) as f32
    }
}

fn read<T>(
    keys: &Value,
    key: &str,
    default: T,
    expected: &str,
    convert: impl Fn(&Value) -> Option<T>,
) -> Result<T> {
    match &keys[key] {
        Value::Null => Ok(default),
        value => convert(value).with_context(|| format!("{key} must be {expected}")),
    }
}

/// A lone number means the same kind of size as the `usual` one.
fn size_of(value: &Value, usual: Size) -> Option<Size> {
    let side = |value: &Value| {
        value.as_u64().filter(|it| (1..=1 << 14).contains(it)).map(|it| it as usize)
    };
    Some(match (value, usual) {
        (Value::Array(both), _) if both.len() == 2 => {
            Size::Exactly([side(&both[1])?, side(&both[0])?])
        }
        (Value::Object(_), _) if !value["longest_edge"].is_null() => return None,
        (Value::Object(_), _) if let Some(edge) = side(&value["shortest_edge"]) => {
            Size::ShortestEdge(edge)
        }
        (Value::Object(_), _) => Size::Exactly([side(&value["width"])?, side(&value["height"])?]),
        (_, Size::ShortestEdge(_)) => Size::ShortestEdge(side(value)?),
        (_, Size::Exactly(_)) => Size::Exactly([side(value)?; 2]),
    })
}

fn by_colour(value: &Value) -> Option<[f64; 3]> {
    match value {
        Value::Array(all) => {
            all.iter().map(Value::as_f64).collect::<Option<Vec<_>>>()?.try_into().ok()
        }
        one => Some([one.as_f64()?; 3]),
    }
}
