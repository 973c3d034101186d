//! Why: the heads and the tokens behind the model's answer.

mod grid;
mod hidden;
mod inquiry;
mod panels;
mod picker;
#[cfg(test)]
mod tests;

use attnscope_engine::analysis::spans::{By, Span};
use attnscope_engine::analysis::why::{Picture, Question, Sweep, Why, by_size, signed};
use attnscope_engine::export::Figure;
use attnscope_engine::text::safe_lines;
use attnscope_engine::trace::{Measure, names};
use attnscope_engine::{Engine, Request};
use crossterm::event::KeyCode;
use ratatui::layout::Position;

use self::inquiry::Inquiry;
use self::panels::{Page, Target};
use self::picker::Role;
use crate::explorer::command::{Command, Rank, stepped};
use crate::explorer::jobs::Jobs;
use crate::explorer::scope::{Same, Scope};
use crate::explorer::tab::Tab;
use crate::explorer::view::View;
use crate::explorer::widgets::{Canvas, Hits, clip, waiting};

/// The heads and the tokens behind the model's answer.
#[derive(Default)]
pub struct WhyView {
    inquiry: Inquiry,
    /// The picture that was asked for last.
    picture: Option<Picture>,
    /// The spans among which the one with the largest effect has been selected.
    placed: Option<Same<Sweep>>,
    /// What the open menu or field is for. Without a role, it is for text B.
    asked: Option<Role>,
    /// The question whose strongest head has been selected.
    announced: Option<(Same<Engine>, Request, Question)>,
    /// Whether the next question comes with a head of its own, as a stop of the tour does.
    keeps_head: bool,
    hits: Hits<Target>,
}

/// What Why's keys ask for.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    Picture(isize),
    Step(isize),
    Open,
    Pick(Role),
    Swap,
    EditSecond,
    Finer,
    Coarser,
    StartOrStop,
}

impl View for WhyView {
    type Action = Action;

    const FRAMED: bool = false;

    fn commands(&self, scope: &Scope) -> Vec<Command<Action>> {
        let [answer, foil] = [
            Command::letter("a", "answer", "Pick or type the answer", Action::Pick(Role::Answer)),
            Command::letter("f", "foil", "Pick or type its foil", Action::Pick(Role::Foil)),
        ];
        let Some(why) = self.inquiry.why() else { return vec![answer, foil] };
        let picture = self.picture(why);
        let item = match picture {
            Picture::Hidden => self.inquiry.sweep(picture).map_or("token", |sweep| sweep.unit()),
            Picture::Lens => "layer",
            _ => "head",
        };
        let mut commands = vec![
            Command::horizontal(
                "picture",
                "Previous or next picture",
                Action::Picture(-1),
                Action::Picture(1),
            ),
            Command::vertical(
                item,
                "Walk through the list; Home and End go to its ends",
                Action::Step(-1),
                Action::Step(1),
            )
            .key(KeyCode::Home, Action::Step(isize::MIN))
            .key(KeyCode::End, Action::Step(isize::MAX)),
            Command::new("enter", "open", "Open the selected head or span in the Map")
                .key(KeyCode::Enter, Action::Open),
            answer,
            foil,
            Command::letter("b", "text B", "Type the text to patch from", Action::EditSecond),
            Command::letter("S", "swap", "Swap the answer and the foil", Action::Swap)
                .rank(Rank::Spare),
        ];
        commands.retain(|command| command.label != "b" || scope.trace.photo.is_none());
        let is_coarse =
            self.inquiry.sweep(picture).and_then(|it| it.by()).is_some_and(|by| by != By::Token);
        if picture == Picture::Hidden && (is_coarse || self.inquiry.is_within()) {
            let zoom =
                Command::new("+ -", "zoom", "Hide the parts of the selected span, or go back");
            commands.insert(
                2,
                zoom.char('+', Action::Finer).char('-', Action::Coarser).char('=', Action::Finer),
            );
        }
        match self.inquiry.unfinished(picture).map(|sweep| self.inquiry.may_run(sweep)) {
            Some(true) => {
                let stop = Command::new("space", "stop", "Stop the sweep, as Esc does");
                commands.insert(
                    0,
                    stop.char(' ', Action::StartOrStop).key(KeyCode::Esc, Action::StartOrStop),
                );
            }
            Some(false) => {
                let start = Command::new("space", "start", "Start the sweep, or go on with it");
                commands.insert(0, start.char(' ', Action::StartOrStop));
            }
            None => {}
        }
        commands
    }

    fn act(&mut self, action: Action, scope: &mut Scope) {
        match (action, self.inquiry.why().cloned()) {
            (Action::Pick(role), _) => {
                self.asked = Some(role);
                picker::offer(role, scope);
            }
            (Action::EditSecond, _) => {
                self.asked = None;
                let first = scope.request().map(|request| &request.text);
                let line = scope.other.as_ref().or(first).cloned().unwrap_or_default();
                scope.ask("text B, to patch from: change a word, and keep the length", &line);
            }
            (Action::StartOrStop, Some(why)) => self.inquiry.start_or_stop(self.picture(&why)),
            (Action::Finer, Some(_)) => {
                if !self.span(scope).is_some_and(|(span, _)| self.inquiry.go_into(&span)) {
                    scope.say("This has no smaller parts.");
                }
            }
            (Action::Coarser, _) => {
                self.inquiry.go_out();
                self.placed = self.inquiry.sweep(Picture::Hidden).cloned();
            }
            (Action::Picture(step), Some(why)) => {
                let all = why.pictures();
                let at = all.iter().position(|&picture| picture == self.picture(&why));
                self.picture = Some(all[stepped(at.unwrap_or(0), step, all.len())]);
            }
            (Action::Step(step), Some(why)) => self.step(&why, step, scope),
            (Action::Open, Some(why)) => self.open(&why, scope),
            (Action::Swap, Some(why)) => picker::swap(&why, scope),
            (_, None) => {}
        }
    }

    fn page(&self) -> Option<&'static str> {
        self.inquiry.shown().map(|why| self.picture(why)).or(self.picture).map(Picture::name)
    }

    fn turn_to(&mut self, page: &str) {
        self.picture = Picture::named(page).or(self.picture);
        self.keeps_head = true;
    }

    fn sync(&mut self, scope: &mut Scope, jobs: &Jobs) {
        if std::mem::take(&mut self.keeps_head) {
            self.announced = asked_of(scope);
        }
        self.inquiry.ask(scope, jobs);
        let Some(why) = self.inquiry.why().cloned() else { return };
        let picture = self.picture(&why);
        self.announce(picture, scope);
        self.inquiry.pursue(picture, scope, jobs);
    }

    fn rest(&mut self) {
        self.inquiry.pause();
    }

    /// Its results share the trace's memory, and may have taken a long time, so they go only with it.
    fn release(&mut self) {
        (self.inquiry, self.placed) = Default::default();
    }

    fn draw(&mut self, scope: &Scope, canvas: &mut Canvas) {
        self.hits = Hits::default();
        if let Some(error) = self.inquiry.failure() {
            let advice = match scope.question == Question::default() {
                true => "Press i to edit the text, or m for another model.",
                false => "Press a to change the answer, or f for the foil.",
            };
            return canvas.notice(&safe_lines(&format!("{error:#}.\n\n{advice}")));
        }
        let Some(why) = self.inquiry.shown() else {
            return waiting(canvas, "scoring the answer", (0, 0));
        };
        Page { why, inquiry: &self.inquiry, scope, picture: self.picture(why) }
            .draw(canvas, &mut self.hits);
    }

    fn click(&mut self, position: Position, scope: &mut Scope) {
        match self.hits.at(position) {
            Some(Target::Head(layer, head)) if (layer, head) == (scope.layer, scope.head) => {
                self.act(Action::Open, scope);
            }
            Some(Target::Head(layer, head)) => (scope.layer, scope.head) = (layer, head),
            Some(Target::Layer(layer)) => scope.layer = layer,
            Some(Target::Token(token)) => scope.key = token,
            Some(Target::Picture(picture)) => self.picture = Some(picture),
            Some(Target::Role(role)) => self.act(Action::Pick(role), scope),
            None => {}
        }
    }

    fn choose(&mut self, index: usize, scope: &mut Scope) {
        self.asked.inspect(|&role| picker::choose(role, index, scope));
    }

    fn answer(&mut self, line: String, scope: &mut Scope) {
        match self.asked {
            Some(role) => picker::take(role, line, scope),
            None => {
                scope.other = Some(line).filter(|line| !line.trim().is_empty());
                self.picture = Some(Picture::Patched);
            }
        }
    }

    fn caption(&self, scope: &Scope) -> Option<String> {
        let why = self.inquiry.shown().filter(|_| self.inquiry.failure().is_none())?;
        let picture = self.picture(why);
        let off = scope.request()?.ablate.iter().map(|id| format!("{}.{}", id.site.layer, id.head));
        let off = off.collect::<Vec<_>>().join(", ");
        let second = match why.notes.iter().chain(&scope.trace.notes).next() {
            Some(note) => format!("Note: {note}."),
            None if !off.is_empty() => format!("Switched off throughout: {off}."),
            None => self.in_words(why, scope).unwrap_or_default(),
        };
        Some(format!("{}\n{second}", picture.caveat()))
    }

    fn figure(&self, scope: &Scope) -> Option<Figure> {
        let (why, head) = (self.inquiry.why()?, (scope.layer, scope.head));
        Some(match self.picture(why) {
            Picture::Sources => {
                Figure::of_sources(why, head, &why.direct().and_then(|_| why.sources(head).ok())?)
            }
            hidden @ Picture::Hidden => {
                Figure::of_hiding(why, self.inquiry.sweep(hidden)?, self.inquiry.attention()?)
            }
            Picture::Lens => Figure::of_lens(why, self.inquiry.lens()?),
            grid => Figure::of_heads(why, grid, &self.inquiry.heads(grid)?, scope.other.as_deref()),
        })
    }
}

impl WhyView {
    /// The picture to show.
    fn picture(&self, why: &Why) -> Picture {
        let all = why.pictures();
        self.picture.filter(|it| all.contains(it)).unwrap_or(all[0])
    }

    /// The selected span, and the score that is lost by hiding it.
    fn span(&self, scope: &Scope) -> Option<(Span, f32)> {
        let sweep = self.inquiry.sweep(Picture::Hidden)?;
        let index = hidden::selected(sweep.spans(), scope.key);
        Some((sweep.spans().get(index)?.clone(), *sweep.effects().concat().get(index)?))
    }

    /// What the selected number means. Its sign alone is easy to read backwards.
    fn in_words(&self, why: &Why, scope: &Scope) -> Option<String> {
        let (picture, Scope { layer, head, .. }) = (self.picture(why), scope);
        let of_head = || self.inquiry.heads(picture)?.get(*layer)?.get(*head).copied();
        let (change, lost) = match picture {
            Picture::Direct => return Some(why.account()? + "."),
            Picture::Sources | Picture::Lens => return None,
            Picture::Ablated => (format!("head {layer}.{head} switched off"), of_head()?),
            Picture::Patched => (format!("head {layer}.{head} from text B"), of_head()?),
            Picture::Hidden => self
                .span(scope)
                .map(|(span, lost)| (format!("{} hidden", clip(&span.name, 20)), lost))?,
        };
        (!lost.is_nan()).then(|| format!("With {change}, {}.", why.outcome(lost)))
    }

    /// Selects the head or the span with the largest number, once for each question.
    fn announce(&mut self, picture: Picture, scope: &mut Scope) {
        if let Some(sweep) = self.inquiry.sweep(picture).filter(|_| picture == Picture::Hidden) {
            if sweep.is_done() && self.placed.replace(sweep.clone()).as_ref() != Some(sweep) {
                let largest = by_size(&sweep.effects()).first().map(|it| &sweep.spans()[it.1]);
                scope.key = *largest.and_then(|span| span.tokens.first()).unwrap_or(&scope.key);
            }
            return;
        }
        let asked = asked_of(scope);
        let Some(effects) = self.inquiry.heads(picture).filter(|_| self.announced != asked) else {
            return;
        };
        let ranking = by_size(&effects);
        if let Some(&(layer, head, _)) = ranking.first()
            && ranking.len() == effects.len() * effects[0].len()
        {
            (scope.layer, scope.head, self.announced) = (layer, head, asked);
        }
    }

    /// What the user selects stays, even if the sweep then finds something stronger.
    fn step(&mut self, why: &Why, step: isize, scope: &mut Scope) {
        match self.picture(why) {
            Picture::Hidden => {
                self.placed = self.inquiry.sweep(Picture::Hidden).cloned();
                let spans = self.placed.as_ref().map_or(&[][..], |sweep| sweep.spans());
                let spans =
                    Vec::from_iter(spans.iter().filter(|it| !it.tokens.is_empty()).cloned());
                let next = stepped(hidden::selected(&spans, scope.key), step, spans.len());
                scope.key = spans.get(next).map_or(scope.key, |span| span.tokens[0]);
                // A hidden token could not be selected.
                scope.lens.hide &=
                    scope.attention().key_axis(scope.lens).index_of(scope.key).is_some();
            }
            Picture::Lens => scope.layer = stepped(scope.layer, step, scope.attention().layers()),
            grid => {
                self.announced = asked_of(scope);
                let ranking = by_size(&self.inquiry.heads(grid).unwrap_or_default());
                let rank = ranking.iter().position(|it| (it.0, it.1) == (scope.layer, scope.head));
                let next = rank.map_or(0, |rank| stepped(rank, step, ranking.len()));
                if let Some(&(layer, head, _)) = ranking.get(next) {
                    (scope.layer, scope.head) = (layer, head);
                }
            }
        }
    }

    /// Shows the selected head's row for the scored token, and where its direct effect comes from.
    fn open(&self, why: &Why, scope: &mut Scope) {
        let (picture, (layer, head)) = (self.picture(why), (scope.layer, scope.head));
        (scope.query, scope.all_heads) = (why.position(), picture == Picture::Hidden);
        if scope.lens.measure == Measure::Rollout {
            // A rollout is of no one head.
            scope.lens.measure = Measure::Weights;
        }
        scope.show(Tab::Map);
        if picture == Picture::Hidden {
            let (span, attention) =
                (self.span(scope).map(|it| it.0.tokens), self.inquiry.attention());
            let weight = |token: usize| attention.map_or(0.0, |row| row[token]);
            let most = span.into_iter().flatten().max_by(|&a, &b| weight(a).total_cmp(&weight(b)));
            scope.key = most.unwrap_or(scope.key);
            return;
        }
        scope.select_strongest_key();
        let Some((direct, _)) = why.direct() else { return };
        let Ok(sources) = why.sources((layer, head)) else { return };
        let (largest, names) = (by_size(&vec![sources]), names(why.trace().tokens()));
        if matches!(picture, Picture::Direct | Picture::Sources) {
            scope.key = largest.first().map_or(scope.key, |&(_, token, _)| token);
        }
        let part = |&(_, token, effect): &(usize, usize, f32)| {
            format!("{} {}", clip(&names[token], 14), signed(effect))
        };
        let parts: Vec<_> = largest.iter().take(3).map(part).collect();
        scope.say(format!(
            "Direct effect {}, from {}",
            signed(direct[layer][head]),
            parts.join(", ")
        ));
    }
}

/// What is being asked, whichever heads are off.
fn asked_of(scope: &Scope) -> Option<(Same<Engine>, Request, Question)> {
    let request = Request { ablate: Vec::new(), ..scope.request()?.clone() };
    Some((scope.engine.clone()?, request, scope.question.clone()))
}
