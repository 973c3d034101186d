//! `show`: the Map, printed once.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};
use crossterm::style::StyledContent;
use ratatui::backend::IntoCrossterm;
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

use super::destination::Start;
use super::frame::{self, Sentences};
use super::predictions;
use super::scope::Scope;
use super::signal;
use super::state::Explorer;
use super::theme::Theme;
use super::view::View;
use super::views::gaze::Gaze;
use super::views::map::MapView;
use super::views::picture;
use super::widgets::{Canvas, LONG, width, wrap};

/// The width without a terminal to measure, and the most that is used in one.
const COLUMNS: u16 = 100;
const MOST_COLUMNS: u16 = 120;

/// Prints one head on standard output, in colour if that is a terminal.
/// The trace's notes go to `note`.
pub fn show(start: Start, note: impl Fn(&str)) -> Result<()> {
    let theme = Theme::detect();
    let remark = start.remark;
    let mut explorer = Explorer::new(start, theme);
    explorer.settle()?;
    let scope = explorer.scope.as_ref().context("nothing was loaded")?;
    if let Some(Err(error)) = scope.shown.as_ref().map(|shown| &shown.map) {
        anyhow::bail!("{error:#}");
    }
    remark.into_iter().for_each(&note);
    scope.trace.notes.iter().for_each(|remark| note(remark));
    let is_terminal = io::stdout().is_terminal();
    let size =
        is_terminal.then(crossterm::terminal::size).and_then(Result::ok).filter(|size| size.0 > 0);
    let picture = picture(scope, &theme, size.map_or(COLUMNS, |size| size.0.min(MOST_COLUMNS)));
    Ok(write_out(&picture, is_terminal, &mut io::BufWriter::new(io::stdout().lock()))?)
}

/// The header, the whole text, the Map at the height that holds it, and the caption.
fn picture(scope: &Scope, theme: &Theme, columns: u16) -> Buffer {
    let inside = usize::from(columns).saturating_sub(2);
    let sentences = Sentences::new(scope, theme);
    let signal = scope.timeline();
    let text = if signal.is_some() || scope.photo().is_some() {
        (0, 0)
    } else {
        sentences.heights(inside, 40)
    };
    let (queries, keys) = scope.map().map_or((0, 0), |map| (map.queries().len(), map.keys().len()));
    let grid = if queries.max(keys) > LONG {
        queries.div_ceil(2).min(inside / 3) + 3
    } else {
        queries + 5
    };
    let grid = grid + signal.map_or(0, |signal| signal::height(signal, usize::MAX));
    let grid = grid.max(2 * usize::from(predictions::height(scope)));
    let grid = if scope.photo().is_some() { inside / 4 + 2 } else { grid };
    let caption = frame::caption(scope, "");
    let top = 2 + text.0 + text.1;
    let lines = top + grid + wrap(&caption, inside).len();

    let mut buffer = Buffer::empty(Rect::new(0, 0, columns, lines as u16));
    let mut canvas = Canvas::new(theme, &mut buffer);
    frame::header(&mut canvas.part(1, 0, inside, 1), Some(scope), None, false);
    sentences.draw(&mut canvas.part(1, 2, inside, usize::MAX), text);
    let (gaze, view) = (Gaze::new(scope), &mut canvas.part(0, top, usize::MAX, grid));
    match scope.photo().and_then(|_| gaze.row().ok()) {
        Some(row) => drop(picture::draw(view, scope, Some((&gaze, &row)))),
        None => MapView::whole().draw(scope, view),
    }
    canvas.part(1, top + grid, inside, usize::MAX).paragraph(0, &caption, theme.muted());
    buffer
}

/// Each line's runs of one style, without the cells that wide characters cover.
pub(super) fn runs(buffer: &Buffer) -> impl Iterator<Item = Vec<(Style, String)>> {
    buffer.content.chunks(usize::from(buffer.area.width.max(1))).map(|cells| {
        let used = cells.iter().rposition(|cell| *cell != Cell::EMPTY).map_or(0, |last| last + 1);
        let mut runs: Vec<(Style, String)> = Vec::new();
        let mut x = 0;
        while let Some(cell) = cells[..used].get(x) {
            let set = |colour| Some(colour).filter(|colour| *colour != Color::Reset);
            let style = Style {
                fg: set(cell.fg),
                bg: set(cell.bg),
                ..Style::new().add_modifier(cell.modifier)
            };
            match runs.last_mut() {
                Some((last, text)) if *last == style => text.push_str(cell.symbol()),
                _ => runs.push((style, cell.symbol().to_owned())),
            }
            x += width(cell.symbol()).max(1);
        }
        runs
    })
}

fn write_out(buffer: &Buffer, is_styled: bool, out: &mut impl Write) -> io::Result<()> {
    for line in runs(buffer) {
        for (style, text) in line {
            let style = if is_styled { style } else { Style::new() };
            write!(out, "{}", StyledContent::new(style.into_crossterm(), text))?;
        }
        writeln!(out)?;
    }
    out.flush()
}
