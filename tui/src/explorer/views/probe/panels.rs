//! The parts of the Probe screen.

use attnscope_engine::analysis::probe::Headline;
use attnscope_engine::text::{counted, safe};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::findings::{Entry, Findings};
use crate::explorer::widgets::{Canvas, Hits, Scale, Value, clip, figure, scrolled};

/// What a click can land on.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    Head(usize, usize),
    Entry(usize),
}

/// How far from the nearest mention's accuracy the colours go.
pub const REACH: f32 = 0.5;
/// The columns of a panel's frame, and of the layers' numbers.
const FRAME: usize = 4;
const MARGIN: usize = 3;
/// The least columns of a cell, which `100` fills, and the most.
const CELL: (usize, usize) = (3, 6);
/// The least width of the grid's panel, which its legend needs.
const LEGEND: usize = 40;

fn whole_percent(share: f32) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// Draws the claim that the rows support, and returns the lines that it took.
pub fn headline(canvas: &mut Canvas, findings: &Findings) -> usize {
    let (theme, report) = (canvas.theme, &findings.report);
    let source = format!("{} of {}", counted(report.outcomes.len(), "row"), findings.sheet);
    let Some(Headline { layer, head, chosen_on, scored_on, accuracy, interval, nearest }) =
        report.headline
    else {
        canvas.line(
            0,
            0,
            Span::styled(format!("{source}: too few to choose a head"), theme.muted()),
        );
        return 1;
    };
    let [low, high] = interval.map(whole_percent);
    let verdict = if interval[0] > nearest { theme.good() } else { theme.warning() };
    // The first figure is the one in the head's cell. The fair one follows, with the reason for it.
    let overall = whole_percent(report.accuracy[layer][head]);
    let claim = vec![
        Span::styled(
            format!("Chose {}: {overall} right", findings.name((layer, head))),
            theme.strong(),
        ),
        Span::styled(format!(" on all {source}"), theme.muted()),
    ];
    canvas.line(0, 0, claim);
    let start = match canvas.width() {
        ..110 => format!("On the {scored_on} that did not choose it: "),
        _ => format!(
            "It was chosen on {chosen_on} of them, which flatters it. On the other {scored_on}: "
        ),
    };
    let end = format!(" (95%: {low} to {high}), nearest mention {}", whole_percent(nearest));
    let fair = Span::styled(whole_percent(accuracy), verdict.bold());
    canvas.line(
        0,
        1,
        vec![Span::styled(start, theme.muted()), fair, Span::styled(end, theme.muted())],
    );
    2
}

/// The width that the grid takes, out of `room`.
pub fn grid_width(findings: &Findings, room: usize) -> usize {
    let heads = findings.report.accuracy[0].len();
    let cell = (room.saturating_sub(FRAME + MARGIN) * 4 / 5 / heads).clamp(CELL.0, CELL.1);
    (FRAME + MARGIN + heads * cell).max(LEGEND).min(room)
}

/// Each head's accuracy on all rows, coloured by its distance from the nearest mention's.
pub fn grid(
    canvas: &mut Canvas,
    area: Rect,
    findings: &Findings,
    open: (usize, usize),
    hits: &mut Hits<Target>,
) {
    let (theme, accuracy, nearest) =
        (canvas.theme, &findings.report.accuracy, findings.report.nearest);
    let scale = Scale::Signed(REACH);
    let swatch = |gap: f32| {
        let fill = scale.fill(theme, Value::Number(gap));
        Span::styled(fill.glyph, fill.style)
    };
    let mut legend: Line = [-0.4, -0.25, -0.1].map(swatch).into_iter().collect();
    legend.push_span(Span::styled(
        format!(" nearest mention {} ", whole_percent(nearest)),
        theme.muted(),
    ));
    legend.extend([0.1, 0.25, 0.4].map(swatch));
    let heading = vec![
        Span::styled("% right", theme.strong()),
        Span::styled(" on all rows · layer ↓ head →", theme.muted()),
    ];
    let mut canvas = canvas.panel(
        area,
        heading,
        if theme.is_plain() { Line::from(legend.spans[3].clone()) } else { legend },
    );

    let (layers, heads) = (accuracy.len(), accuracy[0].len());
    let (columns, lines) =
        (canvas.width().saturating_sub(MARGIN), canvas.height().saturating_sub(1));
    let cell = (columns / heads).clamp(CELL.0, CELL.1 + 2);
    let tall = (lines / layers).clamp(1, cell / 2);
    let around = |selected: usize, visible: usize, count: usize| {
        let first = scrolled(selected.saturating_sub(visible / 2), selected, visible, count);
        (first..count).take(visible).enumerate()
    };
    let marked = |is_open| if is_open { theme.accent() } else { theme.muted() };
    let centred = |text: String| format!("{:^cell$}", format!("{text:>3}"));
    for (column, head) in around(open.1, columns / cell, heads).filter(|_| !findings.by_layer) {
        canvas.text(MARGIN + column * cell, 0, &centred(head.to_string()), marked(head == open.1));
    }
    for (line, layer) in around(open.0, lines / tall, layers) {
        let (top, middle) = (1 + line * tall, 1 + line * tall + (tall - 1) / 2);
        canvas.text(0, middle, &format!("{layer:2}"), marked(layer == open.0));
        for (column, head) in around(open.1, columns / cell, heads) {
            let (x, share) = (MARGIN + column * cell, accuracy[layer][head]);
            let tint = scale.fill(theme, Value::Number(share - nearest)).style;
            let style = if (layer, head) == open { theme.selected() } else { tint };
            for y in top..top + tall {
                let text =
                    if y == middle { format!("{:.0}", 100.0 * share) } else { String::new() };
                canvas.text(x, y, &centred(text), style);
            }
            hits.add(canvas.rect(x, top, cell, tall), Target::Head(layer, head));
        }
    }
}

/// The skipped rows and the open head's failures, scrolled from `first` to show `selected`.
pub fn list(
    canvas: &mut Canvas,
    area: Rect,
    findings: &Findings,
    open: (usize, usize),
    (selected, first): (usize, &mut usize),
    hits: &mut Hits<Target>,
) {
    let (theme, entries, skipped) =
        (canvas.theme, findings.entries(open), findings.report.skipped.len());
    let heading = format!(
        "{} fails on {} of {}",
        findings.name(open),
        entries.len() - skipped,
        findings.report.outcomes.len()
    );
    let foot = match skipped {
        0 => Span::styled("by line, the worst first", theme.muted()),
        _ => Span::styled(format!("{} skipped", counted(skipped, "row")), theme.warning()),
    };
    let mut canvas = canvas.panel(area, Span::styled(heading, theme.strong()), foot);
    if entries.is_empty() {
        return canvas.notice("No failures.");
    }
    *first = scrolled(*first, selected, canvas.height(), entries.len());
    for (y, (index, entry)) in
        entries.iter().enumerate().skip(*first).take(canvas.height()).enumerate()
    {
        let (line, text, style) = match entry {
            Entry::Skipped(row) => {
                (row.line, format!("skipped: {}", safe(&row.reason)), theme.warning())
            }
            Entry::Failure(outcome) => {
                let ([pronoun, referent, distractor], sentence) =
                    (outcome.row.words(), safe(&outcome.row.sentence));
                let fits = canvas.width() >= 70;
                let text = if fits {
                    sentence.into_owned()
                } else {
                    format!("{pronoun} → {distractor}, not {referent}")
                };
                (outcome.row.line, text, theme.text())
            }
        };
        let (mark, style) = if index == selected { ("▸", theme.accent()) } else { (" ", style) };
        let x = canvas.text(0, y, &format!("{line:3}"), theme.muted());
        canvas.line(x, y, Span::styled(format!("{mark} {text}"), style));
        hits.add(canvas.rect(0, y, usize::MAX, 1), Target::Entry(index));
    }
}

/// The selected row in full.
pub fn detail(canvas: &mut Canvas, entry: Entry, (layer, head): (usize, usize)) {
    let theme = canvas.theme;
    let outcome = match entry {
        Entry::Failure(outcome) => outcome,
        Entry::Skipped(row) => {
            canvas.paragraph(0, &format!("Skipped {row}"), theme.warning());
            return;
        }
    };
    let (row, [right, wrong]) = (&outcome.row, outcome.weights[layer][head]);
    let mut marks = [
        (&row.pronoun, theme.selected()),
        (&row.referent, theme.good()),
        (&row.distractor, theme.error()),
    ];
    marks.sort_by_key(|(word, _)| word.start);
    let (mut sentence, mut done) = (Line::default(), 0);
    for (word, style) in marks {
        sentence.push_span(safe(&row.sentence[done..word.start]));
        sentence.push_span(Span::styled(safe(&row.sentence[word.clone()]), style));
        done = word.end;
    }
    sentence.push_span(safe(&row.sentence[done..]));
    canvas.line(0, 0, sentence);

    let [_, referent, distractor] = row.words();
    let mut x = 0;
    for (role, word, weight, style) in [
        ("referent", referent, right, theme.good()),
        ("distractor", distractor, wrong, theme.error()),
    ] {
        x = canvas.text(x, 1, role, theme.muted()) + 1;
        x = canvas.text(x, 1, &clip(&word, 20), style) + 1;
        x = canvas.text(x, 1, &figure(weight), theme.text()) + 3;
    }
}
