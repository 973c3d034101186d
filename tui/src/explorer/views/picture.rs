//! A picture, with what the selected token looks at painted over it.

#[cfg(test)]
mod tests;

use anyhow::Result;
use attnscope_engine::export::Figure;
use attnscope_engine::picture::{Overlay, Photo};
use attnscope_engine::trace::{Cell, Map};
use crossterm::event::KeyCode;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Position;
use ratatui::text::Span;

use super::gaze::Gaze;
use crate::explorer::command::{Command, Rank, stepped};
use crate::explorer::jobs::{Derived, Jobs};
use crate::explorer::scope::Scope;
use crate::explorer::view::View;
use crate::explorer::widgets::{
    Canvas, Hits, columns, figure, overlay_legend, percent, photograph, rows,
};
use crate::explorer::{predictions, signal};

/// The least width of the panels beside the picture, and the columns of a panel's frame.
const SIDE: usize = 26;
const FRAME: usize = 4;

/// A picture under one token's attention.
#[derive(Default)]
pub struct PictureView {
    row: Derived<Gaze, Result<(Gaze, Vec<f32>)>>,
    hits: Hits<usize>,
}

/// What the keys ask of a picture.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// Move by so many rows and columns.
    Move(isize, isize),
    First,
    Strongest,
}

impl View for PictureView {
    type Action = Action;

    fn commands(&self, scope: &Scope) -> Vec<Command<Action>> {
        let crosses = scope.attention().crosses();
        let has_class = !crosses && scope.photo().is_some_and(|photo| photo.first > 0);
        let mut commands = vec![
            Command::new("←↓↑→", if crosses { "token" } else { "patch" }, "Select what looks")
                .key(KeyCode::Left, Action::Move(0, -1))
                .key(KeyCode::Right, Action::Move(0, 1))
                .key(KeyCode::Up, Action::Move(-1, 0))
                .key(KeyCode::Down, Action::Move(1, 0)),
            Command::new(
                "home",
                "class token",
                "Select the first token, which stands for the whole picture",
            )
            .key(KeyCode::Home, Action::First)
            .rank(if has_class && scope.query > 0 { Rank::Footer } else { Rank::Help }),
        ];
        let strongest =
            Command::new("enter", "strongest", "Go to the other patch that this one looks at most");
        commands.extend(
            (!crosses).then(|| strongest.key(KeyCode::Enter, Action::Strongest).rank(Rank::Help)),
        );
        commands
    }

    fn act(&mut self, action: Action, scope: &mut Scope) {
        let Some(photo) = scope.photo().cloned() else { return };
        match (action, photo.place(scope.query)) {
            (Action::First, _) => scope.query = 0,
            (Action::Strongest, _) => {
                let strongest =
                    self.current(scope).and_then(|(_, row)| strongest(&photo, row, scope));
                scope.query = strongest.unwrap_or(scope.query);
            }
            (Action::Move(down, across), _) if scope.attention().crosses() => {
                scope.move_query(down + across)
            }
            (Action::Move(down, across), Some((row, column))) => {
                scope.query = photo
                    .token(stepped(row, down, photo.rows), stepped(column, across, photo.columns));
            }
            (Action::Move(..), None) => {
                scope.query = photo.token(photo.rows / 2, photo.columns / 2)
            }
        }
    }

    fn sync(&mut self, scope: &mut Scope, jobs: &Jobs) {
        self.row.sync(jobs, Gaze::new(scope), |gaze, _| Ok((gaze.clone(), gaze.row()?)));
    }

    fn release(&mut self) {
        self.row = Derived::default();
    }

    fn draw(&mut self, scope: &Scope, canvas: &mut Canvas) {
        if let Some(Err(error)) = self.row.get() {
            return canvas.notice(&format!("{error:#}"));
        }
        self.hits = draw(canvas, scope, self.current(scope).map(|(gaze, row)| (gaze, &row[..])));
    }

    fn click(&mut self, position: Position, scope: &mut Scope) {
        match self.hits.at(position) {
            Some(token) if scope.attention().crosses() => scope.key = token,
            Some(token) => scope.query = token,
            None => {}
        }
    }

    fn caption(&self, scope: &Scope) -> Option<String> {
        let ((gaze, row), photo) =
            (self.current(scope).filter(|_| scope.unablated.is_none())?, scope.photo()?);
        let key = strongest(photo, row, scope)?;
        let (own, on_patches) =
            (name(scope, photo, gaze.query), row[photo.patches()].iter().sum::<f32>());
        let (place, most) = (photo.place(key)?, figure(row[key]));
        let is_patch = !scope.attention().crosses() && photo.place(gaze.query).is_some();
        let aside = if is_patch { ", apart from itself" } else { "" };
        let second = match scope.trace.notes.first() {
            Some(note) => format!("Note: {note}."),
            None if !is_patch && !scope.attention().crosses() => {
                "This is the class token, which gathers the picture. The arrows select a patch."
                    .to_owned()
            }
            None if photo.first > 0 => {
                let share = percent(on_patches / row.iter().sum::<f32>());
                format!("The patches get {share} of its attention. The rest is not on the picture.")
            }
            None => gaze.focus.lens.measure.caveat().to_owned(),
        };
        Some(format!(
            "{own} looks most at row {}, column {} ({most}){aside}.\n{second}",
            place.0, place.1
        ))
    }

    fn figure(&self, scope: &Scope) -> Option<Figure> {
        let ((gaze, row), photo) = (self.current(scope)?, scope.photo()?);
        let empty = Map::from_cells(Vec::new(), Vec::new(), |_, _| Cell::Masked);
        Some(gaze.figure(&name(scope, photo, gaze.query), empty).on_photo(
            photo,
            row,
            Overlay::Attention,
        ))
    }
}

impl PictureView {
    /// The newest row of the picture on screen.
    fn current(&self, scope: &Scope) -> Option<&(Gaze, Vec<f32>)> {
        let latest = self.row.latest()?.as_ref().ok();
        latest.filter(|(gaze, row)| {
            gaze.focus.trace == scope.trace && row.len() == scope.attention().keys().len()
        })
    }
}

/// Draws the picture under a row of attention, the plain picture, and what the model says of it.
/// Returns where each patch is.
pub(in crate::explorer) fn draw(
    canvas: &mut Canvas,
    scope: &Scope,
    row: Option<(&Gaze, &[f32])>,
) -> Hits<usize> {
    let (theme, mut hits) = (canvas.theme, Hits::default());
    let Some(photo) = scope.photo() else { return hits };
    let side = if canvas.width() < 2 * SIDE { 0 } else { SIDE };
    let room = [canvas.width().saturating_sub(side + FRAME), 2 * canvas.height().saturating_sub(2)];
    let (largest, half) = (photo.bitmap.size_within(room)[0] + FRAME, canvas.width() / 2);
    // The two pictures are alike in size where that costs the first little.
    let wide = if side > 0 && 4 * largest <= 5 * half { half } else { largest };
    let [left, right] = columns(canvas.area(), [Length(wide as u16), Fill(1)]);
    let said = match &scope.trace.signal {
        Some(signal) => signal::outputs_height(signal, right.height).min(right.height * 2 / 5),
        None => predictions::height(scope).min(right.height * 2 / 5),
    };
    let [upper, lower] = rows(right, [Fill(1), Length(said)]);
    match &scope.trace.signal {
        Some(signal) => signal::outputs(canvas, lower, scope, signal),
        None => predictions::panel(canvas, lower, scope),
    }

    let values = row.map(|(_, row)| &row[photo.patches()]);
    let mut title = row.map(|(gaze, _)| gaze.title(theme, scope)).unwrap_or_default();
    let looker = Span::styled(name(scope, photo, scope.query), theme.accent());
    title.spans.splice(..0, [looker, Span::styled(" in ", theme.strong())]);
    let legend =
        values.map(|values| overlay_legend(theme, values.iter().copied().fold(0.0, f32::max)));
    let plain = Span::styled("the picture", theme.strong());
    let grid = Span::styled(format!("{} × {} patches", photo.columns, photo.rows), theme.muted());
    let selected = if scope.attention().crosses() { &[][..] } else { &[scope.query] };
    for (area, title, foot, values) in [
        (left, title, legend.unwrap_or_default(), values),
        (upper, plain.into(), grid.into(), None),
    ] {
        let mut inside = canvas.panel(area, title, foot);
        let drawn =
            photograph(&mut inside, photo, values.map(|values| (values, Overlay::Attention)));
        drawn.mark(&mut inside, photo, selected);
        hits.merge(drawn.hits(photo), |token| token);
    }
    hits
}

/// The patch that `row` gives most, other than the selected one.
fn strongest(photo: &Photo, row: &[f32], scope: &Scope) -> Option<usize> {
    let others = photo.patches().filter(|&key| scope.attention().crosses() || key != scope.query);
    others.max_by(|&a, &b| row[a].total_cmp(&row[b]))
}

fn name(scope: &Scope, photo: &Photo, query: usize) -> String {
    match photo.place(query) {
        _ if scope.attention().crosses() => scope.query_name(),
        Some((row, column)) => format!("r{row}c{column}"),
        None if query == 0 => "[CLS]".to_owned(),
        None => format!("token {query}"),
    }
}
