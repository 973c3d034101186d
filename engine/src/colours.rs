//! The colours of values. The screen and the exports take them from here, so that they agree.

/// A colour as `0xRRGGBB`.
pub type Rgb = u32;

/// The ramps of one background, each from small values to large ones.
#[derive(Debug)]
pub struct Ramps {
    /// Attention.
    pub heat: &'static [Rgb],
    /// Signed values above zero.
    pub above: &'static [Rgb],
    /// Signed values below it.
    pub below: &'static [Rgb],
    /// Zero is the background, moved a little towards this colour.
    pub floor: Rgb,
}

/// For a dark background.
pub const ON_DARK: Ramps = Ramps {
    heat: &[0x352a66, 0x6f3090, 0xb03c8c, 0xe65c6e, 0xfc9a62, 0xfde2a8],
    above: &[0x7a3f2e, 0xe8853f, 0xffd9a0],
    below: &[0x27407a, 0x4f8fe0, 0xb5dcff],
    floor: 0xb0b0ff,
};

/// For a light background, and for paper.
pub const ON_LIGHT: Ramps = Ramps {
    heat: &[0xfde0b4, 0xfcb580, 0xf27f68, 0xd04677, 0x932c80, 0x4a1a6e],
    above: &[0xfbc999, 0xe07a2e, 0x8a3a08],
    below: &[0xb4d3f5, 0x4f8fe0, 0x173f8a],
    floor: 0x806040,
};

impl Ramps {
    /// The colour of attention at a level from 0 to 1.
    pub fn heat(&self, background: Rgb, level: f32) -> Rgb {
        self.along(self.heat, background, level)
    }

    /// The colour of a signed value at a level from -1 to 1.
    pub fn signed(&self, background: Rgb, level: f32) -> Rgb {
        self.along(if level < 0.0 { self.below } else { self.above }, background, level.abs())
    }

    fn along(&self, stops: &[Rgb], background: Rgb, level: f32) -> Rgb {
        let floor = mix(background, self.floor, 0.11);
        let stop = |i: usize| i.checked_sub(1).map_or(floor, |i| stops[i]);
        let position =
            if level.is_nan() { 0.0 } else { level.clamp(0.0, 1.0) } * stops.len() as f32;
        mix(stop(position as usize), stop(position.ceil() as usize), position.fract())
    }
}

/// The colour that lies `share` of the way from one to the other.
pub fn mix(from: Rgb, to: Rgb, share: f32) -> Rgb {
    let (from, to) = (from.to_be_bytes(), to.to_be_bytes());
    u32::from_be_bytes(std::array::from_fn(|i| {
        (f32::from(from[i]) + (f32::from(to[i]) - f32::from(from[i])) * share).round() as u8
    }))
}

/// Relative luminance. A cubic stands in for sRGB's curve, since this runs for every pixel.
pub fn luminance(rgb: Rgb) -> f32 {
    let linear = |x: f32| x * x * (0.75 + 0.25 * x);
    let [_, r, g, b] = rgb.to_be_bytes().map(|channel| linear(f32::from(channel) / 255.0));
    0.2126 * r + 0.7152 * g + 0.0722 * b
}

/// Whether dark text has more contrast on this colour than white text has.
pub fn is_bright(rgb: Rgb) -> bool {
    luminance(rgb) > 0.19
}
