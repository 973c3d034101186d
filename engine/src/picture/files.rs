//! PNG and JPEG files.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::bitmap::Bitmap;
use crate::files::read_bytes;

const MAX_BYTES: u64 = 256 << 20;

impl Bitmap {
    /// Reads a PNG or a JPEG, upright and without its transparency, as `transformers` loads one.
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = read_bytes(path, MAX_BYTES)?;
        let decoded = match bytes[..] {
            [0x89, b'P', b'N', b'G', ..] => from_png(&bytes),
            [0xff, 0xd8, ..] => from_jpeg(&bytes),
            _ => bail!("{} is not a PNG or a JPEG; save it as one of those", path.display()),
        };
        decoded.with_context(|| format!("cannot read the picture {}", path.display()))
    }

    /// The bytes of a PNG file.
    pub fn to_png(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        Ok(bytes)
    }

    /// `samples` has grey or colour for each pixel, and perhaps an alpha.
    fn from_samples([width, height]: [usize; 2], samples: &[u8], exif: Option<&[u8]>) -> Self {
        let channels = samples.len() / (width * height);
        let stored = |x: usize, y: usize| match samples[(y * width + x) * channels..][..channels] {
            [r, g, b, ..] => [r, g, b],
            ref grey => [grey[0]; 3],
        };
        // Orientations 5 to 8 swap the axes. Each of either four then mirrors another choice of them.
        let orientation = exif.and_then(orientation).filter(|it| (1..=8).contains(it)).unwrap_or(1);
        let [across, down] = if orientation > 4 { [height, width] } else { [width, height] };
        Self::from_fn(across, down, |x, y| {
            let (x, y) = if orientation > 4 { (y, x) } else { (x, y) };
            let x = if matches!(orientation, 2 | 3 | 7 | 8) { width - 1 - x } else { x };
            stored(x, if matches!(orientation, 3 | 4 | 6 | 7) { height - 1 - y } else { y })
        })
    }
}

fn checked(width: usize, height: usize) -> Result<[usize; 2]> {
    ensure!(
        (1..=Bitmap::MAX_PIXELS).contains(&width.saturating_mul(height)),
        "it has {width} × {height} pixels, and the limit is {}; save a smaller copy",
        Bitmap::MAX_PIXELS
    );
    Ok([width, height])
}

fn from_png(bytes: &[u8]) -> Result<Bitmap> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let header = decoder.read_header_info()?;
    let size = checked(header.width as usize, header.height as usize)?;
    let mut reader = decoder.read_info()?;
    let mut samples = vec![0; reader.output_buffer_size().context("it is too large")?];
    let frame = reader.next_frame(&mut samples)?;
    ensure!(frame.buffer_size() == samples.len(), "its first frame is only a part of it");
    Ok(Bitmap::from_samples(size, &samples, reader.info().exif_metadata.as_deref()))
}

fn from_jpeg(bytes: &[u8]) -> Result<Bitmap> {
    // Unless it is strict, the decoder fills in what a damaged file lacks.
    let options =
        DecoderOptions::default().set_strict_mode(true).jpeg_set_out_colorspace(ColorSpace::RGB);
    let options = options.set_max_width(u16::MAX.into()).set_max_height(u16::MAX.into());
    let mut decoder = JpegDecoder::new_with_options(Cursor::new(bytes), options);
    let damaged = |error| anyhow!("it is damaged or cut short: {}", format!("{error}").trim());
    decoder.decode_headers().map_err(damaged)?;
    let (width, height) = decoder.dimensions().context("it has no size")?;
    let size = checked(width, height)?;
    let samples = decoder.decode().map_err(damaged)?;
    Ok(Bitmap::from_samples(size, &samples, decoder.exif().map(Vec::as_slice)))
}

/// How the camera was held, from the first directory of a picture's Exif data.
fn orientation(exif: &[u8]) -> Option<usize> {
    const TAG: usize = 0x112;
    let number = |at: usize, size: usize| {
        let (bytes, push) =
            (exif.get(at..at.checked_add(size)?)?.iter(), |n, &byte| n << 8 | usize::from(byte));
        Some(if exif.starts_with(b"II") { bytes.rev().fold(0, push) } else { bytes.fold(0, push) })
    };
    let directory = number(4, 4)?;
    let mut entries = (0..number(directory, 2)?).map(|index| directory + 2 + 12 * index);
    number(entries.find(|&entry| number(entry, 2) == Some(TAG))? + 8, 2)
}
