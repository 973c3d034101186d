//! One of the table's numbers, worked out line by line.

use attnscope_engine::text::counted;
use ratatui::text::{Line, Span};

use super::arithmetic::{Arithmetic, allowed, entropy, spread};
use super::step::Step;
use super::vector::{CELL, length, number};
use crate::explorer::widgets::{Canvas, clip, figure, percent, width};

/// A line of a calculation: mostly a label, and numbers against the right edge.
enum Entry {
    Heading(&'static str, Vec<&'static str>),
    Term(String, Vec<String>),
    /// Ruled off from the terms above it.
    Result(&'static str, String),
    Note(String),
    Gap,
}

fn term<const N: usize>(label: impl Into<String>, cells: [String; N]) -> Entry {
    Entry::Term(label.into(), cells.into())
}

/// Draws how `step` treats `key`.
pub fn draw(
    canvas: &mut Canvas,
    arithmetic: &Arithmetic,
    step: Step,
    key: usize,
    is_invented: bool,
) {
    let (theme, area) = (canvas.theme, canvas.area());
    let lines = canvas.height().saturating_sub(2);
    let dimension = loudest(&arithmetic.shown.output, 1).first().copied().unwrap_or(0);
    let entries = match step {
        Step::Dot => dot(arithmetic, key, lines),
        Step::Scale => scale(arithmetic, key),
        Step::Mask => mask(arithmetic, key),
        Step::Softmax => softmax(arithmetic, key),
        _ => sum(arithmetic, dimension, lines),
    };
    let title = match step {
        Step::Sum => Line::styled(format!("for dimension {dimension}"), theme.strong()),
        _ => Line::from_iter([
            Span::styled("for ", theme.strong()),
            Span::styled(format!("\"{}\"", clip(&arithmetic.key_names[key], 16)), theme.accent()),
        ]),
    };
    let foot = Span::styled(if is_invented { "invented numbers" } else { "" }, theme.warning());
    write(&mut canvas.panel(area, title, foot), &entries);
}

fn write(canvas: &mut Canvas, entries: &[Entry]) {
    let theme = canvas.theme;
    let mut y = 0;
    for entry in entries {
        let cells = |cells: &mut dyn Iterator<Item = &str>| {
            let cell = if canvas.width() > 30 { CELL + 2 } else { CELL };
            cells.map(|text| format!(" {text:>0$}", cell - 1)).collect::<String>()
        };
        let (label, numbers, styles) = match entry {
            Entry::Heading(label, names) => {
                (*label, cells(&mut names.iter().copied()), [theme.muted(); 2])
            }
            Entry::Term(label, numbers) => (
                &**label,
                cells(&mut numbers.iter().map(String::as_str)),
                [theme.muted(), theme.text()],
            ),
            Entry::Result(label, number) => {
                canvas.text(0, y, &"─".repeat(canvas.width()), theme.faint());
                y += 1;
                (*label, number.clone(), [theme.strong(), theme.accent()])
            }
            Entry::Note(text) => {
                y = canvas.paragraph(y, text, theme.muted());
                continue;
            }
            Entry::Gap => ("", String::new(), [theme.text(); 2]),
        };
        canvas.text(0, y, &clip(label, canvas.width().saturating_sub(width(&numbers))), styles[0]);
        canvas.right(y, Span::styled(numbers, styles[1]));
        y += 1;
    }
}

/// The indices of the `count` largest magnitudes, in their own order.
fn loudest(terms: &[f32], count: usize) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..terms.len()).collect();
    indices.sort_by(|&a, &b| terms[b].abs().total_cmp(&terms[a].abs()));
    indices.truncate(count);
    indices.sort_unstable();
    indices
}

/// A sum in `lines` lines: its largest terms, and the rest as one.
fn terms(terms: &[f32], lines: usize, entry: impl Fn(usize) -> Entry) -> Vec<Entry> {
    let listed = loudest(terms, if terms.len() <= lines { lines } else { lines.saturating_sub(1) });
    let mut entries: Vec<Entry> = listed.iter().map(|&index| entry(index)).collect();
    if listed.len() < terms.len() {
        let rest =
            terms.iter().enumerate().filter(|(index, _)| listed.binary_search(index).is_err());
        let label = format!("{} smaller", terms.len() - listed.len());
        entries.push(term(label, [number(rest.map(|(_, term)| term).sum())]));
    }
    entries
}

fn dot(arithmetic: &Arithmetic, key: usize, lines: usize) -> Vec<Entry> {
    let (q, k, products) = (arithmetic.q(), arithmetic.k(key), arithmetic.products(key));
    let mut entries = vec![Entry::Heading("dim", vec!["q", "k", "q × k"])];
    let dimension = |i: usize| term(i.to_string(), [q[i], k[i], products[i]].map(number));
    entries.extend(terms(&products, lines.saturating_sub(3), dimension));
    entries.push(Entry::Result("q·k", number(arithmetic.shown.dots[key])));
    entries
}

fn scale(arithmetic: &Arithmetic, key: usize) -> Vec<Entry> {
    let Arithmetic { shown, scaled, unscaled, .. } = arithmetic;
    let factor = match arithmetic.scale {
        _ if arithmetic.what_if().no_scale => term("not scaled", []),
        scale if arithmetic.divides_by_root() => {
            term(format!("÷ √{}", arithmetic.q().len()), [number(scale.recip())])
        }
        scale => term("× its own scale", [figure(scale)]),
    };
    let mut entries = vec![term("q·k", [number(shown.dots[key])]), factor];
    entries.extend(arithmetic.softcap.map(|cap| term("capped softly at", [number(cap)])));
    let figures = |label, stages| term(label, [spread(stages), entropy(stages)].map(number));
    entries.extend([
        Entry::Result("score", number(shown.scaled[key])),
        Entry::Gap,
        Entry::Heading("all keys", vec!["spread", "entropy"]),
        figures("unscaled", unscaled),
        figures("scaled", scaled),
        term("all equal", [0.0, (allowed(shown).max(1) as f32).log2()].map(number)),
        Entry::Gap,
        Entry::Note("At an entropy of 0 bits, one key has it all.".to_owned()),
    ]);
    entries
}

fn mask(arithmetic: &Arithmetic, key: usize) -> Vec<Entry> {
    let Arithmetic { shown, real, unmasked, .. } = arithmetic;
    let added = shown.masked[key] - shown.scaled[key];
    let label = match added {
        _ if arithmetic.is_masked(key) => "+ hidden",
        0.0 => "+ allowed",
        _ => "+ bias",
    };
    let keys = arithmetic.keys().len();
    let mut entries = vec![
        term("score", [number(shown.scaled[key])]),
        term(label, [number(added)]),
        Entry::Result("masked", number(shown.masked[key])),
        Entry::Gap,
        Entry::Note(format!("It sees {} of {}.", allowed(shown), counted(keys, "key"))),
    ];
    if allowed(real) < keys {
        let hidden = (0..keys).filter(|&key| real.masked[key] == f32::NEG_INFINITY);
        let share = percent(hidden.map(|key| unmasked.weights[key]).sum());
        let note =
            format!("Without the mask, {share} of its weight goes to keys that it should not see.");
        entries.extend([Entry::Gap, Entry::Note(note)]);
    }
    entries
}

fn softmax(arithmetic: &Arithmetic, key: usize) -> Vec<Entry> {
    let shown = &arithmetic.shown;
    if allowed(shown) == 0 {
        return vec![Entry::Note("Every key is masked, so every weight is 0.".to_owned())];
    }
    let exponentials = arithmetic.exponentials();
    let mut entries = vec![term("score", [number(shown.masked[key])])];
    if let Some(largest) = arithmetic.shift() {
        let shifted = shown.masked[key] - largest;
        entries.extend([term("− the largest", [number(largest)]), term("=", [number(shifted)])]);
    }
    entries.extend([
        Entry::Gap,
        term("e to that power", [figure(exponentials[key])]),
        term("÷ total of exp", [figure(exponentials.iter().sum())]),
        Entry::Result("weight", figure(shown.weights[key])),
    ]);
    entries
}

fn sum(arithmetic: &Arithmetic, dimension: usize, lines: usize) -> Vec<Entry> {
    let shown = &arithmetic.shown;
    let keys: Vec<usize> =
        (0..shown.weights.len()).filter(|&key| !arithmetic.is_masked(key)).collect();
    let value = |key| arithmetic.v(key).get(dimension).copied().unwrap_or(0.0);
    let parts: Vec<f32> = keys.iter().map(|&key| shown.weights[key] * value(key)).collect();
    let mut entries = vec![Entry::Heading("weight", vec!["v", "part"])];
    entries.extend(terms(&parts, lines.saturating_sub(6), |index| {
        let key = keys[index];
        let label = format!("{} {}", figure(shown.weights[key]), arithmetic.key_names[key]);
        term(label, [value(key), parts[index]].map(number))
    }));
    entries.extend([
        Entry::Result("output", number(shown.output.get(dimension).copied().unwrap_or(0.0))),
        Entry::Gap,
        term("output's size", [shown.output.len().to_string()]),
        term("and its length", [number(length(&shown.output))]),
    ]);
    entries
}
