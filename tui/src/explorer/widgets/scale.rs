//! From a value to a colour, and the legend that says how.

use ratatui::text::{Line, Span};

use super::text::figure;
use crate::explorer::theme::{Fill, Theme};

/// What a cell holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A number.
    Number(f32),
    /// Nothing: the query may not look at this key.
    Masked,
    /// Nothing known: the row never arrived.
    Missing,
}

impl Value {
    /// The one of two cells to show where only one fits. Keeping the larger keeps a thin stripe
    /// visible, which a mean would wash out.
    #[inline]
    pub(super) fn louder(self, other: Self) -> Self {
        match (self, other) {
            (Self::Missing, _) | (_, Self::Missing) => Self::Missing,
            (Self::Number(a), Self::Number(b)) => {
                Self::Number(if b.abs() > a.abs() { b } else { a })
            }
            (Self::Masked, value) | (value, Self::Masked) => value,
        }
    }
}

/// The range that colours span.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    /// From 0 to this, by the square root, because one large weight would black out the others.
    Heat(f32),
    /// Evenly from the first to the second.
    Between(f32, f32),
    /// From minus this to plus this, in two hues.
    Signed(f32),
}

impl Scale {
    /// Where `value` lies: from 0 to 1, or from -1 to 1 on a signed scale.
    pub fn level(self, value: f32) -> f32 {
        let share = |part: f32, whole: f32| if whole > 0.0 { part / whole } else { 0.0 };
        match self {
            Self::Heat(most) => share(value, most).clamp(0.0, 1.0).sqrt(),
            Self::Between(least, most) => share(value - least, most - least).clamp(0.0, 1.0),
            Self::Signed(most) => share(value, most).clamp(-1.0, 1.0),
        }
    }

    /// The fill for `value`. A masked or missing cell has a mark in place of a colour.
    pub fn fill(self, theme: &Theme, value: Value) -> Fill {
        match value {
            Value::Number(value) => self.fill_at(theme, self.level(value)),
            Value::Masked => Fill { glyph: "·", style: theme.faint() },
            Value::Missing => Fill { glyph: "?", style: theme.warning() },
        }
    }

    pub(super) fn fill_at(self, theme: &Theme, level: f32) -> Fill {
        if matches!(self, Self::Signed(_)) { theme.signed(level) } else { theme.heat(level) }
    }

    /// The colours, with the values at their ends and in their middle.
    pub fn legend(self, theme: &Theme) -> Line<'static> {
        let (first_level, marks) = match self {
            Self::Heat(most) => (0.0, [0.0, most / 4.0, most]),
            Self::Between(least, most) => (0.0, [least, least.midpoint(most), most]),
            Self::Signed(most) => (-1.0, [-most, 0.0, most]),
        };
        let [least, middle, most] = marks.map(|mark| match mark {
            0.0 => "0".to_owned(),
            _ if (0.1..10.0).contains(&mark.abs()) => format!("{mark:.2}"),
            _ => figure(mark),
        });
        let swatch = |step: u8| {
            let fill =
                self.fill_at(theme, first_level + (1.0 - first_level) * f32::from(step) / 9.0);
            Span::styled(fill.glyph, fill.style)
        };
        let mut line = Line::from(Span::styled(format!("{least} "), theme.muted()));
        line.extend((0..5).map(swatch));
        line.push_span(Span::styled(format!(" {middle} "), theme.muted()));
        line.extend((5..10).map(swatch));
        line.push_span(Span::styled(format!(" {most}"), theme.muted()));
        line
    }
}
