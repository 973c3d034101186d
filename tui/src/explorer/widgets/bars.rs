//! Labelled bars with their numbers.

use ratatui::style::Style;
use ratatui::text::Span;

use super::canvas::{Canvas, Hits};
use super::scale::Scale;
use super::text::{clip, figure, width};
use crate::explorer::theme::Theme;

/// One line of a bar chart.
#[derive(Clone, Debug)]
pub struct Bar<'a> {
    /// What the bar is of.
    pub label: &'a str,
    /// Its length.
    pub value: f32,
    /// The number beside it.
    pub number: String,
    /// Whether its label is marked.
    pub selected: bool,
}

impl<'a> Bar<'a> {
    /// An unmarked bar whose number is its value.
    pub fn new(label: &'a str, value: f32) -> Self {
        Self { label, value, number: figure(value), selected: false }
    }
}

/// Draws as many bars as fit, one a line, coloured by `scale`. The longest fills the width.
/// Returns where each is, by its index.
pub fn bars(canvas: &mut Canvas, bars: &[Bar], scale: Scale) -> Hits<usize> {
    let theme = canvas.theme;
    let bars = &bars[..bars.len().min(canvas.height())];
    let labels =
        bars.iter().map(|bar| width(bar.label)).max().unwrap_or(0).min(canvas.width() * 2 / 5);
    let numbers = bars.iter().map(|bar| width(&bar.number)).max().unwrap_or(0);
    let room = canvas.width().saturating_sub(labels + numbers + 2);
    let longest = bars.iter().fold(f32::MIN_POSITIVE, |most, bar| most.max(bar.value.abs()));
    let mut hits = Hits::default();
    for (y, item) in bars.iter().enumerate() {
        let style = if item.selected { theme.accent() } else { theme.text() };
        let label = clip(item.label, labels);
        canvas.text(labels - width(&label), y, &label, style);
        let ink = bar_ink(theme, scale, item.value);
        canvas.text(labels + 1, y, &bar(item.value.abs() / longest, room), ink);
        canvas.right(
            y,
            Span::styled(&item.number, if item.selected { style } else { theme.muted() }),
        );
        hits.add(canvas.rect(0, y, usize::MAX, 1), y);
    }
    hits
}

/// The ink of a bar. A thin one in a colour from either end of the ramp could vanish.
pub fn bar_ink(theme: &Theme, scale: Scale, value: f32) -> Style {
    let level = scale.level(value);
    let fill = scale.fill_at(theme, level.abs().clamp(0.3, 0.85).copysign(level));
    Style { fg: fill.style.bg, ..Style::new() }
}

/// A bar that fills `share` of `columns`, to an eighth of a column.
pub fn bar(share: f32, columns: usize) -> String {
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (share.clamp(0.0, 1.0) * (columns * 8) as f32).round() as usize;
    "█".repeat(eighths / 8) + PARTS[eighths % 8]
}

/// Says in the middle of the canvas what is being waited for, with a bar once a total is known.
pub fn waiting(canvas: &mut Canvas, what: &str, (done, total): (u64, u64)) {
    let theme = canvas.theme;
    let y = canvas.height().saturating_sub(2) / 2;
    canvas.centre(y, Span::styled(what, theme.muted()));
    let length = canvas.width().min(40);
    if let Some(filled) = (length as u64 * done.min(total)).checked_div(total) {
        let x = (canvas.width() - length) / 2;
        canvas.text(x, y + 1, &"─".repeat(length), theme.faint());
        canvas.text(x, y + 1, &"━".repeat(filled as usize), theme.accent());
    }
}
