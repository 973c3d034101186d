//! Colours, as data.
//!
//! The screen has three voices. Warm colours are attention and nothing else, the accent marks what
//! the user has selected or can press, and everything that only explains is muted. Text and the
//! background keep the terminal's own colours.

use std::io::IsTerminal;

use ratatui::style::{Color, Style};
use terminal_colorsaurus::{QueryOptions, ThemeMode};

/// How many colours the terminal shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// 24-bit colour.
    Full,
    /// The 256 colours of xterm.
    Indexed,
    /// None: shades are drawn with glyphs.
    Plain,
}

/// A colour as `0xRRGGBB`, and its stand-in among the 256. Nearest matches turn dark purples grey
/// and break a ramp's order, so the stand-ins are chosen by eye.
type Ink = (u32, u8);

/// The text colours on a fill.
const BLACK: Ink = (0x14141c, 233);
const WHITE: Ink = (0xffffff, 231);

/// Colours from small values to large ones. Zero itself is the palette's floor.
#[derive(Debug)]
struct Ramp {
    stops: &'static [u32],
    indexed: &'static [u8],
}

#[derive(Debug)]
struct Palette {
    background: u32,
    /// The floor is the background moved a little towards this colour.
    floor: Ink,
    muted: Ink,
    faint: Ink,
    accent: Ink,
    warning: Ink,
    error: Ink,
    good: Ink,
    heat: Ramp,
    above: Ramp,
    below: Ramp,
}

const DARK: Palette = Palette {
    background: 0x000000,
    floor: (0xb0b0ff, 234),
    muted: (0x9696a8, 246),
    faint: (0x50505f, 239),
    accent: (0x5fd7d7, 80),
    warning: (0xe8c468, 179),
    error: (0xff7b72, 210),
    good: (0x8fd694, 114),
    heat: Ramp {
        stops: &[0x352a66, 0x6f3090, 0xb03c8c, 0xe65c6e, 0xfc9a62, 0xfde2a8],
        indexed: &[236, 53, 54, 90, 126, 162, 168, 204, 209, 215, 222, 223],
    },
    above: Ramp { stops: &[0x7a3f2e, 0xe8853f, 0xffd9a0], indexed: &[52, 94, 130, 172, 215, 223] },
    below: Ramp { stops: &[0x27407a, 0x4f8fe0, 0xb5dcff], indexed: &[17, 24, 25, 32, 75, 153] },
};

/// For a terminal that will not say what its background is, as under tmux: the dark tiles, which
/// carry their own text colour, with inks that are halfway between black and white.
const EITHER: Palette = Palette {
    muted: (0x7e7e8c, 244),
    faint: (0x666672, 242),
    accent: (0x0f9ea2, 37),
    warning: (0xb8860b, 136),
    error: (0xe5484d, 167),
    good: (0x35a04f, 71),
    ..DARK
};

const LIGHT: Palette = Palette {
    background: 0xffffff,
    floor: (0x806040, 255),
    muted: (0x646472, 241),
    faint: (0xb8b8c4, 249),
    accent: (0x007080, 30),
    warning: (0x8f5f00, 94),
    error: (0xc0262d, 160),
    good: (0x1f7a38, 28),
    heat: Ramp {
        stops: &[0xfde0b4, 0xfcb580, 0xf27f68, 0xd04677, 0x932c80, 0x4a1a6e],
        indexed: &[230, 223, 222, 216, 215, 209, 203, 167, 161, 125, 89, 53],
    },
    above: Ramp { stops: &[0xfbc999, 0xe07a2e, 0x8a3a08], indexed: &[230, 223, 216, 208, 166, 94] },
    below: Ramp { stops: &[0xb4d3f5, 0x4f8fe0, 0x173f8a], indexed: &[195, 153, 111, 69, 26, 19] },
};

/// How to fill a cell that stands for a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fill {
    /// A space where the background carries the value, else a shade.
    pub glyph: &'static str,
    /// The background, with a text colour that is legible on it.
    pub style: Style,
}

/// The styles of one terminal.
#[derive(Clone, Copy, Debug)]
pub struct Theme {
    depth: Depth,
    palette: &'static Palette,
    background: u32,
}

impl Theme {
    /// For a dark background.
    pub fn dark(depth: Depth) -> Self {
        Self { depth, palette: &DARK, background: DARK.background }
    }

    /// For a light background.
    pub fn light(depth: Depth) -> Self {
        Self { depth, palette: &LIGHT, background: LIGHT.background }
    }

    /// The theme for standard output, from `NO_COLOR`, `COLORTERM`, and `ATTNSCOPE_THEME` or else
    /// the terminal's own answer about its background.
    pub(super) fn detect() -> Self {
        let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        if refused || !std::io::stdout().is_terminal() {
            return Self::dark(Depth::Plain);
        }
        let full = crossterm::style::available_color_count() > 256;
        let depth = if full { Depth::Full } else { Depth::Indexed };
        match std::env::var("ATTNSCOPE_THEME").as_deref() {
            Ok("dark") => Self::dark(depth),
            Ok("light") => Self::light(depth),
            _ => {
                Self::ask_terminal(depth).unwrap_or(Self { palette: &EITHER, ..Self::dark(depth) })
            }
        }
    }

    fn ask_terminal(depth: Depth) -> Option<Self> {
        let colours = terminal_colorsaurus::color_palette(QueryOptions::default()).ok()?;
        let (r, g, b) = colours.background.scale_to_8bit();
        let theme = match colours.theme_mode() {
            ThemeMode::Dark => Self::dark(depth),
            ThemeMode::Light => Self::light(depth),
        };
        Some(Self { background: u32::from_be_bytes([0, r, g, b]), ..theme })
    }

    /// Whether values must be told apart without colour.
    pub fn is_plain(&self) -> bool {
        self.depth == Depth::Plain
    }

    /// Ordinary text.
    pub fn text(&self) -> Style {
        Style::new()
    }

    /// Titles and headline figures.
    pub fn strong(&self) -> Style {
        Style::new().bold()
    }

    /// Labels and explanations.
    pub fn muted(&self) -> Style {
        self.ink(self.palette.muted)
    }

    /// Borders, rules and masked cells. Too quiet for anything that has to be read.
    pub fn faint(&self) -> Style {
        if self.is_plain() { Style::new().dim() } else { self.ink(self.palette.faint) }
    }

    /// Keys to press, and the labels of what is selected.
    pub fn accent(&self) -> Style {
        self.ink(self.palette.accent).bold()
    }

    /// The selection itself, as a solid chip.
    pub fn selected(&self) -> Style {
        if self.is_plain() {
            return self.accent().reversed();
        }
        let text = if is_bright(self.palette.accent.0) { BLACK } else { WHITE };
        Style { bg: self.accent().fg, ..self.ink(text).bold() }
    }

    /// Something that changes how the numbers are to be read.
    pub fn warning(&self) -> Style {
        self.ink(self.palette.warning)
    }

    /// A failure.
    pub fn error(&self) -> Style {
        self.ink(self.palette.error)
    }

    /// A success.
    pub fn good(&self) -> Style {
        self.ink(self.palette.good)
    }

    /// The fill for a weight, at a level from 0 to 1.
    pub fn heat(&self, level: f32) -> Fill {
        self.fill(&self.palette.heat, &[" ", "░", "▒", "▓", "█"], level)
    }

    /// The fill for a signed value, at a level from -1 to 1.
    pub fn signed(&self, level: f32) -> Fill {
        if level < 0.0 {
            self.fill(&self.palette.below, &[" ", "-", "=", "≡"], -level)
        } else {
            self.fill(&self.palette.above, &[" ", "░", "▒", "█"], level)
        }
    }

    fn ink(&self, (rgb, index): Ink) -> Style {
        match self.depth {
            Depth::Full => Style::new().fg(Color::from_u32(rgb)),
            Depth::Indexed => Style::new().fg(Color::Indexed(index)),
            Depth::Plain => Style::new(),
        }
    }

    fn fill(&self, ramp: &Ramp, shades: &[&'static str], level: f32) -> Fill {
        let level = if level.is_nan() { 0.0 } else { level.clamp(0.0, 1.0) };
        let nearest = |steps: usize| (level * steps as f32).round() as usize;
        let floor = mix(self.background, self.palette.floor.0, 0.11);
        let stop = |i: usize| i.checked_sub(1).map_or(floor, |i| ramp.stops[i]);
        let position = level * ramp.stops.len() as f32;
        let rgb = mix(stop(position as usize), stop(position.ceil() as usize), position.fract());
        let text = self.ink(if is_bright(rgb) { BLACK } else { WHITE });
        match self.depth {
            Depth::Full => Fill { glyph: " ", style: text.bg(Color::from_u32(rgb)) },
            Depth::Indexed => {
                let step = nearest(ramp.indexed.len()).checked_sub(1);
                let index = step.map_or(self.palette.floor.1, |i| ramp.indexed[i]);
                Fill { glyph: " ", style: text.bg(Color::Indexed(index)) }
            }
            Depth::Plain => Fill { glyph: shades[nearest(shades.len() - 1)], style: text },
        }
    }
}

fn mix(from: u32, to: u32, share: f32) -> u32 {
    let (from, to) = (from.to_be_bytes(), to.to_be_bytes());
    u32::from_be_bytes(std::array::from_fn(|i| {
        (f32::from(from[i]) + (f32::from(to[i]) - f32::from(from[i])) * share).round() as u8
    }))
}

/// Relative luminance. A cubic stands in for sRGB's curve, since this runs for every pixel.
fn luminance(rgb: u32) -> f32 {
    let linear = |x: f32| x * x * (0.75 + 0.25 * x);
    let [_, r, g, b] = rgb.to_be_bytes().map(|channel| linear(f32::from(channel) / 255.0));
    0.2126 * r + 0.7152 * g + 0.0722 * b
}

/// Whether dark text has more contrast on this colour than white text has.
fn is_bright(rgb: u32) -> bool {
    luminance(rgb) > 0.19
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rgb(colour: Option<Color>) -> u32 {
        let Some(Color::Rgb(r, g, b)) = colour else { panic!("{colour:?} is not RGB") };
        u32::from_be_bytes([0, r, g, b])
    }

    fn contrast(a: u32, b: u32) -> f32 {
        let (a, b) = (luminance(a) + 0.05, luminance(b) + 0.05);
        a.max(b) / a.min(b)
    }

    #[test]
    fn text_is_legible_on_both_backgrounds() {
        let pages =
            [(DARK, 0, 4.5), (LIGHT, 0xffffff, 4.5), (EITHER, 0, 3.0), (EITHER, 0xffffff, 3.0)];
        for (palette, background, least) in pages {
            let Palette { muted, accent, warning, error, good, .. } = palette;
            for (ink, _) in [muted, accent, warning, error, good] {
                assert!(contrast(ink, background) >= least, "{ink:06x} on {background:06x}");
            }
        }
    }

    #[test]
    fn more_weight_always_stands_out_more_and_its_text_stays_legible() {
        for theme in [Theme::dark(Depth::Full), Theme::light(Depth::Full)] {
            let mut last = 1.0;
            for step in 0..=20 {
                let style = theme.heat(step as f32 / 20.0).style;
                let against_page = contrast(rgb(style.bg), theme.background);
                assert!(against_page > last, "step {step}");
                assert!(contrast(rgb(style.fg), rgb(style.bg)) >= 4.0, "step {step}");
                last = against_page;
            }
        }
    }
}
