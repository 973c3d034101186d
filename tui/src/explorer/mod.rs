//! The interactive explorer, and the picture that `show` prints.
//!
//! An event becomes an action through a list of commands, the action changes the state,
//! and the state is drawn. Anything slow runs as a job. The shell holds what all views
//! share (the scope); each view holds the rest itself.

mod action;
mod command;
mod destination;
mod draw;
mod event;
mod frame;
mod jobs;
mod live;
mod loader;
mod overlays;
mod paste;
mod predictions;
mod print;
mod questions;
mod saving;
mod scope;
mod signal;
#[cfg(unix)]
mod signals;
mod state;
mod tab;
mod target;
mod terminal;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod theme;
mod tour;
mod touring;
mod verdict;
mod view;
mod views;
mod widgets;

use std::time::Duration;

use anyhow::{Context, Result, ensure};

pub use destination::{Input, Source, Start, opening_token};
pub use print::show;
pub use state::Explorer;
use terminal::Screen;
pub use theme::{Depth, Theme};

use attnscope_engine::trace::{Kind, Trace};
use attnscope_host::Feed;

/// A job that ends within this is waited for, so that its result and the key that asked for it
/// appear in one frame.
const BLINK: Duration = Duration::from_millis(8);
/// The time between frames while something is in progress.
const FRAME: Duration = Duration::from_millis(25);
/// How often an idle explorer looks for a signal.
const IDLE: Duration = Duration::from_millis(200);

/// Runs the explorer until the user quits. It fails if `start` cannot be opened.
pub fn run(start: Start) -> Result<()> {
    interact(Explorer::new(start, Theme::detect()))
}

/// The layer and head that `trace` opens on when none is asked for: the best-known, if any is.
pub fn opening_head(trace: &Trace, kind: Kind) -> (usize, usize) {
    if let Some(head) = trace.photo.as_ref().and_then(|_| destination::gathering_head(trace)) {
        return head;
    }
    let (its_kind, layer, head) = tour::showcase(&trace.model);
    let is_there = trace.attention(kind).is_some_and(|it| it.check_head(layer, head).is_ok());
    if is_there && its_kind.is_none_or(|its_kind| its_kind == kind) {
        (layer, head)
    } else {
        (0, 0)
    }
}

/// Shows a board's stream until the user quits.
pub fn live(feed: Feed) -> Result<()> {
    interact(Explorer::watching(Box::new(feed), Theme::detect()))
}

fn interact(mut explorer: Explorer) -> Result<()> {
    let mut screen = Screen::take().context("cannot use the terminal")?;
    let mut is_stale = true;
    while !explorer.has_quit && !screen.is_lost() {
        if is_stale {
            explorer.sync()?;
            if explorer.jobs.wait(BLINK).running == 0 {
                explorer.sync()?;
            }
            screen.draw(|buffer| {
                explorer.draw(buffer);
                widgets::pin_syllables(buffer);
            })?;
        }
        is_stale = explorer.is_changing();
        // All waiting events go before the next frame, so that a held key never lags behind.
        let mut patience = if is_stale { FRAME } else { IDLE };
        // A view lays itself out when it is first drawn, so keys typed ahead of it wait for that.
        let tab = explorer.tab;
        while !explorer.has_quit
            && explorer.tab == tab
            && let Some(event) = screen.event(patience)?
        {
            is_stale |= explorer.handle(&event);
            patience = Duration::ZERO;
        }
    }
    ensure!(!screen.has_panicked(), "background work failed; the message above says where");
    Ok(())
}
