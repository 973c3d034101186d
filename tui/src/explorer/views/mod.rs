//! One module a view.

pub mod compare;
mod forms;
pub mod gaze;
pub mod generate;
pub mod heads;
pub mod map;
pub mod picture;
pub mod probe;
mod reading;
pub mod steps;
mod story;
mod walk;
pub mod why;

use super::tab::Tab;
use super::view::AnyView;

/// The view behind `tab`, as it first opens.
pub(super) fn create(tab: Tab) -> Box<dyn AnyView> {
    match tab {
        Tab::Map => Box::new(forms::Forms::default()),
        Tab::Heads => Box::new(heads::HeadsView::default()),
        Tab::Steps => Box::new(steps::StepsView::default()),
        Tab::Compare => Box::new(compare::CompareView::default()),
        Tab::Probe => Box::new(probe::ProbeView::default()),
        Tab::Generate => Box::new(generate::GenerateView::default()),
        Tab::Why => Box::new(why::WhyView::default()),
    }
}
