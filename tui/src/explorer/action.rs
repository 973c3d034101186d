//! The keys that work in every view, and what they do.

use attnscope_engine::trace::{Kind, Measure};
use crossterm::event::KeyCode;

use super::command::{Command, Rank, stepped};
use super::destination::{Destination, Source, first_look};
use super::live;
use super::overlays::{Menu, Overlay, Purpose};
use super::scope::Scope;
use super::state::Explorer;
use super::tab::Tab;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Show(Tab),
    NextTab(isize),
    Layer(isize),
    Head(isize),
    Query(isize),
    Key(isize),
    Window(isize),
    PickWindow,
    NextKind,
    NextMeasure,
    MergeWords,
    HideSpecial,
    Ablate,
    RestoreHeads,
    Edit,
    EditSecond,
    OtherPicture,
    Chat,
    Models,
    Tour,
    NextStop(isize),
    Live(live::Action),
    Prompt,
    Save,
    Back,
    Help,
    Quit,
}

/// Two keys that step back and forth.
fn stepper(
    label: &'static str,
    name: &'static str,
    help: &'static str,
    action: fn(isize) -> Action,
) -> Command<Action> {
    let keys = label.chars().step_by(2).zip([-1, 1]);
    keys.fold(Command::new(label, name, help), |command, (key, step)| {
        command.char(key, action(step))
    })
}

fn selection_commands(scope: &Scope, rank: Rank) -> Vec<Command<Action>> {
    let several = |count: usize| if count > 1 { rank } else { Rank::Help };
    let attention = scope.attention();
    let mut commands = vec![
        stepper("[ ]", "layer", "Previous or next layer", Action::Layer)
            .rank(several(attention.layers())),
        stepper(", .", "head", "Previous or next head", Action::Head)
            .rank(several(attention.heads_under(scope.lens.measure))),
        stepper("p n", "token", "Previous or next token that looks (the query)", Action::Query)
            .rank(Rank::Help),
        stepper("P N", "key", "Previous or next token that is looked at (the key)", Action::Key)
            .rank(Rank::Help),
    ];
    if scope.trace.attentions().len() > 1 {
        let help = "Encoder, decoder or cross-attention";
        commands.insert(0, Command::letter("A", "attention", help, Action::NextKind).rank(rank));
    }
    commands
}

fn window_commands() -> [Command<Action>; 2] {
    [
        stepper("< >", "window", "Previous or next window of the signal", Action::Window),
        Command::letter("g", "go to", "Go to a window by its number", Action::PickWindow)
            .rank(Rank::Spare),
    ]
}

fn source_commands(scope: &Scope) -> Vec<Command<Action>> {
    let mut commands = vec![Command::letter("m", "model", "Pick a model", Action::Models)];
    if scope.has_text() {
        let help = "Edit the second text: a pair, or T5's target";
        commands.insert(
            0,
            Command::letter("i", "edit", "Edit the text; pasting works too", Action::Edit),
        );
        commands
            .push(Command::letter("I", "second text", help, Action::EditSecond).rank(Rank::Help));
    } else if scope.engine.is_some() {
        commands.insert(
            0,
            Command::letter("i", "picture", "Open another picture", Action::OtherPicture),
        );
    }
    if scope.engine.is_some() {
        commands.extend([
            Command::letter(
                "x",
                "switch off",
                "Switch this head off or on, and rerun",
                Action::Ablate,
            )
            .rank(Rank::Spare),
            Command::letter("X", "switch on", "Switch all heads back on", Action::RestoreHeads)
                .rank(if scope.unablated.is_some() { Rank::Pinned } else { Rank::Help }),
        ]);
    }
    if scope.engine.as_ref().is_some_and(|engine| engine.has_chat_template()) {
        let help = "Wrap the text in the chat template, or unwrap it; I starts the reply";
        commands.insert(1, Command::letter("c", "chat", help, Action::Chat));
    }
    commands
}

fn tour_commands(scope: &Scope) -> [Command<Action>; 3] {
    let (on, back) =
        if scope.is_touring { (Rank::Pinned, Rank::Footer) } else { (Rank::Footer, Rank::Help) };
    [
        Command::letter(
            "t",
            if scope.is_touring { "next stop" } else { "tour" },
            "Go to the next stop of the tour",
            Action::NextStop(1),
        )
        .rank(on),
        Command::letter("T", "back", "Go back a stop", Action::NextStop(-1)).rank(back),
        Command::letter("e", "stops", "List the stops of the tour", Action::Tour).rank(back),
    ]
}

fn lens_commands() -> [Command<Action>; 4] {
    [
        Command::letter("v", "measure", "Weights, contribution or rollout", Action::NextMeasure),
        Command::letter("w", "words", "Merge sub-word pieces into words", Action::MergeWords),
        Command::letter(
            "s",
            "specials",
            "Hide special tokens and the first-token sink",
            Action::HideSpecial,
        ),
        Command::letter("o", "export", "Export as SVG, CSV or a web page", Action::Save),
    ]
    .map(|command| command.rank(Rank::Spare))
}

impl Explorer {
    /// The shell's keys as things stand.
    pub(super) fn commands(&self) -> Vec<Command<Action>> {
        let mut commands = Vec::new();
        if let Some(live) = &self.live {
            commands.extend(live.commands().into_iter().map(|command| command.map(Action::Live)));
            let prompt = Command::letter("i", "prompt", "Send the board a prompt", Action::Prompt);
            commands.extend(live.status.accepts_prompts.then_some(prompt));
        }
        if let Some(scope) = &self.scope {
            if scope.input.is_some() || self.live.is_some() && scope.trace.signal.is_some() {
                commands.extend(window_commands());
            }
            // Heads has the arrows for layers and heads. Probe and Why speak of all heads at once.
            let has_own = matches!(self.tab, Tab::Heads | Tab::Probe | Tab::Why);
            commands
                .extend(selection_commands(scope, if has_own { Rank::Help } else { Rank::Footer }));
            commands.extend(source_commands(scope).into_iter().filter(|_| self.live.is_none()));
            // A picture has no words to merge.
            let applies =
                |command: &Command<Action>| scope.photo().is_none() || command.name != "words";
            commands.extend(lens_commands().into_iter().filter(applies));
            if self.stop_caption().is_some() {
                // At a stop, the caption names any other key that is worth pressing.
                let spare = commands.iter_mut().filter(|command| command.rank != Rank::Pinned);
                spare.for_each(|command| command.rank = Rank::Help);
            }
            commands.extend(tour_commands(scope).into_iter().filter(|_| self.live.is_none()));
            let tabs = Command::new("1-7 tab", "view", "Switch view")
                .key(KeyCode::Tab, Action::NextTab(1))
                .key(KeyCode::BackTab, Action::NextTab(-1));
            let tabs =
                Tab::ALL.iter().fold(tabs, |tabs, &tab| tabs.char(tab.key(), Action::Show(tab)));
            commands.push(tabs.rank(Rank::Help));
            let help = "Stop waiting for a download or a run, or go back from the tour to your own";
            let is_away = scope.is_touring && !self.own.is_empty();
            let back = Command::new("esc", "your own", help).key(KeyCode::Esc, Action::Back);
            commands.push(back.rank(if is_away { Rank::Pinned } else { Rank::Help }));
        }
        commands.push(Command::letter("?", "help", "This help", Action::Help).rank(Rank::Pinned));
        commands.push(
            Command::letter("q", "quit", "Quit, as Ctrl-C does", Action::Quit).rank(Rank::Pinned),
        );
        commands
    }

    pub(super) fn act(&mut self, action: Action) {
        match (action, &mut self.scope) {
            (Action::Quit, _) => self.has_quit = true,
            (Action::Help, _) => self.overlay = Some(Overlay::Help { top: 0 }),
            (Action::Prompt, _) => {
                self.ask(Purpose::Prompt, "a prompt for the board".into(), String::new())
            }
            (Action::Live(action), scope) => {
                if let Some(Err(error)) = self.live.as_mut().map(|live| live.act(action, scope)) {
                    self.fail(&format!("{error:#}"));
                }
            }
            (_, None) => {}
            (Action::Show(tab), _) => self.switch_to(tab),
            (Action::NextTab(step), Some(scope)) => {
                let tabs: Vec<_> = Tab::ALL.into_iter().filter(|tab| scope.offers(*tab)).collect();
                self.tab = cycled(&tabs, self.tab, step);
            }
            (Action::Layer(_) | Action::Head(_), Some(scope))
                if self.tab == Tab::Map && scope.pools_heads() =>
            {
                scope.all_heads = false;
            }
            (Action::Ablate, Some(scope)) if self.tab == Tab::Map && scope.pools_heads() => {
                scope.say("This is the mean of all heads. Press * to show one.");
            }
            (Action::Layer(step), Some(scope)) => {
                scope.layer = stepped(scope.layer, step, scope.attention().layers());
            }
            (Action::Head(step), Some(scope)) => next_head(scope, step),
            (Action::Query(step), Some(scope)) => scope.move_query(step),
            (Action::Key(step), Some(scope)) => scope.move_key(step),
            (Action::Window(step), Some(scope)) => {
                let signal = scope.trace.signal.as_ref();
                if let Some(window) = signal.map(|it| stepped(it.window, step, it.windows)) {
                    self.open_window(window);
                }
            }
            (Action::PickWindow, _) => {
                self.ask(Purpose::Window, "the number of a window, from 0".into(), String::new());
            }
            (Action::NextKind, Some(scope)) => next_kind(scope),
            (Action::NextMeasure, Some(scope)) => next_measure(scope),
            (Action::MergeWords, Some(scope)) => scope.lens.words ^= true,
            (Action::HideSpecial, Some(scope)) => scope.lens.hide ^= true,
            (Action::Ablate, Some(scope)) if scope.lens.measure == Measure::Rollout => {
                scope.say("Rollout mixes all heads. Press v for a measure that shows one.");
            }
            (Action::Ablate, Some(scope)) => {
                let (mut request, id) =
                    (self.loader.request().clone(), scope.kind.layer(scope.layer).head(scope.head));
                match request.ablate.iter().position(|off| *off == id) {
                    Some(index) => drop(request.ablate.remove(index)),
                    None => request.ablate.push(id),
                }
                self.load(Destination::run(request));
            }
            (Action::RestoreHeads, _) => {
                let mut request = self.loader.request().clone();
                request.ablate.clear();
                self.load(Destination::run(request));
            }
            (Action::Chat, Some(scope)) => {
                let mut request = self.loader.request().clone();
                request.chat ^= true;
                request.reply.clear();
                // A decoder's target is the start of the reply, which only a chat has.
                request.target.take_if(|_| scope.trace.attention(Kind::Cross).is_none());
                self.load(Destination::run(request));
            }
            (Action::Edit, _) => self.edit_text(),
            (Action::EditSecond, _) => self.edit_second_text(),
            (Action::OtherPicture, _) => self.ask_for_picture(None),
            (Action::Save, _) => self.ask_where_to_save(),
            (Action::Models, _) => {
                self.overlay = Some(Overlay::Menu(Menu::models(self.loader.resolve(None))))
            }
            (Action::Tour, _) => self.overlay = Some(Overlay::Menu(Menu::tour(self.stop))),
            (Action::NextStop(step), _) => self.walk_tour(step),
            (Action::Back, _) if self.loader.cancel() => self.message = Some("Cancelled.".into()),
            (Action::Back, Some(scope)) if scope.is_touring || !self.has_kept_own => {
                self.leave_tour()
            }
            (Action::Back, _) => {}
        }
    }

    pub(super) fn open_window(&mut self, window: usize) {
        if let Some(live) = &mut self.live {
            match live.show_window(window) {
                Ok(()) => self.overlay = None,
                Err(error) => self.fail(&format!("{error:#}")),
            }
        } else if let Some(input) = self.scope.as_ref().and_then(|scope| scope.input.clone()) {
            self.load(Destination::new(Source::Window(input, window)));
        }
    }
}

/// The item `step` places after `current`, going round.
fn cycled<T: Copy + PartialEq>(items: &[T], current: T, step: isize) -> T {
    let index = items.iter().position(|item| *item == current).unwrap_or(0) as isize;
    items[(index + step).rem_euclid(items.len() as isize) as usize]
}

/// Runs on into the neighbouring layer, so that one key walks through the whole model.
fn next_head(scope: &mut Scope, step: isize) {
    if scope.lens.measure != Measure::Rollout {
        let places = Vec::from_iter(scope.attention().places(Measure::Weights));
        let here = places.partition_point(|&place| place < (scope.layer, scope.head));
        (scope.layer, scope.head) = places[stepped(here, step, places.len())];
    }
}

fn next_kind(scope: &mut Scope) {
    let kinds: Vec<_> = scope.trace.attentions().iter().map(|attention| attention.kind()).collect();
    scope.kind = cycled(&kinds, scope.kind, 1);
    // The decoder's and the cross-attention's queries are the same tokens.
    if scope.kind != Kind::Cross {
        scope.query = first_look(scope.attention().queries());
    }
    scope.confine();
    scope.select_strongest_key();
}

/// Skips a measure that the source cannot give, and says why.
fn next_measure(scope: &mut Scope) {
    let mut measure = cycled(&Measure::ALL, scope.lens.measure, 1);
    while let Err(reason) = scope.attention().check_measure(measure) {
        scope.say(format!("{reason}."));
        measure = cycled(&Measure::ALL, measure, 1);
    }
    scope.lens.measure = measure;
}
