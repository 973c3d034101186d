//! The parts of the Why screen, and where they go.

use attnscope_engine::analysis::heads::Scores;
use attnscope_engine::analysis::spans::is_long;
use attnscope_engine::analysis::why::{Picture, Sweep, Why, by_size, signed, signed_among};
use attnscope_engine::picture::Overlay;
use attnscope_engine::text::safe_lines;
use attnscope_engine::trace::{Prediction, Token, names};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::grid::{self, CELL, MARGIN, around};
use super::hidden;
use super::inquiry::Inquiry;
use super::picker::Role;
use crate::explorer::predictions;
use crate::explorer::scope::{Same, Scope};
use crate::explorer::theme::Theme;
use crate::explorer::widgets::{
    Bar, Canvas, Hits, Scale, Sentence, Value, Word, bars, clip, columns, percent, photograph,
    waiting, width,
};

/// What a click can land on.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    Head(usize, usize),
    Layer(usize),
    Token(usize),
    Picture(Picture),
    Role(Role),
}

/// The columns of a panel's frame.
const FRAME: usize = 4;
/// The least width of a list beside the grid.
const LIST: usize = 25;
/// Where the colours of the answer and the foil lie on the signed scale.
const CHIP: f32 = 2.0 / 3.0;

/// One screen of Why.
pub struct Page<'a> {
    pub why: &'a Why,
    pub inquiry: &'a Inquiry,
    pub scope: &'a Scope,
    pub picture: Picture,
}

impl Page<'_> {
    /// Draws the question, and the one picture that was asked for.
    pub fn draw(&self, canvas: &mut Canvas, hits: &mut Hits<Target>) {
        let (inside, gap) = (canvas.width().saturating_sub(2), usize::from(canvas.height() > 26));
        self.headline(&mut canvas.part(1, 0, inside, 1), hits);
        let mut top = 1 + gap;
        if !is_long(self.why.trace()) && self.why.trace().photo.is_none() {
            let most = (canvas.height() / 7).max(1);
            top += self.sentence(&mut canvas.part(1, top, inside, most), hits) + gap;
        }
        self.strip(&mut canvas.part(0, top, usize::MAX, 1), hits);

        let canvas = &mut canvas.below(top + 1);
        let all = canvas.area();
        match self.picture {
            _ if let Some(text) = self.hindrance() => {
                canvas.panel(all, self.title(canvas.theme), "").notice(&safe_lines(&text));
            }
            Picture::Hidden => self.hidden(canvas, all, hits),
            Picture::Lens => self.lens(canvas, all, hits),
            _ => self.heads(canvas, all, hits),
        }
    }

    /// Why there is nothing to show, and what to do about it.
    fn hindrance(&self) -> Option<String> {
        let is_patched = self.picture == Picture::Patched;
        let waits = |sweep: &&Same<Sweep>| !self.inquiry.may_run(sweep) && sweep.progress().0 == 0;
        Some(match self.inquiry.obstacle(self.picture) {
            Some(error) if is_patched => format!("{error:#}.\n\nPress b to change text B."),
            Some(error) => format!("{error:#}."),
            None if is_patched && self.scope.other.is_none() => {
                "Each head in turn gets the output that it has on a second text, in which a word \
                 has changed.\n\nPress b to type text B."
                    .to_owned()
            }
            // The spans have their attention to show meanwhile.
            None if self.picture == Picture::Hidden => return None,
            None => {
                let cost = self.inquiry.unfinished(self.picture).filter(waits)?.cost();
                format!("This takes {cost}.\n\nPress space to start.")
            }
        })
    }

    /// The question, and the score.
    fn headline(&self, canvas: &mut Canvas, hits: &mut Hits<Target>) {
        let (theme, (answer, foil)) = (canvas.theme, self.why.names());
        let mut side = |canvas: &mut Canvas, x, role, name: &str, listed: &Prediction| {
            let sign = if role == Role::Answer { CHIP } else { -CHIP };
            let name = format!(
                " {} ",
                clip(name, canvas.width() / if self.why.foil.is_some() { 4 } else { 2 })
            );
            let end = canvas.text(x, 0, &name, theme.signed(sign).style.bold());
            hits.add(canvas.rect(x, 0, end - x, 1), Target::Role(role));
            let chance = format!(" {}", percent(listed.p));
            canvas.text(
                end,
                0,
                if self.why.has_probabilities() && !self.why.is_reply() { &chance } else { "" },
                theme.muted(),
            )
        };
        let mut x = canvas.text(0, 0, "Why ", theme.strong());
        x = side(canvas, x, Role::Answer, &answer, &self.why.answer);
        if let Some((name, listed)) = foil.zip(self.why.foil.as_ref()) {
            x = canvas.text(x, 0, " and not ", theme.strong());
            x = side(canvas, x, Role::Foil, &name, listed);
        }
        let what = format!("  {} ", self.why.score_name());
        let what = if x + width(&what) + 13 <= canvas.width() {
            format!("  score:{}", &what[1..])
        } else {
            "  score ".into()
        };
        let score = Span::styled(signed(self.why.score), theme.strong());
        canvas.part(x, 0, usize::MAX, 1).right(0, vec![Span::styled(what, theme.muted()), score]);
    }

    /// Each token's number in the picture on screen, or NaN.
    fn tints(&self) -> Vec<f32> {
        let mut tints = vec![f32::NAN; self.why.trace().tokens().len()];
        match (self.picture, self.inquiry.sweep(Picture::Hidden)) {
            (Picture::Sources, _) if self.why.direct().is_some() => {
                tints = self.why.sources((self.scope.layer, self.scope.head)).unwrap_or(tints);
            }
            (Picture::Hidden, Some(sweep)) => tints = sweep.by_token(),
            _ => {}
        }
        tints
    }

    /// Draws the text, tinted if the picture is of tokens, and returns the lines that it took.
    fn sentence(&self, canvas: &mut Canvas, hits: &mut Hits<Target>) -> usize {
        let (theme, effects, tokens) = (canvas.theme, self.tints(), self.why.trace().tokens());
        let words = tokens.iter().zip(&effects).enumerate().map(|(at, (token, &effect))| Word {
            text: &token.text,
            spaced: token.space_before || at > 0 && tokens[at - 1].special != token.special,
            value: if effect.is_nan() { Value::Missing } else { Value::Number(effect) },
            style: if token.special { theme.muted() } else { theme.text() },
        });
        let focus =
            if self.picture == Picture::Hidden { self.scope.key } else { self.why.position() };
        let scale = grid::scale(&effects);
        let sentence = Sentence { words: words.collect(), scale, selected: 0..0, focus };
        hits.merge(sentence.draw(canvas), Target::Token);
        sentence.height(canvas.width()).min(canvas.height())
    }

    /// The pictures' names, and how far a sweep has come.
    fn strip(&self, canvas: &mut Canvas, hits: &mut Hits<Target>) {
        let (theme, mut x) = (canvas.theme, 1);
        for picture in self.why.pictures() {
            let is_open = picture == self.picture;
            let style = if is_open { theme.accent().underlined() } else { theme.muted() };
            let end = canvas.text(x, 0, label(picture), style);
            hits.add(canvas.rect(x, 0, end - x, 1), Target::Picture(picture));
            x = end + 2;
        }
        let Some(sweep) = self.inquiry.unfinished(self.picture) else { return };
        let status = match sweep.progress() {
            (done, all) if self.inquiry.may_run(sweep) => {
                format!("{done} of {all} {}s", sweep.unit())
            }
            (0, all) => format!("space starts {all} runs"),
            (done, all) => format!("stopped at {done} of {all}"),
        };
        let mut rest = canvas.part(x, 0, canvas.width().saturating_sub(x + 1), 1);
        rest.right(0, Span::styled(status, theme.warning()));
    }

    fn title(&self, theme: &Theme) -> Line<'static> {
        Span::styled(self.picture.title(), theme.strong()).into()
    }

    /// How many columns of `area` the grid's panel takes.
    fn grid_width(&self, area: Rect) -> usize {
        let (room, heads) = (usize::from(area.width), self.why.trace().primary().heads());
        let most = room.saturating_sub(FRAME + MARGIN + LIST.max(room * 3 / 10));
        let wide = FRAME + MARGIN + heads * (most / heads).clamp(2, CELL.1);
        if room < 2 * LIST { room } else { wide.max(room / 2).min(room - LIST) }
    }

    /// The ranked heads, beside their grid or beside the selected one's sources.
    fn heads(&self, canvas: &mut Canvas, area: Rect, hits: &mut Hits<Target>) {
        let (theme, open) = (canvas.theme, (self.scope.layer, self.scope.head));
        let mut title = self.title(theme);
        let Some(effects) = self.inquiry.heads(self.picture) else {
            return waiting(&mut canvas.panel(area, title, ""), "running the model", (0, 0));
        };
        let wide = self.grid_width(area);
        let [left, right] = columns(area, [Length(wide as u16), Fill(1)]);
        self.ranking(canvas, right, &effects, hits);
        if self.picture == Picture::Sources {
            return self.sources(canvas, left, hits);
        }
        title.push_span(Span::styled(" · layer ↓ head →", theme.muted()));
        title.extend(more(theme, effects.len() + 1, left));
        let legend = self.legend(theme, effects.iter().flatten(), wide);
        let cells = grid::draw(&mut canvas.panel(left, title, legend), &effects, open);
        hits.merge(cells, |(layer, head)| Target::Head(layer, head));
    }

    /// The colours of `effects`, with what each end means if `columns` has room.
    fn legend<'a>(
        &self,
        theme: &Theme,
        effects: impl IntoIterator<Item = &'a f32>,
        columns: usize,
    ) -> Line<'static> {
        let (mut line, (answer, foil)) = (grid::scale(effects).legend(theme), self.why.names());
        let [foil, answer] = match (self.picture, foil) {
            (Picture::Direct, Some(foil)) => [format!("{foil} "), format!(" {answer}")],
            _ => ["rises ".to_owned(), " falls".to_owned()],
        };
        if line.width() + width(&foil) + width(&answer) + FRAME <= columns {
            line.spans.insert(0, foil.into());
            line.push_span(answer);
        }
        line
    }

    fn ranking(&self, canvas: &mut Canvas, area: Rect, effects: &Scores, hits: &mut Hits<Target>) {
        let (theme, ranking) = (canvas.theme, by_size(effects));
        let rank =
            ranking.iter().position(|it| (it.0, it.1) == (self.scope.layer, self.scope.head));
        let place = rank.map_or(String::new(), |rank| format!("{} of {}", rank + 1, ranking.len()));
        let title = Span::styled(format!("{}, by size", self.picture.measure()), theme.strong());
        let mut canvas = canvas.panel(area, title, Span::styled(place, theme.muted()));
        // The selected head takes the last line if it would fall below it, so the top stays in view.
        let mut listed: Vec<_> = (0..ranking.len().min(canvas.height())).collect();
        if let (Some(last), Some(rank)) = (listed.last_mut(), rank) {
            *last = rank.max(*last);
        }
        let entry = |&at: &usize| {
            let (layer, head, effect) = ranking[at];
            Entry {
                name: format!("{layer}.{head}"),
                effect,
                target: Target::Head(layer, head),
                is_selected: Some(at) == rank,
            }
        };
        list(&mut canvas, listed.iter().map(entry).collect(), hits);
    }

    /// The selected head's direct effect by token: all in order if they fit, or else the largest.
    fn sources(&self, canvas: &mut Canvas, area: Rect, hits: &mut Hits<Target>) {
        let (theme, head) = (canvas.theme, (self.scope.layer, self.scope.head));
        let Some(Ok(effects)) = (!area.is_empty()).then(|| self.why.sources(head)) else { return };

        let title =
            Span::styled(format!("Head {}.{} takes it from", head.0, head.1), theme.strong());
        let total = format!("{} in all", signed(effects.iter().sum()));
        let mut canvas = canvas.panel(area, title, Span::styled(total, theme.muted()));
        let order: Vec<_> = match effects.len() <= canvas.height() {
            true => (0..effects.len()).collect(),
            false => by_size(&vec![effects.clone()]).iter().map(|it| it.1).collect(),
        };
        list(&mut canvas, entries(self.why.trace().tokens(), &effects, order), hits);
    }

    fn hidden(&self, canvas: &mut Canvas, area: Rect, hits: &mut Hits<Target>) {
        let Some(sweep) = self.inquiry.sweep(Picture::Hidden) else { return };
        let (theme, lost) = (canvas.theme, sweep.effects().concat());
        let photo = self.why.trace().photo.as_ref();
        let room =
            [usize::from(area.width) * 9 / 20, 2 * usize::from(area.height).saturating_sub(2)];
        let wide = photo.map_or(0, |photo| photo.bitmap.size_within(room)[0] + FRAME);
        let [left, area] = columns(area, [Length(wide as u16), Fill(1)]);
        if let Some(photo) = photo {
            let values = &sweep.by_token()[photo.patches()];
            let span = sweep.spans().get(hidden::selected(sweep.spans(), self.scope.key));
            let mut inside = canvas.panel(left, Span::styled("on the picture", theme.strong()), "");
            let drawn = photograph(&mut inside, photo, Some((values, Overlay::Signed)));
            drawn.mark(&mut inside, photo, span.map_or(&[], |span| &span.tokens));
            hits.merge(drawn.hits(photo), Target::Token);
        }
        let legend = self.legend(theme, &lost, area.width.into());
        let mut title = self.title(theme);
        title.extend(more(theme, lost.len() + 1, area));
        let canvas = &mut canvas.panel(area, title, legend);
        hits.merge(
            hidden::draw(canvas, sweep, self.inquiry.attention(), self.scope.key),
            Target::Token,
        );
    }

    /// Each layer's score as a bar, and its likeliest tokens.
    fn lens(&self, canvas: &mut Canvas, area: Rect, hits: &mut Hits<Target>) {
        let (theme, answer) = (canvas.theme, self.why.answer.token.id);
        let mut title = self.title(theme);
        title.push_span(Span::styled(" · each layer's score and likeliest tokens", theme.muted()));
        title.extend(more(theme, self.why.trace().primary().layers(), area));
        let mut canvas = canvas.panel(area, title, "");
        let Some(lens) = self.inquiry.lens() else {
            return waiting(&mut canvas, "reading each layer", (0, 0));
        };
        let layers = around(self.scope.layer, canvas.height(), lens.len());
        let entry = |layer: usize| Entry {
            name: layer.to_string(),
            effect: lens[layer].score,
            target: Target::Layer(layer),
            is_selected: layer == self.scope.layer,
        };
        let left = canvas.width() / 4;
        list(&mut canvas.part(0, 0, left, usize::MAX), layers.clone().map(entry).collect(), hits);
        let room = canvas.width() - left;
        let step = room / (room / 18).clamp(1, 5);
        for (y, likeliest) in lens[layers].iter().map(|reading| &reading.likeliest).enumerate() {
            for (place, listed) in likeliest.iter().enumerate() {
                let mut cell = canvas.part(left + place * step + 2, y, step.saturating_sub(2), 1);
                let style = match Some(listed.token.id) {
                    id if id == Some(answer) => theme.signed(CHIP).style.bold(),
                    id if id == self.why.foil.as_ref().map(|foil| foil.token.id) => {
                        theme.signed(-CHIP).style.bold()
                    }
                    _ => theme.text(),
                };
                if cell.width() + 2 == step {
                    let x = cell.text(0, 0, &format!("{:>6} ", percent(listed.p)), theme.muted());
                    cell.line(x, 0, Span::styled(predictions::name(listed, likeliest), style));
                }
            }
        }
    }
}

/// What a title ends with, if the panel on `area` shows only some of its `lines`.
fn more(theme: &Theme, lines: usize, area: Rect) -> Option<Span<'static>> {
    (lines + 2 > area.height.into()).then(|| Span::styled(" · scrolls", theme.muted()))
}

fn label(picture: Picture) -> &'static str {
    match picture {
        Picture::Direct => "direct",
        Picture::Sources => "by token",
        Picture::Ablated => "switched off",
        Picture::Patched => "patched",
        Picture::Hidden => "hidden",
        Picture::Lens => "lens",
    }
}

/// One line of a list of effects.
struct Entry {
    name: String,
    effect: f32,
    target: Target,
    is_selected: bool,
}

fn entries(
    tokens: &[Token],
    effects: &[f32],
    order: impl IntoIterator<Item = usize>,
) -> Vec<Entry> {
    let names = names(tokens);
    let entry = |token: usize| Entry {
        name: names[token].clone(),
        effect: effects[token],
        target: Target::Token(token),
        is_selected: false,
    };
    order.into_iter().map(entry).collect()
}

/// Draws effects as bars, coloured by their signs.
fn list(canvas: &mut Canvas, entries: Vec<Entry>, hits: &mut Hits<Target>) {
    let largest = grid::largest(entries.iter().map(|entry| &entry.effect));
    let all = entries.iter().map(|&Entry { ref name, effect, is_selected: selected, .. }| {
        match effect.is_nan() {
            true => Bar { label: name, value: 0.0, number: "·".to_owned(), selected },
            false => {
                Bar { label: name, value: effect, number: signed_among(effect, largest), selected }
            }
        }
    });
    let scale = Scale::Signed(largest);
    hits.merge(bars(canvas, &all.collect::<Vec<_>>(), scale), |line| entries[line].target);
}
