//! Colours, as data.
//!
//! The screen has three voices. Warm colours are attention and nothing else, the accent marks what
//! the user has selected or can press, and everything that only explains is muted. Text and the
//! background keep the terminal's own colours.

use std::io::IsTerminal;

use attnscope_engine::colours::{ON_DARK, ON_LIGHT, Ramps, is_bright};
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

#[derive(Debug)]
struct Palette {
    background: u32,
    ramps: &'static Ramps,
    muted: Ink,
    faint: Ink,
    accent: Ink,
    warning: Ink,
    error: Ink,
    good: Ink,
    /// The stand-ins for zero, and for each of the ramps.
    floor: u8,
    heat: &'static [u8],
    above: &'static [u8],
    below: &'static [u8],
}

const DARK: Palette = Palette {
    background: 0x000000,
    ramps: &ON_DARK,
    muted: (0x9696a8, 246),
    faint: (0x50505f, 239),
    accent: (0x5fd7d7, 80),
    warning: (0xe8c468, 179),
    error: (0xff7b72, 210),
    good: (0x8fd694, 114),
    floor: 234,
    heat: &[236, 53, 54, 90, 126, 162, 168, 204, 209, 215, 222, 223],
    above: &[52, 94, 130, 172, 215, 223],
    below: &[17, 24, 25, 32, 75, 153],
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
    ramps: &ON_LIGHT,
    muted: (0x646472, 241),
    faint: (0xb8b8c4, 249),
    accent: (0x007080, 30),
    warning: (0x8f5f00, 94),
    error: (0xc0262d, 160),
    good: (0x1f7a38, 28),
    floor: 255,
    heat: &[230, 223, 222, 216, 215, 209, 203, 167, 161, 125, 89, 53],
    above: &[230, 223, 216, 208, 166, 94],
    below: &[195, 153, 111, 69, 26, 19],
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
        let rgb = self.palette.ramps.heat(self.background, level);
        self.fill(rgb, self.palette.heat, &[" ", "░", "▒", "▓", "█"], level)
    }

    /// The fill for a signed value, at a level from -1 to 1.
    pub fn signed(&self, level: f32) -> Fill {
        let rgb = self.palette.ramps.signed(self.background, level);
        if level < 0.0 {
            self.fill(rgb, self.palette.below, &[" ", "-", "=", "≡"], -level)
        } else {
            self.fill(rgb, self.palette.above, &[" ", "░", "▒", "█"], level)
        }
    }

    /// The nearest that the terminal has to a pixel's colour, if it has any.
    pub fn pixel(&self, rgb: u32) -> Option<Color> {
        self.ink((rgb, nearest_index(rgb))).fg
    }

    fn ink(&self, (rgb, index): Ink) -> Style {
        match self.depth {
            Depth::Full => Style::new().fg(Color::from_u32(rgb)),
            Depth::Indexed => Style::new().fg(Color::Indexed(index)),
            Depth::Plain => Style::new(),
        }
    }

    fn fill(&self, rgb: u32, indexed: &[u8], shades: &[&'static str], level: f32) -> Fill {
        let level = if level.is_nan() { 0.0 } else { level.clamp(0.0, 1.0) };
        let nearest = |steps: usize| (level * steps as f32).round() as usize;
        let text = self.ink(if is_bright(rgb) { BLACK } else { WHITE });
        match self.depth {
            Depth::Full => Fill { glyph: " ", style: text.bg(Color::from_u32(rgb)) },
            Depth::Indexed => {
                let step = nearest(indexed.len()).checked_sub(1);
                let index = step.map_or(self.palette.floor, |i| indexed[i]);
                Fill { glyph: " ", style: text.bg(Color::Indexed(index)) }
            }
            Depth::Plain => Fill { glyph: shades[nearest(shades.len() - 1)], style: text },
        }
    }
}

/// The nearest of xterm's cube of colours and its greys.
fn nearest_index(rgb: u32) -> u8 {
    const CUBE: [u8; 6] = [0, 95, 135, 175, 215, 255];
    let [_, own @ ..] = rgb.to_be_bytes();
    let distance = |other: [u8; 3]| {
        own.iter().zip(other).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>()
    };
    let steps = own.map(|own| {
        (0..6_u8).min_by_key(|&step| CUBE[usize::from(step)].abs_diff(own)).unwrap_or(0)
    });
    let grey = (own.iter().map(|&it| u16::from(it)).sum::<u16>() / 3).saturating_sub(3).min(239)
        as u8
        / 10;
    match distance([8 + 10 * grey; 3]) < distance(steps.map(|step| CUBE[usize::from(step)])) {
        true => 232 + grey,
        false => 16 + 36 * steps[0] + 6 * steps[1] + steps[2],
    }
}

#[cfg(test)]
mod tests {
    use attnscope_engine::colours::luminance;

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
    fn a_pixel_gets_the_nearest_of_256_colours() {
        assert_eq!(
            [0x000000, 0xfe0202, 0x5f87af, 0x444546, 0xffffff].map(nearest_index),
            [16, 196, 67, 238, 231]
        );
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
