//! What a network's screen has in place of a sentence and its guesses: the signal and the outputs.

use attnscope_engine::trace::{Signal, Token};
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::scope::Scope;
use super::widgets::{Bar, Canvas, Hits, Scale, Waveform, bars, figure, waveform_height, width};

/// The most outputs that the side panel lists.
const LISTED: usize = 12;

/// The time at `place` along `tokens`, where token `i` lies from `i` to `i + 1`. Tokens may share
/// frames, so each is given those that are nearest to its middle. A class token has none.
fn time(tokens: &[Token], place: f32) -> Option<f32> {
    let index = place as usize;
    let span = |index: usize| Some(&tokens.get(index)?.span).filter(|span| !span.is_empty());
    let own = span(index)?;
    let edge = |neighbour: Option<usize>, alone: usize| match neighbour.and_then(span) {
        Some(other) => (other.start + other.end + own.start + own.end) as f32 / 4.0,
        None => alone as f32,
    };
    let (start, end) = (edge(index.checked_sub(1), own.start), edge(Some(index + 1), own.end));
    Some(start + (end - start) * place.fract())
}

/// Draws the frames of `tokens`, which share the width evenly.
pub(super) fn draw(canvas: &mut Canvas, signal: &Signal, tokens: &[Token]) {
    let time = |share: f32| time(tokens, share * tokens.len() as f32);
    Waveform { values: &signal.frames.values, channels: signal.frames.width, time }.draw(canvas);
}

/// The lines that the signal would like, but no more than `most`.
pub(super) fn height(signal: &Signal, most: usize) -> usize {
    waveform_height(signal.frames.width).min(most)
}

/// Draws the signal over a band that is tinted as a sentence would be. Returns where each token is.
pub(super) fn strip(canvas: &mut Canvas, scope: &Scope, signal: &Signal) -> Hits<usize> {
    let (theme, tokens, mut hits) = (canvas.theme, scope.attention().keys(), Hits::default());
    let (columns, band) = (canvas.width(), canvas.height().saturating_sub(1));
    draw(&mut canvas.part(0, 0, columns, band), signal, tokens);
    let start = |token: usize| (token * columns).div_ceil(tokens.len());
    for token in 0..tokens.len() {
        let (x, length) = (start(token), start(token + 1) - start(token));
        hits.add(canvas.rect(x, 0, length, usize::MAX), token);
        let tint = scope.map().and_then(|map| {
            let cell =
                map.cell(map.query_axis().index_of(scope.query)?, map.key_axis().index_of(token)?);
            Some(Scale::Heat(map.max()).fill(theme, cell.into()))
        });
        tint.inspect(|&tint| canvas.fill(x, band, length, tint));
    }
    let (name, selected) = match scope.attention().crosses() {
        true => (scope.key_name(), scope.key),
        false => (scope.query_name(), scope.query),
    };
    let middle = start(selected) + start(selected + 1);
    let x = (middle.saturating_sub(width(&name)) / 2).min(columns.saturating_sub(width(&name)));
    canvas.text(x, band, &name, theme.selected());
    hits
}

/// The lines that [`outputs`] takes of `room`.
pub(super) fn outputs_height(signal: &Signal, room: u16) -> u16 {
    (signal.outputs.width.min(LISTED) as u16 + 2).min(room * 3 / 5)
}

/// Draws a window's class scores, highest first, or else the outputs at the selected token.
pub(super) fn outputs(canvas: &mut Canvas, area: Rect, scope: &Scope, signal: &Signal) {
    let theme = canvas.theme;
    let mut scores: Vec<_> = signal.scores(scope.query).iter().copied().enumerate().collect();
    let is_classes = !signal.is_by_token() && signal.outputs.width > 1;
    let (title, place) = match signal.is_by_token() {
        true => ("outputs", format!(" at {}", scope.query_name())),
        false => (if is_classes { "class scores" } else { "output" }, String::new()),
    };
    let shown = usize::from(area.height).saturating_sub(2);
    let foot =
        if shown < scores.len() { format!("{shown} of {}", scores.len()) } else { String::new() };
    let title = vec![Span::styled(title, theme.strong()), Span::styled(place, theme.muted())];
    let foot = match signal.out_of_range {
        Some(_) => Span::styled("out of range", theme.error()),
        None => Span::styled(foot, theme.muted()),
    };
    let mut canvas = canvas.panel(area, title, foot);
    // Scores count only against one another, so their bars start from the lowest.
    let mut floor = 0.0;
    scores.retain(|(_, score)| score.is_finite());
    if is_classes {
        scores.sort_by(|a, b| b.1.total_cmp(&a.1));
        floor = scores.last().map_or(0.0, |lowest| lowest.1);
    }
    let names: Vec<_> = scores.iter().map(|(index, _)| index.to_string()).collect();
    let bar = |(rank, &(_, score)): (usize, &(usize, f32))| Bar {
        number: figure(score),
        selected: is_classes && rank == 0,
        ..Bar::new(&names[rank], score - floor)
    };
    let most = scores.iter().fold(0.0, |most, (_, score)| (score - floor).abs().max(most));
    let scale = if is_classes { Scale::Between(0.0, most) } else { Scale::Signed(most) };
    bars(&mut canvas, &scores.iter().enumerate().map(bar).collect::<Vec<_>>(), scale);
}

/// Where a token comes from, as it follows "is".
pub(super) fn origin(Token { span, .. }: &Token) -> String {
    match span.len() {
        0 => "a learned token, and reads no frame".to_owned(),
        1 => format!("made from frame {}", span.start),
        _ => format!("made from frames {} to {}", span.start, span.end - 1),
    }
}

/// How to read the names of the tokens, by the selected one.
pub(super) fn notice(scope: &Scope) -> String {
    let selected = if scope.attention().crosses() { scope.key } else { scope.query };
    let token = scope.attention().keys().get(selected);
    let example = token.map(|token| format!(" {} is {}.", token.text, origin(token)));
    format!("Time runs from left to right.{}", example.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_tokens_share_out_the_frames_once() {
        let tokens = Token::of_frames(1, [0..4, 2..6, 4..8]);
        let times = [0.5, 1.0, 2.0, 2.5, 3.0, 3.5].map(|place| time(&tokens, place));
        assert_eq!(times, [None, Some(0.0), Some(3.0), Some(4.0), Some(5.0), Some(6.5)]);
    }
}
