//! Story: a board's text as it is written, with the words that a token looks at lit, beside the map.

mod page;

use anyhow::Result;
use attnscope_engine::trace::{Story, Token, Trace, sentence};
use ratatui::layout::Position;

use self::page::Page;
use super::gaze::Gaze;
use super::walk::Walk;
use crate::explorer::command::{Command, Rank};
use crate::explorer::jobs::{Derived, Jobs};
use crate::explorer::scope::{Same, Scope};
use crate::explorer::view::View;
use crate::explorer::widgets::{Canvas, clip, percent};

/// One moment of a story. The text and its light are drawn from the same one, so they never disagree.
struct Moment {
    gaze: Gaze,
    story: Story,
    /// What each token gave each key up to itself, as it was written. It is empty if that is not known.
    rows: Vec<Vec<f32>>,
    /// For each token, what the selected query gives its whole word.
    light: Vec<f32>,
}

impl Moment {
    fn new(gaze: &Gaze) -> Result<Self> {
        let (story, tokens) = (gaze.focus.trace.story.clone(), gaze.focus.attention().keys());
        let story = story.unwrap_or_default();
        let rows = (0..tokens.len()).map(|query| match query < story.carried {
            true => carried_row(gaze, &story, query),
            false => gaze.at(&gaze.focus.trace, query).row(),
        });
        let rows = rows.collect::<Result<_>>()?;
        let (row, mut light) = (gaze.row()?, Vec::new());
        for word in tokens.chunk_by(|a, b| a.word == b.word) {
            let own = light.len()..light.len() + word.len();
            let sum = own.filter(|&key| key != gaze.query).map(|key| row[key]).sum::<f32>();
            light.extend(word.iter().map(|token| if is_unseen(token) { 0.0 } else { sum }));
        }
        Ok(Self { gaze: gaze.clone(), rows, story, light })
    }

    fn tokens(&self) -> &[Token] {
        self.gaze.focus.attention().keys()
    }

    /// A token of the word that gets most, other than the query's own, and what that word gets.
    fn brightest(&self) -> Option<(usize, f32)> {
        let own = self.tokens().get(self.gaze.query)?.word;
        let others = (0..self.light.len()).filter(|&key| self.tokens()[key].word != own);
        let lit = others.map(|key| (key, self.light[key])).filter(|&(_, light)| light > 0.0);
        lit.max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

/// The row that a token had in the run before, over the keys that are still in the cache.
fn carried_row(gaze: &Gaze, story: &Story, query: usize) -> Result<Vec<f32>> {
    if query == 0 {
        return Ok(vec![1.0]);
    }
    let before = story.before.clone().map(Same::<Trace>::from);
    let shift = before.as_ref().and_then(|it| it.tokens().len().checked_sub(story.carried));
    let Some((before, shift)) = before.zip(shift) else { return Ok(Vec::new()) };
    // An opening token stays in front.
    let opens = gaze.focus.attention().keys()[0].special;
    let place = |token| if token == 0 && opens { 0 } else { token + shift };
    let row = gaze.at(&before, place(query)).row()?;
    Ok((0..=query).map(|key| row[place(key)]).collect())
}

/// Whether a token is a marker or a line break, which leave nothing on the page to light.
fn is_unseen(token: &Token) -> bool {
    token.special || token.text.replace("\\n", "").is_empty()
}

/// A board's story, beside its map.
#[derive(Default)]
pub struct StoryView {
    moment: Derived<Gaze, Result<Moment>>,
    page: Page,
}

impl View for StoryView {
    type Action = Walk;

    fn commands(&self, _: &Scope) -> Vec<Command<Walk>> {
        vec![
            Walk::arrows("Select the token that looks; End follows the newest"),
            Walk::pages().rank(Rank::Help),
        ]
    }

    fn act(&mut self, action: Walk, scope: &mut Scope) {
        match action {
            Walk::Token(step) => scope.move_query(step),
            Walk::Line { is_below } => scope.query = self.page.neighbour(scope.query, is_below),
            Walk::Scroll(pages) => return self.page.scroll(pages),
        }
        scope.select_strongest_key();
        self.page.follow();
    }

    fn sync(&mut self, scope: &mut Scope, jobs: &Jobs) {
        scope.query = scope.query.max(scope.trace.story.as_ref().map_or(0, |story| story.carried));
        scope.confine();
        self.moment.sync(jobs, Gaze::new(scope), |gaze, _| Moment::new(gaze));
    }

    fn draw(&mut self, scope: &Scope, canvas: &mut Canvas) {
        match self.moment.latest() {
            Some(Ok(moment)) => self.page.draw(canvas, scope, moment),
            Some(Err(error)) => canvas.notice(&format!("{error:#}")),
            None => {}
        }
    }

    fn click(&mut self, position: Position, scope: &mut Scope) {
        scope.query = self.page.at(position).unwrap_or(scope.query);
    }

    fn caption(&self, _: &Scope) -> Option<String> {
        let moment = self.moment.latest()?.as_ref().ok()?;
        let (tokens, query) = (moment.tokens(), moment.gaze.query);
        if query + 1 == moment.story.positions && !tokens[query].special {
            return Some(
                "The board's cache is full. It reads the later half again, and goes on.".into(),
            );
        }
        let Some((key, share)) = moment.brightest() else {
            return Some("Press i to start a story, or to set /temp 0.8 or /seed 7.".into());
        };
        let [own, word] = [query, key].map(|at| {
            let word = tokens[..=query].iter().filter(|token| token.word == tokens[at].word);
            sentence(&Vec::from_iter(word.cloned()))
        });
        let whose = if own.trim() == tokens[query].text { "" } else { "The end of " };
        let (own, word) = (clip(&own, 16), clip(&word, 16));
        Some(format!(
            "{whose}“{own}” looks most at “{word}”, with {} of its attention.",
            percent(share)
        ))
    }
}
