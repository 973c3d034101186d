//! The first view, which is a map or else one query's attention over what was read.

use attnscope_engine::export::Figure;
use ratatui::layout::Position;

use super::map::{self, MapView};
use super::picture::{self, PictureView};
use super::reading::{self, ReadingView};
use super::story::StoryView;
use super::walk::Walk;
use crate::explorer::command::{Command, Rank};
use crate::explorer::jobs::Jobs;
use crate::explorer::scope::{Form, Scope};
use crate::explorer::view::{AnyView, View};
use crate::explorer::widgets::Canvas;

/// A view for each [`Form`].
#[derive(Default)]
pub struct Forms {
    map: MapView,
    text: ReadingView,
    picture: PictureView,
    story: StoryView,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Map(map::Action),
    Text(reading::Action),
    Picture(picture::Action),
    Story(Walk),
    Switch,
    Pool,
}

impl Forms {
    fn shown(&self, scope: &Scope) -> &dyn AnyView {
        match scope.form() {
            Form::Map => &self.map,
            Form::Text => &self.text,
            Form::Picture => &self.picture,
            Form::Story => &self.story,
        }
    }

    fn shown_mut(&mut self, scope: &Scope) -> &mut dyn AnyView {
        match scope.form() {
            Form::Map => &mut self.map,
            Form::Text => &mut self.text,
            Form::Picture => &mut self.picture,
            Form::Story => &mut self.story,
        }
    }
}

fn wrapped<V: View>(
    view: &V,
    scope: &Scope,
    wrap: fn(V::Action) -> Action,
) -> Vec<Command<Action>> {
    view.commands(scope).into_iter().map(|command| command.map(wrap)).collect()
}

impl View for Forms {
    type Action = Action;

    fn commands(&self, scope: &Scope) -> Vec<Command<Action>> {
        let mut commands = match scope.form() {
            Form::Map => wrapped(&self.map, scope, Action::Map),
            Form::Text => wrapped(&self.text, scope, Action::Text),
            Form::Picture => wrapped(&self.picture, scope, Action::Picture),
            Form::Story => wrapped(&self.story, scope, Action::Story),
        };
        let switch = |name| {
            Command::letter("M", name, "Switch between the map and what was read", Action::Switch)
        };
        match (scope.form(), scope.other_form()) {
            (_, None) => {}
            (Form::Map, Some(Form::Picture)) => commands.push(switch("picture")),
            (Form::Map, Some(Form::Story)) => commands.push(switch("story")),
            (Form::Map, Some(_)) => {
                commands.push(switch("words").rank(if scope.is_long() {
                    Rank::Footer
                } else {
                    Rank::Help
                }));
            }
            _ => {
                let name = if scope.all_heads { "one head" } else { "all heads" };
                let help = "Show the mean of all heads, or the selected one";
                let pool = Command::letter("*", name, help, Action::Pool);
                // A board's own keys need the room in the footer.
                let is_story = scope.form() == Form::Story;
                commands
                    .extend([switch("map"), if is_story { pool.rank(Rank::Spare) } else { pool }]);
            }
        }
        commands
    }

    fn act(&mut self, action: Action, scope: &mut Scope) {
        match action {
            Action::Map(action) => self.map.act(action, scope),
            Action::Text(action) => self.text.act(action, scope),
            Action::Picture(action) => self.picture.act(action, scope),
            Action::Story(action) => self.story.act(action, scope),
            Action::Switch => scope.shows_map = Some(scope.form() != Form::Map),
            Action::Pool => scope.all_heads ^= true,
        }
    }

    fn sync(&mut self, scope: &mut Scope, jobs: &Jobs) {
        self.shown_mut(scope).on_sync(scope, jobs);
    }

    fn release(&mut self) {
        self.text.release();
        self.picture.release();
    }

    fn draw(&mut self, scope: &Scope, canvas: &mut Canvas) {
        self.shown_mut(scope).on_draw(scope, canvas);
    }

    fn click(&mut self, position: Position, scope: &mut Scope) {
        self.shown_mut(scope).on_click(position, scope);
    }

    fn caption(&self, scope: &Scope) -> Option<String> {
        self.shown(scope).own_caption(scope)
    }

    fn figure(&self, scope: &Scope) -> Option<Figure> {
        self.shown(scope).own_figure(scope)
    }
}
