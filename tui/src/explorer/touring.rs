//! Walking the tour, and coming back from it to what the user had open.

use attnscope_engine::catalog;

use super::destination::{Destination, Pick, Source};
use super::overlays::{Menu, Overlay};
use super::state::Explorer;
use super::tour;

impl Explorer {
    /// Goes `step` stops on. After the last comes whatever the user had open.
    pub(super) fn walk_tour(&mut self, step: isize) {
        match self.stop.map_or(Some(0), |index| index.checked_add_signed(step)) {
            Some(index) if index < tour::stops().len() => self.open_stop(index, step),
            Some(_) if !self.own.is_empty() => self.leave_tour(),
            Some(_) => self.message = Some("The tour has ended. Press e for its stops.".into()),
            None => self.message = Some("The tour starts here.".into()),
        }
    }

    /// Goes to a stop of the tour, which is walked forwards or, if `step` is negative, backwards.
    pub(super) fn open_stop(&mut self, index: usize, step: isize) {
        self.open_stop_with(index, step, catalog::is_cached);
    }

    pub(super) fn open_stop_with(
        &mut self,
        index: usize,
        step: isize,
        is_cached: fn(&str) -> bool,
    ) {
        let stop = tour::stops()[index];
        let destination = match stop.destination(self.loader.request().compute) {
            Ok(destination) => Destination { stop: Some(index), ..destination },
            Err(error) => return self.fail(&format!("{error:#}")),
        };
        self.keep_own();
        if let Some(model) = stop.model().filter(|model| !is_cached(model)) {
            let skip = Some((tour::past(index, step), step));
            self.overlay = Some(Overlay::Menu(Menu::download(model, destination, skip)));
        } else {
            self.stop = Some(index);
            self.load(destination);
        }
    }

    /// Opens again what was on screen before the tour.
    pub(super) fn leave_tour(&mut self) {
        if let Some(destination) = self.own.pop() {
            self.load(destination);
        }
    }

    /// Notes the way back to what is on screen, unless that is the tour's.
    fn keep_own(&mut self) {
        let Some(scope) = self.scope.as_ref().filter(|scope| !scope.is_touring) else { return };
        let source = match (scope.request(), &scope.input, &scope.trace.signal) {
            (Some(request), ..) => {
                let name = Some(self.loader.resolve(None).to_owned());
                Source::Model { name, request: request.clone() }
            }
            (_, Some(input), Some(signal)) => Source::Window(input.clone(), signal.window),
            _ => Source::Trace(Box::new((*scope.trace).clone())),
        };
        // The key may be pressed again before the first stop has arrived.
        let held = std::mem::replace(&mut self.has_kept_own, true);
        self.own.truncate(self.own.len().saturating_sub(held.into()));
        let attention = scope.attention();
        self.own.push(Destination {
            tab: Some(self.tab),
            kind: Some(scope.kind),
            layer: Some(scope.layer),
            head: Some(scope.head),
            lens: Some(scope.lens),
            query: Pick::at(attention.queries(), scope.query),
            key: Pick::at(attention.keys(), scope.key),
            other: scope.other.clone(),
            question: Some(scope.question.clone()),
            is_return: true,
            ..Destination::new(source)
        });
    }
}
