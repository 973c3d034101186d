//! One stop of the tour, and where it leads.

use anyhow::Result;
use attnscope_engine::Request;
use attnscope_engine::analysis::why::Question;
use attnscope_engine::trace::{Compute, Kind, Lens, Trace};

use crate::explorer::destination::{Destination, Pick, Source};
use crate::explorer::tab::Tab;

/// One stop of the tour.
#[derive(Clone, Copy, Debug)]
pub(in crate::explorer) struct Stop {
    /// The title of its chapter, which needs at most one model.
    pub chapter: &'static str,
    pub title: &'static str,
    /// Two lines that fit a screen of 80 columns.
    pub caption: &'static str,
    pub subject: Subject,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::explorer) enum Subject {
    Scene(Scene),
    /// A worked sum in invented numbers, and the page of Steps that shows it.
    Sum(fn() -> Result<Trace>, &'static str),
}

/// A model's run on a text, and the place in it that a caption speaks of.
#[derive(Clone, Copy, Debug)]
pub(in crate::explorer) struct Scene {
    pub model: &'static str,
    pub text: &'static str,
    pub kind: Option<Kind>,
    pub head: (usize, usize),
    pub query: &'static str,
    pub key: &'static str,
    pub tab: Tab,
    /// Which of the view's pages.
    pub page: Option<&'static str>,
    /// A second text, to compare with or to patch from.
    pub other: Option<&'static str>,
    /// The answer that Why explains, and its foil.
    pub question: Option<[&'static str; 2]>,
}

impl Stop {
    pub(super) fn scene(&self) -> Option<Scene> {
        match self.subject {
            Subject::Scene(scene) => Some(scene),
            Subject::Sum(..) => None,
        }
    }

    pub fn model(&self) -> Option<&'static str> {
        self.scene().map(|scene| scene.model)
    }

    /// Its model and its view, for the list.
    pub fn place(&self) -> String {
        let (model, tab) = self.scene().map_or(("", Tab::Steps), |scene| (scene.model, scene.tab));
        format!("{:<9}{model}", tab.title())
    }

    pub fn destination(&self, compute: Compute) -> Result<Destination> {
        let destination = match self.subject {
            Subject::Scene(scene) => scene.destination(Request { compute, ..Request::default() }),
            Subject::Sum(trace, page) => Destination {
                tab: Some(Tab::Steps),
                page: Some(page),
                lens: Some(Lens::default()),
                ..Destination::new(Source::Trace(trace()?.into()))
            },
        };
        Ok(Destination { caption: Some(self.caption.into()), ..destination })
    }
}

impl Scene {
    /// On `model`, the Map of `head` with `query` looking at `key`.
    pub(super) const fn new(
        model: &'static str,
        head: (usize, usize),
        [query, key]: [&'static str; 2],
        text: &'static str,
    ) -> Self {
        Self {
            model,
            text,
            kind: None,
            head,
            query,
            key,
            tab: Tab::Map,
            page: None,
            other: None,
            question: None,
        }
    }

    pub(super) const fn in_view(self, tab: Tab) -> Self {
        Self { tab, ..self }
    }

    pub(super) const fn on_page(self, tab: Tab, page: &'static str) -> Self {
        Self { tab, page: Some(page), ..self }
    }

    /// In Compare, beside `other`.
    pub(super) const fn against(self, other: &'static str) -> Self {
        Self { tab: Tab::Compare, other: Some(other), ..self }
    }

    /// In Why, on the direct effects for an answer and its foil, with `other` to patch from.
    pub(super) const fn asking(self, question: [&'static str; 2], other: &'static str) -> Self {
        Self { question: Some(question), other: Some(other), ..self.on_page(Tab::Why, "direct") }
    }

    pub(super) fn destination(self, mut request: Request) -> Destination {
        self.text.clone_into(&mut request.text);
        Destination {
            tab: Some(self.tab),
            page: self.page,
            kind: self.kind,
            layer: Some(self.head.0),
            head: Some(self.head.1),
            lens: Some(Lens::default()),
            query: Some(Pick::near(self.query, usize::MAX)),
            key: Some(Pick::near(self.key, usize::MAX)),
            other: self.other.map(str::to_owned),
            question: self.question.map(|[answer, foil]| Question::typed(answer, foil)),
            ..Destination::new(Source::Model { name: Some(self.model.to_owned()), request })
        }
    }
}
