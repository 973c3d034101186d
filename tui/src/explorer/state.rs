//! The explorer's state, and how finished work flows into it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use attnscope_engine::analysis::why::Question;
use attnscope_engine::catalog;
use attnscope_engine::text::safe_lines;

use super::destination::{Destination, Pick, Source, Start, gathering_head, opening_token};
use super::jobs::{Derived, Job, Jobs};
use super::live::{Live, Stream};
use super::loader::{Loaded, Loader};
use super::overlays::{Field, Menu, Overlay, Purpose};
use super::scope::{Focus, Scope, Shown, Wish};
use super::tab::Tab;
use super::target::Target;
use super::theme::Theme;
use super::view::AnyView;
use super::widgets::Hits;
use super::{tour, views};

/// A stop's caption, and the view and the map that it speaks of.
pub(super) struct Caption {
    pub text: Arc<str>,
    pub tab: Tab,
    pub page: Option<&'static str>,
    pub subject: Subject,
}

/// All of the scope that the numbers on screen depend on.
#[derive(PartialEq)]
pub(super) struct Subject {
    focus: Focus,
    query: usize,
    /// Only a ranking of the heads changes with the key.
    key: Option<usize>,
    other: Option<String>,
    question: Question,
}

impl Subject {
    pub fn of(scope: &Scope, tab: Tab) -> Self {
        Self {
            focus: scope.focus(),
            query: scope.query,
            key: (tab == Tab::Heads).then_some(scope.key),
            other: scope.other.clone(),
            question: scope.question.clone(),
        }
    }
}

/// The whole explorer, apart from the terminal: events go in, and screens come out.
pub struct Explorer {
    pub(super) theme: Theme,
    pub(super) jobs: Jobs,
    pub(super) loader: Loader,
    /// The board, when the traces come from one.
    pub(super) live: Option<Live>,
    /// `None` until the first trace arrives.
    pub(super) scope: Option<Scope>,
    pub(super) tab: Tab,
    pub(super) views: [Box<dyn AnyView>; Tab::ALL.len()],
    pub(super) overlay: Option<Overlay>,
    pub(super) caption: Option<Caption>,
    /// The stop that was opened last.
    pub(super) stop: Option<usize>,
    /// The ways back to what the user had open each time that the tour was taken up.
    pub(super) own: Vec<Destination>,
    /// Whether the last of those leads to what is on screen.
    pub(super) has_kept_own: bool,
    /// Shown in the footer until the next key.
    pub(super) message: Option<String>,
    /// An export on its way, which yields what to say.
    pub(super) saving: Option<Job<Result<String>>>,
    pub(super) hits: Hits<Target>,
    pub(super) has_quit: bool,
    /// Since when something has been running.
    pub(super) busy_since: Option<Instant>,
    shown: Derived<Focus, Arc<Shown>>,
    /// How many jobs had finished when results were last collected.
    collected: u64,
}

impl Explorer {
    /// An explorer that has begun to load `start`.
    pub fn new(start: Start, theme: Theme) -> Self {
        let mut explorer = Self::empty(theme);
        explorer.message = start.remark.map(|remark| format!("Note: {remark}."));
        if let Source::Model { name, .. } = &start.source {
            explorer.loader.set_flags(name.as_deref(), &start.flags);
        }
        explorer.load(tour::opening(start));
        explorer
    }

    /// An explorer that waits for a board's first sequence.
    pub(super) fn watching(stream: Box<dyn Stream>, theme: Theme) -> Self {
        Self { live: Some(Live::new(stream)), ..Self::empty(theme) }
    }

    fn empty(theme: Theme) -> Self {
        Self {
            theme,
            jobs: Jobs::default(),
            loader: Loader::default(),
            live: None,
            scope: None,
            tab: Tab::Map,
            views: Tab::ALL.map(views::create),
            overlay: None,
            caption: None,
            stop: None,
            own: Vec::new(),
            has_kept_own: false,
            message: None,
            saving: None,
            hits: Hits::default(),
            has_quit: false,
            busy_since: None,
            shown: Derived::default(),
            collected: 0,
        }
    }

    /// Collects finished work and starts what is needed next. It fails only if the start does.
    pub fn sync(&mut self) -> Result<()> {
        self.collected = self.jobs.wait(Duration::ZERO).finished;
        match self.loader.take().map(|result| result.and_then(|(to, it)| self.arrive(to, it))) {
            Some(Err(error)) if self.scope.is_none() => return Err(error),
            Some(Err(error)) => self.fail(&format!("{error:#}")),
            Some(Ok(())) => self.close_submitted_field(),
            None => {}
        }
        if let Some(saved) = self.saving.as_ref().and_then(Job::take) {
            self.saving = None;
            match saved {
                Ok(message) => (self.message, self.overlay) = (Some(message), None),
                Err(error) => self.fail(&format!("{error:#}")),
            }
        }
        // A stream that outran its own maps would never be drawn, so it waits for them.
        if let Some(live) = self.live.as_mut().filter(|_| self.busy_since.is_none()) {
            live.sync(&mut self.scope);
        }
        self.sync_map();
        self.sync_views();
        self.grant_wishes();
        // The view may have selected another head.
        self.sync_map();
        let is_busy = self.jobs.wait(Duration::ZERO).running > 0;
        self.busy_since = is_busy.then(|| self.busy_since.unwrap_or_else(Instant::now));
        Ok(())
    }

    /// Beside a large trace there is room for one more: the next one, or else the visible view's.
    fn sync_views(&mut self) {
        let Some(scope) = &mut self.scope else { return };
        let is_large = scope.is_large();
        for (tab, view) in Tab::ALL.into_iter().zip(&mut self.views) {
            if is_large && self.loader.is_busy() {
                view.on_release();
            } else if tab == self.tab {
                view.on_sync(scope, &self.jobs);
            } else if is_large {
                view.on_shrink();
            } else {
                view.on_rest();
            }
        }
    }

    fn sync_map(&mut self) {
        let Some(scope) = &mut self.scope else { return };
        let focus = scope.focus();
        self.shown.sync(&self.jobs, focus.clone(), |focus, _| {
            Arc::new(Shown { focus: focus.clone(), map: focus.map() })
        });
        // The last map stands in for the next, unless its numbers mean something else.
        let alike = |old: &Focus| {
            (old.kind, old.lens.measure) == (focus.kind, focus.lens.measure)
                && focus.attention().shares_tokens_with(old.layer)
        };
        scope.shown = self.shown.latest().filter(|shown| alike(&shown.focus)).cloned();
    }

    /// Waits for all background work, and for the work that its results start.
    pub fn settle(&mut self) -> Result<()> {
        self.sync()?;
        while self.has_work() {
            ensure!(!self.jobs.wait(Duration::from_secs(1)).panicked, "background work panicked");
            self.sync()?;
        }
        Ok(())
    }

    fn has_work(&self) -> bool {
        let tally = self.jobs.wait(Duration::ZERO);
        tally.running > 0 || tally.finished != self.collected
    }

    /// Whether the screen will change without any event.
    pub(super) fn is_changing(&self) -> bool {
        self.has_work() || self.live.is_some()
    }

    /// Goes to `destination`, after asking if that needs a download.
    pub(super) fn open(&mut self, destination: Destination) {
        match &destination.source {
            Source::Model { name: Some(name), .. } if !catalog::is_cached(name) => {
                self.overlay = Some(Overlay::Menu(Menu::download(name, destination.clone(), None)));
            }
            _ => self.load(destination),
        }
    }

    pub(super) fn load(&mut self, destination: Destination) {
        self.loader.start(destination, self.scope.as_ref(), &self.jobs);
    }

    pub(super) fn ask(&mut self, purpose: Purpose, title: String, text: String) {
        self.overlay = Some(Overlay::Field(Field::new(purpose, title, text)));
    }

    /// Shows a failure where the user is looking: under the field being typed in, or in a box.
    pub(super) fn fail(&mut self, message: &str) {
        match &mut self.overlay {
            Some(Overlay::Field(field)) => field.refuse(safe_lines(message)),
            overlay => *overlay = Some(Overlay::Menu(Menu::failure(safe_lines(message)))),
        }
    }

    fn close_submitted_field(&mut self) {
        self.overlay
            .take_if(|overlay| matches!(overlay, Overlay::Field(field) if field.is_submitted));
    }

    pub(super) fn switch_to(&mut self, tab: Tab) {
        if self.scope.as_ref().is_some_and(|scope| scope.offers(tab)) {
            self.tab = tab;
        }
    }

    /// Carries out what views have asked of the shell.
    pub(super) fn grant_wishes(&mut self) {
        let Some(scope) = &mut self.scope else { return };
        scope.confine();
        for wish in std::mem::take(&mut scope.wishes) {
            match wish {
                Wish::Open(destination) => self.open(*destination),
                Wish::Show(tab) => self.switch_to(tab),
                Wish::Ask { title, line } => self.ask(Purpose::Answer, title, line),
                Wish::Offer { title, items } => {
                    self.overlay = Some(Overlay::Menu(Menu::of_view(title, items)));
                }
                Wish::Say(message) => self.message = Some(message),
            }
        }
    }

    /// Replaces the scope, carrying over as much of the selection as still makes sense.
    fn arrive(&mut self, to: Destination, loaded: Loaded) -> Result<()> {
        let mut scope = Scope::new(loaded.trace.into());
        (scope.engine, scope.unablated) = (loaded.engine, loaded.unablated);
        if let Source::Window(input, _) = &to.source {
            scope.input = Some(Arc::clone(input));
        }
        let old = self.scope.as_ref();
        let has_run = |old: &Scope| old.engine.is_some() || old.input.is_some();
        let same_model = old.filter(|old| has_run(old) && old.engine == scope.engine);
        let usual = match same_model {
            Some(old) => (Some(old.kind), old.layer, old.head),
            None if scope.engine.is_none() || to.layer.or(to.head).is_some() => (None, 0, 0),
            None => tour::showcase(self.loader.resolve(None)),
        };
        scope.kind = to.kind.or(usual.0).unwrap_or(scope.kind);
        (scope.layer, scope.head) = (to.layer.unwrap_or(usual.1), to.head.unwrap_or(usual.2));
        scope.lens = to.lens.or(old.map(|old| old.lens)).unwrap_or_default();
        if old.is_none() {
            // What was asked for on the command line is refused rather than bent to fit.
            let attention = scope.trace.require(scope.kind)?;
            attention.check_head(to.layer.unwrap_or(0), to.head.unwrap_or(0))?;
            attention.check_measure(attention.fitted(scope.lens).measure)?;
        }
        scope.confine();
        let gathering = gathering_head(&scope.trace);
        if let Some(head) =
            gathering.filter(|_| same_model.is_none() && to.layer.or(to.head).is_none())
        {
            (scope.layer, scope.head) = head;
            scope.lens.hide |= scope.trace.photo.is_none();
            scope.confine();
        }
        let alike = same_model.filter(|old| to.stop.is_none() && old.is_long() == scope.is_long());
        scope.shows_map = alike.and_then(|old| old.shows_map);
        let is_pooled = alike.map_or(scope.is_long() && gathering.is_none(), |old| old.all_heads);
        scope.all_heads = is_pooled && to.layer.or(to.head).is_none();
        select(&mut scope, &to, old);
        scope.other = to.other.or(old
            .filter(|_| to.stop.is_none() && !to.is_return)
            .and_then(|old| old.other.clone()));
        // A tour's stop starts afresh. Any other text is asked what the last one was.
        let asked = same_model.filter(|_| to.caption.is_none()).map(|old| old.question.clone());
        scope.question = to.question.or(asked).unwrap_or_default();
        // Switching a head off at a stop leaves it the tour's. Another text is the user's own.
        let text = |scope: &Scope| scope.request().map(|request| request.text.clone());
        let stays = same_model.is_some_and(|old| old.is_touring && text(old) == text(&scope));
        scope.is_touring = to.stop.is_some() || stays && !to.is_return;
        self.has_kept_own = false;

        self.tab =
            to.tab.into_iter().chain([self.tab]).find(|tab| scope.offers(*tab)).unwrap_or(Tab::Map);
        if let Some(page) = to.page {
            self.views[self.tab as usize].on_turn(page);
        }
        self.stop = to.stop.or(self.stop);
        self.caption = to.caption.map(|text| Caption {
            text,
            tab: self.tab,
            page: to.page,
            subject: Subject::of(&scope, self.tab),
        });
        if self.scope.replace(scope).is_some_and(|old| old.is_large()) {
            self.shown = Derived::default();
            self.views.iter_mut().for_each(|view| view.on_release());
        }
        Ok(())
    }
}

/// Selects the tokens that `to` names, or the words selected in `old`, or else a likely pair.
fn select(scope: &mut Scope, to: &Destination, old: Option<&Scope>) {
    let (query, key) = match old {
        // Another model opens on the token that its task head reads.
        Some(old)
            if to.query.is_none()
                && (old.engine == scope.engine || scope.read_token().is_none()) =>
        {
            (
                Pick::at(old.attention().queries(), old.query),
                Pick::at(old.attention().keys(), old.key),
            )
        }
        _ => (to.query.clone(), to.key.clone()),
    };
    let attention = scope.attention().clone();
    let query = query.and_then(|pick| pick.find(attention.queries()));
    scope.query = query.unwrap_or_else(|| opening_token(&scope.trace, scope.kind, scope.layer));
    match key.and_then(|pick| pick.find(attention.keys())).filter(|_| query.is_some()) {
        Some(key) => scope.key = key,
        None => scope.select_strongest_key(),
    }
    scope.confine();
}
