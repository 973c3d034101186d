//! The lines above and below a step: where it stands in the layer, and the toggles.

use attnscope_engine::trace::WhatIf;
use ratatui::text::{Line, Span};

use super::action::Action;
use super::arithmetic::Arithmetic;
use super::step::Step;
use super::vector::difference;
use crate::explorer::scope::Scope;
use crate::explorer::widgets::{Canvas, Hits, clip, width};

/// Draws the steps in order, with the kernel's own a little louder than the layer around them.
pub fn path(canvas: &mut Canvas, steps: &[Step], current: Step, hits: &mut Hits<Action>) {
    let theme = canvas.theme;
    let columns = |steps: &[Step], form: usize| -> usize {
        steps.iter().map(|step| width(step.names()[form]) + 3).sum()
    };
    let form = usize::from(columns(steps, 1) <= canvas.width());
    let here = steps.partition_point(|step| *step < current).min(steps.len() - 1);
    let fits = |first: &usize| columns(&steps[*first..=here], form) <= canvas.width();
    let mut x = 1;
    for &step in &steps[(0..here).find(fits).unwrap_or(here)..] {
        if x > 1 {
            x = canvas.text(x, 0, "›", theme.faint());
        }
        let style = match step {
            _ if step == current => theme.selected(),
            _ if step.is_attention() => theme.text(),
            _ => theme.muted(),
        };
        let end = canvas.text(x, 0, &format!(" {} ", step.names()[form]), style);
        hits.add(canvas.rect(x, 0, end - x, 1), Action::Open(step));
        x = end;
    }
}

/// Draws the toggles on one head, and the largest change that they make to a weight.
pub fn what_if(
    canvas: &mut Canvas,
    scope: &Scope,
    on: WhatIf,
    arithmetic: Option<&Arithmetic>,
    hits: &mut Hits<Action>,
) {
    let theme = canvas.theme;
    let toggles = [
        ("d", "no ÷√d", on.no_scale, Action::Scale),
        ("U", "no mask", on.no_mask, Action::Mask),
        ("F", "f16", on.f16, Action::Half),
        ("B", "int8", on.int8, Action::Bytes),
    ];
    // A beginner has no use for the kinds of number.
    let count = if scope.is_touring && !on.f16 && !on.int8 { 2 } else { toggles.len() };
    let end = switches(canvas, &toggles[..count], hits);
    let Some(arithmetic) = arithmetic.filter(|arithmetic| arithmetic.is_altered()) else { return };
    let room = canvas.width().saturating_sub(end + 2);
    let verdict = match arithmetic.largest_change() {
        Some((key, change)) => {
            let sign = if change > 0.0 { "+" } else { "" };
            let change = format!("{sign}{}", difference(change));
            let name = clip(&arithmetic.key_names[key], 12);
            let fits = |lead: &str| width(&format!("{lead}{change} at {name}")) <= room;
            let lead = ["largest change ", "largest "].into_iter().find(|lead| fits(lead));
            Line::from_iter([
                Span::styled(lead.unwrap_or_default(), theme.muted()),
                Span::styled(change, theme.warning()),
                Span::styled(" at ", theme.muted()),
                Span::raw(name),
            ])
        }
        None => Line::styled("no weight changes", theme.muted()),
    };
    canvas.part(end, 0, room, 1).right(0, verdict);
}

/// Draws the toggle on the whole model's positions.
pub fn positions(canvas: &mut Canvas, scope: &Scope, hits: &mut Hits<Action>) {
    let off = scope.request().is_some_and(|request| request.no_positions);
    switches(canvas, &[("z", "no positions", off, Action::Positions)], hits);
}

/// Draws toggles, each a key, a name, a state and an action, and returns the column after them.
fn switches(
    canvas: &mut Canvas,
    toggles: &[(&str, &str, bool, Action)],
    hits: &mut Hits<Action>,
) -> usize {
    let theme = canvas.theme;
    let mut x = canvas.text(2, 0, "what if", theme.muted()) + 1;
    for &(key, name, on, action) in toggles {
        let style = if on { theme.warning().reversed() } else { theme.text() };
        let start = x + 1;
        x = canvas.text(start, 0, key, theme.accent());
        x = canvas.text(x, 0, &format!(" {name} "), style);
        hits.add(canvas.rect(start, 0, x - start, 1), action);
    }
    x
}
