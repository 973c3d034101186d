//! What surrounds a view: the header, the tinted sentence, the caption and the footer.

use attnscope_engine::text::counted;
use attnscope_engine::trace::{Kind, Lens, Map, Measure, Token};
use crossterm::event::KeyCode;
use ratatui::text::{Line, Span};

use super::command::{Command, Rank};
use super::predictions;
use super::scope::Scope;
use super::signal;
use super::theme::Theme;
use super::widgets::{Canvas, Hits, Scale, Sentence, Value, Word, clip, figure, width};

/// The name, facts about the source for as long as they fit, and the selected head.
pub(super) fn header(
    canvas: &mut Canvas,
    scope: Option<&Scope>,
    board: Option<String>,
    is_pooled: bool,
) {
    let theme = canvas.theme;
    let Some(scope) = scope else {
        let x = canvas.text(0, 0, "attnscope  ", theme.strong());
        canvas.line(x, 0, board.unwrap_or_default());
        return;
    };
    let mut place = vec![
        Span::styled("layer ", theme.muted()),
        Span::styled(scope.layer.to_string(), theme.accent()),
    ];
    if let Some(signal) = &scope.trace.signal {
        let number = Span::styled(format!("{}  ", signal.window), theme.accent());
        place.splice(..0, [Span::styled("window ", theme.muted()), number]);
    }
    if scope.lens.measure == Measure::Rollout {
        place.push(Span::styled("  all heads", theme.muted()));
    } else {
        place.extend([
            Span::styled("  head ", theme.muted()),
            Span::styled(scope.head.to_string(), theme.accent()),
        ]);
    }
    if is_pooled {
        place.splice(place.len() - 4.., [Span::styled("all heads", theme.accent())]);
    }
    let end = canvas.right(0, place).saturating_sub(2);
    let mut canvas = canvas.part(0, 0, end, 1);
    let x = canvas.text(0, 0, "attnscope  ", theme.strong());
    let name = source_name(scope);
    let mut x =
        canvas.line(x, 0, board.map_or(name.to_owned(), |board| format!("{board} · {name}")));
    if scope.request().is_some_and(|request| request.no_positions) {
        x = canvas.text(x, 0, " · no positions", theme.warning());
    }
    for fact in facts(scope) {
        if x + 3 + width(&fact) <= end {
            x = canvas.text(x, 0, &format!(" · {fact}"), theme.muted());
        }
    }
}

/// A hub id without its owner, or a path's last part.
fn source_name(scope: &Scope) -> &str {
    let name = scope.trace.model.trim_end_matches(['/', '\\']);
    scope.engine.as_ref().and_then(|_| name.rsplit(['/', '\\']).next()).unwrap_or(name)
}

/// The selected layer's window, by the most keys that a query sees in it.
fn window(scope: &Scope) -> Option<String> {
    let reach = scope.engine.as_ref()?.config().window_at(scope.kind.layer(scope.layer))?.reach;
    Some(match scope.kind {
        Kind::Decoder => format!("window {}", reach + 1),
        _ => format!("window ±{reach}"),
    })
}

fn facts(scope: &Scope) -> Vec<String> {
    let mut facts = Vec::new();
    if scope.engine.as_ref().is_some_and(|engine| engine.is_builtin()) {
        facts.push("teaching model".to_owned());
    }
    facts.extend(scope.trace.signal.as_ref().map(|signal| counted(signal.windows, "window")));
    if scope.input.as_ref().is_some_and(|input| input.network.network().has_integers()) {
        facts.push("int8".to_owned());
    }
    if let Some(request) = scope.request() {
        let kind = match scope.kind {
            Kind::Encoder => "encoder",
            Kind::Decoder => "decoder",
            Kind::Cross => "cross-attention",
        };
        let store = format!("{:?}", request.compute.store).to_lowercase();
        facts.push(if request.chat { "chat" } else { kind }.to_owned());
        facts.extend(window(scope));
        if !scope.is_touring {
            facts.extend([store, request.compute.backend().name().to_owned()]);
        }
    }
    facts
}

/// The text above a view. Where queries and keys are the same tokens, one sentence shows both.
pub(super) struct Sentences<'a> {
    pub keys: Sentence<'a>,
    pub queries: Option<Sentence<'a>>,
}

impl<'a> Sentences<'a> {
    pub fn new(scope: &'a Scope, theme: &Theme) -> Self {
        let attention = scope.attention();
        let map = scope.map();
        let row = map.and_then(|map| map.query_axis().index_of(scope.query));
        let selected = map
            .zip(row)
            .map_or(scope.query..scope.query + 1, |(map, row)| map.query_axis().span(row));
        let tint = |token| Some(map?.cell(row?, map?.key_axis().index_of(token)?).into());
        let marked = scope.trace.verdict.as_ref().map_or(&[][..], |verdict| &verdict.marked);
        let is_chat = scope.request().is_some_and(|request| request.chat);
        let sentence =
            |tokens: &'a [Token], tint: &dyn Fn(usize) -> Option<Value>, selected, focus| {
                let word = |(index, token): (usize, &'a Token)| Word {
                    text: &token.text,
                    spaced: token.space_before
                        || index > 0 && tokens[index - 1].special != token.special,
                    value: tint(index).unwrap_or(Value::Masked),
                    style: match tint(index) {
                        _ if token.unseen => theme.warning().underlined(),
                        Some(Value::Masked) => theme.muted(),
                        _ if marked.contains(&index) => theme.text().underlined(),
                        // A chat is half template, so that stays dim under a tint too.
                        _ if token.special && is_chat => theme.muted().dim(),
                        _ if token.special => theme.muted(),
                        _ => theme.text(),
                    },
                };
                let words = tokens.iter().enumerate().map(word).collect();
                Sentence { words, scale: Scale::Heat(map.map_or(1.0, Map::max)), selected, focus }
            };
        if attention.queries() == attention.keys() && scope.kind != Kind::Cross {
            Self { keys: sentence(attention.keys(), &tint, selected, scope.query), queries: None }
        } else {
            let queries = sentence(attention.queries(), &|_| None, selected, scope.query);
            Self {
                keys: sentence(attention.keys(), &tint, 0..0, scope.key),
                queries: Some(queries),
            }
        }
    }

    /// The lines that the keys and the queries take, when together they should stay within `most`.
    pub fn heights(&self, columns: usize, most: usize) -> (usize, usize) {
        match &self.queries {
            None => (self.keys.height(columns).min(most), 0),
            Some(queries) => {
                let (columns, most) = (columns.saturating_sub(ROLE), most.div_ceil(2));
                (self.keys.height(columns).min(most), queries.height(columns).min(most))
            }
        }
    }

    /// Returns where the queries are, and where the keys are if they are other tokens.
    pub fn draw(&self, canvas: &mut Canvas, (keys, queries): (usize, usize)) -> [Hits<usize>; 2] {
        let Some(sentence) = &self.queries else {
            return [self.keys.draw(&mut canvas.part(0, 0, usize::MAX, keys)), Hits::default()];
        };
        canvas.text(0, 0, "   keys", canvas.theme.muted());
        canvas.text(0, keys, "queries", canvas.theme.muted());
        [
            sentence.draw(&mut canvas.part(ROLE, keys, usize::MAX, queries)),
            self.keys.draw(&mut canvas.part(ROLE, 0, usize::MAX, keys)),
        ]
    }
}

/// The columns before each of two sentences, which say what it is.
const ROLE: usize = 9;

/// What to say beneath a view that has nothing of its own to say: the effect of switching heads
/// off, or else the measure's caveat and `notice`.
pub(super) fn caption(scope: &Scope, notice: &str) -> String {
    let (name, caveat) = (scope.lens.measure.name(), scope.lens.measure.caveat());
    let (name, caveat) =
        (name[..1].to_uppercase() + &name[1..], caveat[..1].to_lowercase() + &caveat[1..]);
    predictions::summary(scope).unwrap_or(format!("{name}: {caveat}\n{notice}"))
}

/// What the user should know about this model and this text.
pub(super) fn notice(scope: &Scope) -> String {
    if let Some(map) = scope.map().filter(|_| scope.lens.hide) {
        let hidden = map.query_axis().index_of(scope.query).map_or(0.0, |row| map.hidden(row));
        let (word, hidden) = (clip(&scope.query_name(), 16).into_owned(), figure(hidden));
        return format!("Hidden tokens get {hidden} from “{word}”. The rest is not scaled up.");
    }
    match &scope.engine {
        None if scope.timeline().is_some() && scope.trace.notes.is_empty() => signal::notice(scope),
        _ if scope.photo().is_some() && scope.trace.notes.is_empty() => {
            "r3c5 is the patch in row 3 and column 5. p and n change the one that looks.".to_owned()
        }
        Some(engine) if engine.is_builtin() => teaching_notice(scope),
        Some(engine) if scope.trace.notes.is_empty() && engine.has_chat_template() => {
            "c turns the chat template on or off, and s hides special tokens.".to_owned()
        }
        Some(_) if scope.trace.notes.is_empty() => {
            "v changes the measure, s hides special tokens, x switches this head off.".to_owned()
        }
        _ => {
            Vec::from_iter(scope.trace.notes.iter().map(|note| format!("Note: {note}."))).join(" ")
        }
    }
}

fn teaching_notice(scope: &Scope) -> String {
    let words = scope.trace.primary().key_axis(Lens { words: true, ..Lens::default() });
    let unseen: Vec<_> =
        words.labels().iter().filter(|word| word.unseen).map(|word| &*word.text).collect();
    let limit = match unseen.join(", ") {
        none if none.is_empty() => "knows a few hundred words".to_owned(),
        unseen => format!("never saw {}", clip(&unseen, 20)),
    };
    format!("This teaching model {limit}. Press m for a real one.")
}

/// As many commands as fit, by rank, with the pinned ones at the right. Returns where each is.
pub(super) fn footer(canvas: &mut Canvas, commands: &[Command<()>]) -> Hits<KeyCode> {
    let theme = canvas.theme;
    let length = |command: &Command<()>| width(command.label) + width(command.name) + 3;
    let ranked = |rank| commands.iter().filter(move |command| command.rank == rank);
    let pinned: usize = ranked(Rank::Pinned).map(length).sum();
    let mut room = (canvas.width() + 2).saturating_sub(pinned);
    let right = room;
    let mut fits = |command: &&Command<()>| {
        room.checked_sub(length(command)).map(|left| room = left).is_some()
    };
    let flowing: Vec<_> =
        ranked(Rank::Footer).chain(ranked(Rank::Spare)).filter(&mut fits).collect();
    let mut hits = Hits::default();
    for (mut x, commands) in [(0, flowing), (right, ranked(Rank::Pinned).collect())] {
        for command in commands {
            let name = Span::styled(format!(" {}", command.name), theme.muted());
            canvas.line(x, 0, Line::from(vec![Span::styled(command.label, theme.accent()), name]));
            // Of two keys, the first character presses the first, and the rest the second.
            let mut keys = command.keys();
            for (offset, key) in (0..2).zip(&mut keys) {
                hits.add(canvas.rect(x + offset, 0, length(command) - 2 - offset, 1), key);
            }
            x += length(command);
        }
    }
    hits
}
