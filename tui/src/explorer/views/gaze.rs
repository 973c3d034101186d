//! What one query looks at, in one head or in all.

use anyhow::Result;
use attnscope_engine::export::{Figure, Shown};
use attnscope_engine::trace::{Lens, Map, Trace};
use ratatui::text::{Line, Span};

use super::map::title;
use crate::explorer::scope::{Focus, Same, Scope};
use crate::explorer::theme::Theme;

/// Everything that the row depends on.
#[derive(Clone, Debug, PartialEq)]
pub struct Gaze {
    pub focus: Focus,
    pub query: usize,
    is_pooled: bool,
}

impl Gaze {
    pub fn new(scope: &Scope) -> Self {
        Self { focus: scope.focus(), query: scope.query, is_pooled: scope.pools_heads() }
    }

    /// The same, from a token of another trace.
    pub fn at(&self, trace: &Same<Trace>, query: usize) -> Self {
        Self { focus: Focus { trace: trace.clone(), ..self.focus }, query, ..*self }
    }

    /// What each key token gets. Merged into words, the query is the mean of its pieces.
    pub fn row(&self) -> Result<Vec<f32>> {
        let (Focus { layer, head, lens, .. }, attention) = (&self.focus, self.focus.attention());
        let axis = attention.query_axis(*lens);
        let queries =
            axis.index_of(self.query).map_or(self.query..self.query + 1, |at| axis.span(at));
        match self.is_pooled {
            true => attention.mean_row(attention.places(lens.measure), lens.measure, queries),
            false => attention.mean_row([(*layer, *head)], lens.measure, queries),
        }
    }

    /// Which heads, and which measure.
    pub fn title(&self, theme: &Theme, scope: &Scope) -> Line<'static> {
        let mut line = title(
            theme,
            scope,
            &Focus { lens: Lens { hide: false, ..self.focus.lens }, ..self.focus.clone() },
        );
        if self.is_pooled {
            line = Line::from(vec![
                Span::styled("mean of all heads", theme.strong()),
                Span::styled(format!(" · {}", self.focus.lens.measure.name()), theme.muted()),
            ]);
        }
        line
    }

    /// `map`, described as what the query of this `name` looks at.
    pub fn figure(&self, name: &str, map: Map) -> Figure {
        let Focus { ref trace, kind, layer, head, lens } = self.focus;
        let mut figure = Figure::new(trace, Shown { kind, layer, head, lens }, map.into());
        if self.is_pooled {
            (figure.name, figure.title) = (lens.measure.name().into(), "Mean of all heads".into());
        }
        figure.title += &format!(": what {name} looks at");
        figure
    }
}
