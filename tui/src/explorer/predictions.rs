//! What the model predicts, before and after heads are switched off.

use std::borrow::Cow;
use std::sync::Arc;

use attnscope_engine::text::safe;
use attnscope_engine::trace::{Kind, Prediction, Task, Token, Trace};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::scope::{Scope, Unablated};
use super::verdict::{self, Tagged};
use super::widgets::{Bar, Canvas, Hits, Scale, bars, clip, percent, width};

const SHOWN: usize = 5;

/// A task head's candidates, or those for the first `[MASK]`, or else for the token after the last.
pub(super) fn of(trace: &Trace) -> &[Prediction] {
    if let Some(verdict) = &trace.verdict {
        return &verdict.candidates;
    }
    match trace.blanks.first() {
        Some(blank) => &blank.candidates,
        None if has_ended(trace) => &[],
        None => &trace.next,
    }
}

/// What to keep of a run with all heads on, to set beside those with some off.
pub(super) fn unablated(trace: &Trace) -> Arc<Unablated> {
    Arc::new(Unablated { candidates: of(trace).into(), verdict: trace.verdict.clone() })
}

/// One of the numbers that [`of`] lists.
pub(super) fn value(trace: &Trace, p: f32) -> String {
    verdict::value(trace.verdict.as_deref(), p)
}

/// The tagged tokens, if the model classifies tokens.
fn tags(scope: &Scope) -> Option<Vec<Tagged<'_>>> {
    let now = scope.trace.verdict.as_ref().filter(|verdict| verdict.task == Task::Tokens)?;
    let before = scope.unablated.as_ref().and_then(|before| before.verdict.as_deref());
    Some(verdict::tagged(scope.trace.tokens(), before, now))
}

/// Whether the text closes with an end marker. A board still guesses then, as no model learned to.
/// A task head reads such a text like any other.
fn has_ended(trace: &Trace) -> bool {
    let tokens = trace.attention(Kind::Decoder).map(|attention| attention.queries());
    let ends = |last: &Token| {
        matches!(&*last.piece, "[EOS]" | "[SEP]") || (last.special && trace.story.is_some())
    };
    trace.verdict.is_none() && matches!(tokens, Some([_, .., last]) if ends(last))
}

/// A candidate's text or, where another among `all` reads the same, its spelling in the vocabulary.
pub(super) fn name<'a>(
    Prediction { token, .. }: &'a Prediction,
    all: impl IntoIterator<Item = &'a Prediction>,
) -> Cow<'a, str> {
    let is_twin = |other: &Prediction| other.token.id != token.id && other.token.text == token.text;
    if all.into_iter().any(is_twin) { safe(&token.piece) } else { token.text.as_str().into() }
}

/// The lines that [`panel`] would like, or 0 if the source predicts nothing.
pub(super) fn height(scope: &Scope) -> u16 {
    if let Some(tags) = tags(scope) {
        return verdict::height(&tags) as u16 + 2;
    }
    // A text that has ended keeps its panel, so that the screen does not jump.
    match of(&scope.trace).len().max(scope.trace.next.len()).min(SHOWN) {
        0 => 0,
        count => count as u16 + 2,
    }
}

/// A candidate's probability. Outside the list, all that is known is that it is below the last.
fn chance(trace: &Trace, list: &[Prediction], id: u32) -> String {
    match (list.iter().find(|listed| listed.token.id == id), list.last()) {
        (Some(listed), _) => value(trace, listed.p),
        (None, last) => format!("<{}%", (last.map_or(1.0, |last| last.p) * 100.0).ceil()),
    }
}

/// The likeliest candidates of either run, each with its probability before and after.
fn changes<'a>(before: &'a Unablated, trace: &'a Trace) -> Vec<(Cow<'a, str>, String, String)> {
    let (before, after) = (&before.candidates, of(trace));
    let mut all: Vec<_> = before.iter().chain(after).collect();
    all.sort_by(|a, b| b.p.total_cmp(&a.p));
    let mut seen = std::collections::HashSet::new();
    all.retain(|listed| seen.insert(listed.token.id));
    let change = |&listed: &&'a Prediction| {
        let id = listed.token.id;
        (name(listed, all.iter().copied()), chance(trace, before, id), chance(trace, after, id))
    };
    all.iter().map(change).collect()
}

/// What the candidates are for, and where in the text that is, in at most `columns`.
fn subject(trace: &Trace, columns: usize) -> (&'static str, String) {
    match trace.blanks.len() {
        _ if let Some(verdict) = &trace.verdict => (verdict::subject(verdict), String::new()),
        0 if width("next token at the end") <= columns => ("next token", " at the end".to_owned()),
        0 => ("next token", " at end".to_owned()),
        1 => ("masked word", String::new()),
        count => ("masked word", format!(" 1 of {count}")),
    }
}

/// Draws the candidates as bars or, with heads off, as a table of before and after.
pub(super) fn panel(canvas: &mut Canvas, area: Rect, scope: &Scope) {
    let (theme, trace) = (canvas.theme, &scope.trace);
    let (now, columns) = (of(trace), usize::from(area.width).saturating_sub(4));
    let (what, place) = subject(trace, columns);
    let title = vec![Span::styled(what, theme.strong()), Span::styled(place, theme.muted())];
    let last = trace.attention(Kind::Decoder).and_then(|attention| attention.queries().last());
    let foot = match (&scope.unablated, last) {
        (Some(_), _) => "before → after".to_owned(),
        (None, Some(last)) => format!("after \"{}\"", clip(&last.text, columns.saturating_sub(8))),
        (None, None) => String::new(),
    };
    let mut canvas = canvas.panel(area, title, Span::styled(foot, theme.muted()));
    if has_ended(trace) {
        return canvas.notice("The text has ended.");
    }
    if let Some(tags) = tags(scope) {
        return verdict::draw_tags(&mut canvas, &tags);
    }
    let Some(before) = &scope.unablated else {
        match trace.verdict.as_ref().filter(|verdict| verdict::needs_table(verdict, columns)) {
            Some(verdict) => verdict::draw_table(&mut canvas, verdict),
            None => drop(candidates(&mut canvas, now, None)),
        }
        return;
    };
    for (y, (text, before, after)) in changes(before, trace).into_iter().enumerate() {
        let before = Span::styled(format!("{before} →"), theme.muted());
        let x = canvas.right(y, Line::from(vec![before, Span::raw(format!("{after:>6}"))]));
        canvas.text(0, y, &clip(&text, x.saturating_sub(1)), theme.text());
    }
}

/// Draws `list` as bars, and returns where each is.
pub(super) fn candidates(
    canvas: &mut Canvas,
    list: &[Prediction],
    selected: Option<usize>,
) -> Hits<usize> {
    let list = &list[..list.len().min(canvas.height())];
    let names: Vec<_> = list.iter().map(|listed| name(listed, list)).collect();
    let items = list.iter().zip(&names).enumerate().map(|(index, (listed, name))| Bar {
        number: percent(listed.p),
        selected: Some(index) == selected,
        ..Bar::new(name, listed.p)
    });
    bars(canvas, &items.collect::<Vec<_>>(), Scale::Heat(1.0))
}

/// Which heads are off and what that did, while any are.
pub(super) fn summary(scope: &Scope) -> Option<String> {
    let before = scope.unablated.as_ref()?;
    let off = scope.request()?.ablate.iter().map(|id| format!("{}.{}", id.site.layer, id.head));
    let moved = changes(before, &scope.trace).into_iter();
    let moved = moved.map(|(text, was, is)| format!("{} {was} → {is}", clip(&text, 40)));
    let tags = tags(scope);
    let moved: Vec<_> = moved.chain(tags.iter().flatten().map(Tagged::change)).take(3).collect();
    let effect = if moved.is_empty() && tags.is_some() {
        "No token is tagged, before or after.".into()
    } else if moved.is_empty() {
        "Later layers change. With a [MASK] in the text, so do the guesses for it.".into()
    } else {
        moved.join("   ")
    };
    Some(format!("Switched off: {}.\n{effect}", off.collect::<Vec<_>>().join(", ")))
}
