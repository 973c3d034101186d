//! The text on screen, with each paragraph's share beside it.

use attnscope_engine::trace::{SPACE, Token};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::Look;
use crate::explorer::predictions;
use crate::explorer::scope::Scope;
use crate::explorer::theme::Theme;
use crate::explorer::views::walk::mark_more;
use crate::explorer::widgets::{
    Bar, Canvas, Hits, Prose, Scale, Sentence, Value, Word, bar_ink, bars, clip, columns, percent,
    rows, scrolled, width,
};

/// The columns before the text, for a paragraph's name and its share.
const GUTTER: usize = 13;
/// The least width of a screen that has the side panels, and the most that a line of text takes.
const WIDE: usize = 104;
const LONGEST_LINE: usize = 100;

/// What a click can land on.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    Query(usize),
    Key(usize),
}

/// What was drawn where.
#[derive(Default)]
pub struct Page {
    prose: Prose,
    /// The first line in view, and how many there are.
    top: usize,
    height: usize,
    /// Whether the user has scrolled, so that the view does not follow the selection.
    is_scrolled: bool,
    hits: Hits<Target>,
}

impl Page {
    pub fn at(&self, position: Position) -> Option<Target> {
        self.hits.at(position)
    }

    pub fn neighbour(&self, token: usize, is_below: bool) -> usize {
        self.prose.neighbour(token, is_below).unwrap_or(token)
    }

    pub fn scroll(&mut self, pages: isize) {
        let lines = self.height.saturating_sub(2).max(1) as isize;
        (self.top, self.is_scrolled) = (self.top.saturating_add_signed(pages * lines), true);
    }

    pub fn is_scrolled(&self) -> bool {
        self.is_scrolled
    }

    /// Brings the selection back into view.
    pub fn follow(&mut self) {
        self.is_scrolled = false;
    }

    /// `written` is the reply so far, while the model is writing it.
    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        scope: &Scope,
        look: Option<&Look>,
        written: Option<&[Token]>,
    ) {
        let (theme, own) = (canvas.theme, scope.attention().keys());
        let side = match canvas.width() {
            ..WIDE => 0,
            all => (all / 4).max(all.saturating_sub(LONGEST_LINE + GUTTER + 4)).min(48),
        };
        let [left, right] = columns(canvas.area(), [Fill(1), Length(side as u16)]);
        self.hits = Hits::default();
        let shares = look.map(|look| look.parts.shares(&look.row)).unwrap_or_default();
        let (title, foot) = look.map_or_else(Default::default, |look| {
            let foot = match side > 0 || shares.len() < 2 {
                true => Scale::Heat(look.brightest()).legend(theme),
                false => largest_shares(theme, &shares, usize::from(left.width).saturating_sub(4)),
            };
            (look.gaze.title(theme, scope), foot)
        });
        look.inspect(|look| self.side_panels(canvas, right, scope, look, &shares));

        let tokens = Vec::from_iter(own.iter().chain(written.unwrap_or_default()));
        let (texts, breaks) = lines_of(&tokens, scope.request().map_or(0, |_| own.len()));
        let sentence = sentence(theme, scope, look, &tokens, &texts);
        let mut inside = canvas.panel(left, title, foot);
        let gutter =
            if inside.width() >= 3 * GUTTER && scope.request().is_some() { GUTTER } else { 0 };
        self.prose = sentence.lay_out((inside.width() - gutter).min(LONGEST_LINE), &breaks);
        let wanted =
            if written.is_some() { [tokens.len() - 1; 2] } else { [scope.query, scope.key] };
        let panes = self.panes(wanted.map(|token| self.prose.line_of(token)), inside.height());

        let mut y = 0;
        for (index, &(top, height)) in panes.iter().enumerate() {
            if index > 0 {
                let skipped = top.saturating_sub(panes[0].0 + panes[0].1);
                inside.text(0, y, &"┄".repeat(inside.width()), theme.faint());
                inside.centre(y, Span::styled(format!(" {skipped} more lines "), theme.muted()));
                y += 1;
            }
            let words = sentence.draw_from(
                &mut inside.part(gutter, y, usize::MAX, height),
                &self.prose,
                top,
            );
            self.hits.merge(words, |token| Target::Query(token.min(own.len() - 1)));
            look.inspect(|look| {
                self.gutter(&mut inside.part(0, y, gutter, height), look, &shares, top)
            });
            y += height;
        }
        let (first, last) = (panes[0].0, panes[panes.len() - 1]);
        mark_more(&mut canvas.within(left), first > 0, last.0 + last.1 < self.prose.lines());
    }

    /// The stretches of lines to show, each as its first and how many. Where the query's line and
    /// the key's are too far apart for one, each has its own.
    fn panes(&mut self, [query, key]: [usize; 2], height: usize) -> Vec<(usize, usize)> {
        let lines = self.prose.lines();
        self.height = height;
        if self.is_scrolled {
            self.top = self.top.min(lines.saturating_sub(height));
        } else if query.abs_diff(key) < height || height < 5 {
            let wanted = [key.saturating_sub(1), key + 1, query + 1, key, query];
            self.top =
                wanted.into_iter().fold(self.top, |top, line| scrolled(top, line, height, lines));
        } else {
            let around = |line: usize, count: usize| {
                (line.saturating_sub(count / 2).min(lines.saturating_sub(count)), count)
            };
            let own = (height - 1) / 3;
            let mut panes = vec![around(query, own), around(key, height - 1 - own)];
            self.top = panes[1].0;
            panes.sort_unstable();
            return panes;
        }
        vec![(self.top, height)]
    }

    /// Each paragraph's name and share, beside its first line in view.
    fn gutter(&self, canvas: &mut Canvas, look: &Look, shares: &[(&str, f32)], top: usize) {
        let theme = canvas.theme;
        let own = || look.parts.spans.iter().zip(shares);
        let scale = Scale::Heat(own().map(|(_, it)| it.1).fold(0.0, f32::max));
        for (span, &(name, share)) in own() {
            let Some((&first, &last)) = span.tokens.first().zip(span.tokens.last()) else {
                continue;
            };
            let lines = self.prose.line_of(first).max(top)..=self.prose.line_of(last);
            let style = bar_ink(theme, scale, share);
            lines.clone().for_each(|line| _ = canvas.text(GUTTER - 2, line - top, "▎", style));
            if !lines.is_empty() {
                let y = lines.start() - top;
                canvas.text(0, y, &format!("{:<5}", clip(name, 5)), theme.muted());
                canvas.text(5, y, &format!("{:>5}", short_percent(share)), theme.text());
            }
        }
    }

    /// The strongest words, the paragraphs' shares, and what the model predicts.
    fn side_panels(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        scope: &Scope,
        look: &Look,
        shares: &[(&str, f32)],
    ) {
        let theme = canvas.theme;
        let guesses = Some(predictions::height(scope)).filter(|lines| area.height >= 4 * lines);
        let parts =
            if shares.len() < 2 { 0 } else { (shares.len() as u16 + 2).min(area.height / 2) };
        let [upper, middle, lower] =
            rows(area, [Length(parts), Fill(1), Length(guesses.unwrap_or(0))]);
        predictions::panel(canvas, lower, scope);

        let mut listed = shares.to_vec();
        let is_cut = listed.len() + 2 > upper.height.into();
        if is_cut {
            listed.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        let title = Span::styled(if is_cut { "largest shares" } else { "shares" }, theme.strong());
        // The rest is mostly where heads idle, and would dwarf the paragraphs.
        let most =
            listed.iter().filter(|it| it.0 != look.parts.rest()).map(|it| it.1).fold(0.0, f32::max);
        let share = |&(name, share)| Bar {
            number: percent(share),
            ..Bar::new(name, if name == look.parts.rest() { 0.0 } else { share })
        };
        bars(
            &mut canvas.panel(upper, title, ""),
            &Vec::from_iter(listed.iter().map(share)),
            Scale::Heat(most),
        );

        let word = clip(look.parts.word(look.gaze.query), 16).into_owned();
        let title =
            vec![Span::styled(word, theme.accent()), Span::styled(" looks at", theme.strong())];
        let mut inside = canvas.panel(middle, title, "");
        let ranked = &look.ranked[..look.ranked.len().min(inside.height())];
        let name = |&(token, _): &(usize, f32)| {
            let place =
                look.parts.span_of(token).map_or(format!("#{token}"), |span| span.name.clone());
            let room = (inside.width() * 2 / 5).saturating_sub(width(&place) + 1);
            format!("{} {place}", clip(look.parts.word(token), room))
        };
        let names = Vec::from_iter(ranked.iter().map(name));
        let bar =
            |(&(token, sum), name)| Bar { selected: token == scope.key, ..Bar::new(name, sum) };
        let all = Vec::from_iter(ranked.iter().zip(names.iter().map(String::as_str)).map(bar));
        let lines = bars(&mut inside, &all, Scale::Heat(ranked.first().map_or(0.0, |it| it.1)));
        self.hits.merge(lines, |line| Target::Key(ranked[line].0));
    }
}

/// What is written for each token, and the line breaks before it. The first `known` tokens know
/// theirs, and the others show them only in their spelling.
fn lines_of(tokens: &[&Token], known: usize) -> (Vec<String>, Vec<usize>) {
    let spelled =
        |at: usize| at.checked_sub(1).map_or(0, |at| tokens[at].text.matches("\\n").count());
    let before = |at: usize| if at < known { tokens[at].breaks } else { spelled(at) };
    let text = |at: usize| match &*tokens[at].text {
        SPACE => " ".to_owned(),
        text => text.replacen("\\n", "↵", before(at + 1)),
    };
    ((0..tokens.len()).map(text).collect(), (0..tokens.len()).map(before).collect())
}

fn sentence<'a>(
    theme: &Theme,
    scope: &Scope,
    look: Option<&Look>,
    tokens: &[&Token],
    texts: &'a [String],
) -> Sentence<'a> {
    let reply = scope.trace.reply_in(scope.attention()).start;
    let word = |(at, text): (usize, &'a String)| {
        let token = tokens[at];
        let look = look.filter(|look| look.parts.is_idle.get(at) == Some(&false));
        let style = match () {
            () if text.starts_with('↵') => theme.faint(),
            () if token.special => theme.muted(),
            () if at >= reply => theme.strong(),
            () => theme.text(),
        };
        Word {
            text,
            spaced: token.space_before
                || at > 0 && tokens[at - 1].special != token.special && !text.starts_with('↵'),
            value: look.map_or(Value::Masked, |look| Value::Number(look.row[at])),
            style: if at == scope.key && look.is_some() {
                style.underlined().bold()
            } else {
                style
            },
        }
    };
    let axis = scope.attention().query_axis(scope.lens);
    Sentence {
        words: texts.iter().enumerate().map(word).collect(),
        scale: Scale::Heat(look.map_or(1.0, Look::brightest)),
        selected: axis.index_of(scope.query).map_or(0..0, |row| axis.span(row)),
        focus: scope.query,
    }
}

fn short_percent(share: f32) -> String {
    if share < 0.0995 { percent(share) } else { format!("{:.0}%", 100.0 * share) }
}

/// As many shares as `columns` hold, from the largest.
fn largest_shares(theme: &Theme, shares: &[(&str, f32)], columns: usize) -> Line<'static> {
    let (mut shares, mut line) = (shares.to_vec(), Line::default());
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    for (name, share) in shares {
        let gap = if line.spans.is_empty() { "" } else { "  " };
        let (name, share) = (format!("{gap}{name} "), short_percent(share));
        if line.width() + width(&name) + width(&share) > columns {
            break;
        }
        line.extend([Span::styled(name, theme.muted()), Span::raw(share)]);
    }
    line
}
