//! The spans of a text, each with the attention that it gets and the score lost by hiding it.

use attnscope_engine::analysis::spans::{By, Span};
use attnscope_engine::analysis::why::{Sweep, signed_among};
use attnscope_engine::text::safe;
use ratatui::text::Span as Styled;

use super::grid::{around, largest};
use crate::explorer::widgets::{Canvas, Hits, Scale, bar, bar_ink, clip, percent, width, wrap};

/// The columns of a number, with the space after it.
const NUMBER: usize = 7;

/// The span that holds `token`, or else the nearest before it.
pub fn selected(spans: &[Span], token: usize) -> usize {
    let holds = spans.iter().position(|span| span.tokens.contains(&token));
    let is_before = |span: &Span| span.tokens.first().is_some_and(|&first| first <= token);
    holds.or_else(|| spans.iter().rposition(is_before)).unwrap_or(0)
}

fn on_one_line(span: &Span) -> String {
    safe(&Vec::from_iter(span.text.split_whitespace()).join(" ")).into_owned()
}

/// Draws a line for each span around that of `token` and, with room to spare, all that this one
/// says. Returns where each span's first token is.
pub fn draw(
    canvas: &mut Canvas,
    sweep: &Sweep,
    attention: Option<&[f32]>,
    token: usize,
) -> Hits<usize> {
    let (theme, spans, lost) = (canvas.theme, sweep.spans(), sweep.effects().concat());
    let (open, has_text) = (selected(spans, token), sweep.by().is_some_and(By::has_text));
    let whole = spans.get(open).filter(|_| has_text).map(on_one_line).unwrap_or_default();
    let below = wrap(&whole, canvas.width()).len();
    let below = if has_text {
        (below + 1).min(canvas.height().saturating_sub(spans.len().min(8) + 1))
    } else {
        0
    };
    let lines = canvas.height().saturating_sub(below + 1);
    let pitch = if lines >= 2 * spans.len() + 2 { 2 } else { 1 };

    let names =
        spans.iter().map(|span| width(&span.name)).max().unwrap_or(0).min(canvas.width() / 3);
    let labels =
        if has_text { canvas.width() * 9 / 20 } else { names.max(width(sweep.unit())) + 2 };
    let column = canvas.width().saturating_sub(labels) / 2;
    for (x, heading) in [(0, sweep.unit()), (labels, "attention"), (labels + column, "score lost")]
    {
        canvas.line(x, 0, Styled::styled(heading, theme.muted()));
    }
    let shares =
        Vec::from_iter(spans.iter().map(|span| attention.map_or(f32::NAN, |it| span.share(it))));
    let (most_seen, most_lost, mut hits) = (largest(&shares), largest(&lost), Hits::default());
    let listed = around(open, lines / pitch, spans.len());
    for (y, index) in (pitch..).step_by(pitch).zip(listed.clone()) {
        let (span, style) =
            (&spans[index], if index == open { theme.accent() } else { theme.text() });
        canvas.text(0, y, &clip(&span.name, names), style);
        if has_text {
            let style = if index == open { theme.text() } else { theme.muted() };
            canvas.text(
                names + 1,
                y,
                &clip(&on_one_line(span), labels.saturating_sub(names + 3)),
                style,
            );
        }
        let (share, lost) = (shares[index], lost[index]);
        for (x, value, number, most, scale) in [
            (labels, share, percent(share), most_seen, Scale::Heat(most_seen)),
            (
                labels + column,
                lost,
                signed_among(lost, most_lost),
                most_lost,
                Scale::Signed(most_lost),
            ),
        ] {
            let number = if value.is_nan() { "·" } else { &number };
            canvas.text(x, y, &format!("{number:>0$}", NUMBER - 1), style);
            let length = bar(value.abs() / most, column.saturating_sub(NUMBER + 1));
            canvas.text(x + NUMBER, y, &length, bar_ink(theme, scale, value));
        }
        span.tokens.first().inspect(|&&first| hits.add(canvas.rect(0, y, usize::MAX, 1), first));
    }
    if below > 1 {
        canvas.paragraph(listed.len() * pitch + 2, &whole, theme.text());
    }
    hits
}
