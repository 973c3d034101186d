//! The questions that the explorer asks in fields and menus, and what becomes of the answers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use attnscope_engine::Request;
use attnscope_engine::catalog::Alias;
use attnscope_engine::picture::Bitmap;
use attnscope_engine::text::safe;
use attnscope_engine::trace::Kind;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::command::lookup;
use super::destination::{Destination, Pick, Source};
use super::loader::alias;
use super::overlays::{Action, Choice, Menu, Overlay, Purpose};
use super::saving::Export;
use super::scope::Scope;
use super::state::Explorer;
use super::tab::Tab;
use super::tour;

/// Up to this many bytes, the model reruns at every keystroke.
const PREVIEWED: usize = 400;

impl Explorer {
    pub(super) fn edit_text(&mut self) {
        let Some(scope) = self.scope.clone() else { return };
        self.loader.cancel();
        self.ask(Purpose::Text(Box::new(scope)), "text".into(), self.loader.request().text.clone());
    }

    pub(super) fn edit_second_text(&mut self) {
        let Request { pair, target, chat, .. } = self.loader.request().clone();
        if self.scope.as_ref().is_some_and(|scope| scope.trace.attention(Kind::Cross).is_some()) {
            let title = "target: leave it empty to let the model write it";
            self.ask(Purpose::Target, title.into(), target.unwrap_or_default());
        } else if chat {
            let title = "start of the reply: leave it empty for none";
            self.ask(Purpose::Target, title.into(), target.unwrap_or_default());
        } else {
            let title = "second text of a pair: leave it empty for none";
            self.ask(Purpose::Pair, title.into(), pair.unwrap_or_default());
        }
    }

    pub(super) fn ask_for_picture(&mut self, model: Option<&str>) {
        self.ask(
            Purpose::Picture(model.map(str::to_owned)),
            "the path of a PNG or a JPEG".into(),
            String::new(),
        );
    }

    pub(super) fn ask_where_to_save(&mut self) {
        let Some(scope) = &mut self.scope else { return };
        let own = self.views[self.tab as usize].own_figure(scope);
        let is_sheet = self.tab == Tab::Heads && own.is_none();
        let map = || scope.shown.as_ref().filter(|_| self.tab != Tab::Why)?.figure();
        let Some(figure) = own.or_else(map) else {
            return scope.say("There is nothing to export yet.");
        };
        let export = Export::new(scope, figure, is_sheet);
        let (title, name) = export.question();
        self.ask(Purpose::Export(Arc::new(export)), title, name);
    }

    pub(super) fn type_key(&mut self, key: KeyEvent) {
        self.message = None;
        if let Some(Overlay::Field(field)) = &mut self.overlay
            && field.takes_lines()
            && is_newline(key)
        {
            field.insert("\n");
            self.preview();
        } else if let Some(action) =
            self.overlay.as_ref().and_then(|it| lookup(it.commands(), key.code))
        {
            self.act_on_overlay(action);
        } else if let Some(Overlay::Field(field)) = &mut self.overlay
            && field.key(key)
        {
            self.preview();
        }
    }

    pub(super) fn paste(&mut self, text: &str) {
        if let Some(Overlay::Field(field)) = &mut self.overlay {
            let has_dropped = field.paste(text) && field.takes_lines();
            self.message = has_dropped
                .then(|| "The newline at the end of the paste is dropped. Ctrl-J adds one.".into());
            self.preview();
        }
    }

    pub(super) fn act_on_overlay(&mut self, action: Action) {
        match (action, &mut self.overlay) {
            (Action::Move(step), Some(Overlay::Menu(menu))) => menu.step(step),
            (Action::Move(step), Some(Overlay::Help { top })) => {
                *top = top.saturating_add_signed(step)
            }
            (Action::Accept, Some(Overlay::Menu(menu))) => {
                let selected = menu.selected;
                self.choose(selected);
            }
            (Action::Accept, Some(Overlay::Field(_))) => self.submit(),
            (Action::Clear, Some(Overlay::Field(field))) => field.clear(),
            (Action::Close, Some(Overlay::Field(_))) => self.abandon(),
            (Action::Close, _) => self.overlay = None,
            _ => {}
        }
    }

    fn preview(&mut self) {
        let Some(Overlay::Field(field)) = &self.overlay else { return };
        let Purpose::Text(before) = &field.purpose else { return };
        if field.text().len() <= PREVIEWED && !field.text().trim().is_empty() {
            self.load(self.retold(before, field.text()));
        } else {
            self.loader.cancel();
        }
    }

    /// The same model on another text, on the word that was selected `before` if it is still there.
    fn retold(&self, before: &Scope, text: &str) -> Destination {
        let mut request = self.loader.request().clone();
        if text != request.text {
            request.reply.clear();
        }
        text.clone_into(&mut request.text);
        let query = Some(Pick::near(before.query_text(), before.query));
        Destination { query, ..Destination::run(request) }
    }

    /// The text or the picture in use, on the model `name`. What only suits the old model is left behind.
    fn on_model(&self, name: &str) -> Destination {
        let old = self.loader.request();
        if old.picture.is_some() && alias(name).is_none_or(Alias::reads_pictures) {
            let request = Request {
                picture: old.picture.clone(),
                compute: old.compute,
                ..Request::default()
            };
            return Destination::new(Source::Model { name: Some(name.to_owned()), request });
        }
        let text = Some(old.text.as_str()).filter(|text| !text.is_empty());
        let mut request = Request::new(text.unwrap_or(tour::text_for(name)));
        request.compute = old.compute;
        Destination::new(Source::Model { name: Some(name.to_owned()), request })
    }

    fn submit(&mut self) {
        let Some(Overlay::Field(field)) = &mut self.overlay else { return };
        field.is_submitted = true;
        let Some(Overlay::Field(field)) = &self.overlay else { return };
        let text = field.text().to_owned();
        let mut request = self.loader.request().clone();
        let second = Some(text.clone()).filter(|text| !text.trim().is_empty());
        match &field.purpose {
            Purpose::Text(before) => self.load(self.retold(before, &text)),
            Purpose::Pair => {
                request.pair = second;
                self.load(Destination::run(request));
            }
            Purpose::Target => {
                (request.target, request.reply) = (second, Vec::new());
                self.load(Destination::run(request));
            }
            Purpose::Model => self.load(self.on_model(text.trim())),
            // A file dropped on a terminal arrives in quotes.
            Purpose::Picture(name) => {
                match Bitmap::open(text.trim().trim_matches(['\'', '"']).as_ref()) {
                    Ok(picture) => {
                        let kept = if name.is_some() {
                            Request { compute: request.compute, ..Request::default() }
                        } else {
                            request
                        };
                        let request = Request { picture: Some(picture.into()), ..kept };
                        self.open(Destination::new(Source::Model { name: name.clone(), request }));
                    }
                    Err(error) => self.fail(&format!("{error:#}")),
                }
            }
            Purpose::Export(export) if Path::new(text.trim()).is_file() => {
                self.overlay =
                    Some(Overlay::Menu(Menu::replace(export.clone(), text.trim().into())));
            }
            Purpose::Export(export) => self.export(export.clone(), text.trim().into()),
            Purpose::Prompt => match self.live.as_mut().map(|live| live.prompt(&text)) {
                Some(Err(error)) => self.fail(&format!("{error:#}")),
                _ => self.overlay = None,
            },
            Purpose::Window => match text.trim().parse() {
                Ok(window) => self.open_window(window),
                Err(_) => self.fail("type a whole number, such as 0"),
            },
            Purpose::Answer => {
                self.overlay = None;
                if let Some(scope) = &mut self.scope {
                    self.views[self.tab as usize].on_answer(text, scope);
                }
            }
        }
    }

    /// Closes the field, and takes back what its typing has shown.
    fn abandon(&mut self) {
        let Some(Overlay::Field(field)) = self.overlay.take() else { return };
        if field.is_submitted {
            self.loader.cancel();
        }
        if let Purpose::Text(before) = field.purpose {
            self.loader.revert(before.request().cloned().unwrap_or_default());
            self.scope = Some(*before);
        }
    }

    /// Takes the menu's item at `index`.
    pub(super) fn choose(&mut self, index: usize) {
        let Some(Overlay::Menu(mut menu)) = self.overlay.take() else { return };
        match menu.items.drain(..).nth(index).map(|item| item.choice) {
            Some(Choice::Model(name))
                if alias(name).is_some_and(Alias::reads_pictures)
                    && self.loader.request().picture.is_none() =>
            {
                self.ask_for_picture(Some(name));
            }
            Some(Choice::Model(name)) => self.open(self.on_model(name)),
            Some(Choice::OtherModel) => {
                self.ask(Purpose::Model, "a hub id, or a model's folder".into(), String::new());
            }
            Some(Choice::Stop(index, step)) => self.open_stop(index, step),
            Some(Choice::Download(destination)) => self.load(*destination),
            Some(Choice::Replace(export, path)) => self.export(export, path),
            Some(Choice::OfView(index)) => {
                if let Some(scope) = &mut self.scope {
                    self.views[self.tab as usize].on_choice(index, scope);
                }
            }
            Some(Choice::Nothing) | None => {}
        }
    }

    fn export(&mut self, export: Arc<Export>, path: PathBuf) {
        self.saving = Some(self.jobs.spawn(move |_| {
            export.write(&path)?;
            Ok(format!("Saved {}", safe(&path.to_string_lossy())))
        }));
    }
}

/// Ctrl-J, which every terminal tells from Enter, or Enter with any modifier, where one does.
fn is_newline(key: KeyEvent) -> bool {
    match key.code {
        KeyCode::Enter => !key.modifiers.is_empty(),
        code => code == KeyCode::Char('j') && key.modifiers == KeyModifiers::CONTROL,
    }
}
