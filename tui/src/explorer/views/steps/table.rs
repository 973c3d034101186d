//! One line a key: its numbers up to this step, and a picture of the step itself.

use std::ops::Range;

use attnscope_engine::trace::{Measure, Stages};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::action::Action;
use super::arithmetic::{Arithmetic, entropy, spread};
use super::step::Step;
use super::vector::{CELL, Vector, fitted, ink, number, peak};
use crate::explorer::theme::Theme;
use crate::explorer::widgets::{Canvas, Hits, Scale, bar, clip, figure, scrolled, width};

/// Earlier steps' columns give way until the picture has this much room.
const PICTURE: usize = 16;

/// The table of one step.
pub struct Table<'a> {
    pub arithmetic: &'a Arithmetic,
    pub step: Step,
    /// The selected key.
    pub key: usize,
}

/// One quantity, for every key.
pub struct Column {
    pub name: &'static str,
    pub values: Vec<f32>,
    format: fn(f32) -> String,
    /// Whether it is what this step makes.
    is_result: bool,
}

impl Table<'_> {
    /// Draws the keys around the selected one. `first` is the topmost, kept from draw to draw.
    pub fn draw(&self, canvas: &mut Canvas, first: &mut usize, hits: &mut Hits<Action>) {
        let (theme, area) = (canvas.theme, canvas.area());
        let count = self.arithmetic.keys().len();
        let reserved = if self.step == Step::Sum { 5 } else { 3 };
        let visible = canvas.height().saturating_sub(reserved);
        *first = scrolled(*first, self.key, visible, count);
        let keys = *first..count.min(*first + visible);
        let mut inside = canvas.panel(area, self.title(theme), self.foot(theme, &keys));

        let mut x = self.draw_labels(&mut inside, keys.clone(), hits);
        let columns = self.columns();
        let room = inside.width().saturating_sub(x + self.picture_width()) / CELL;
        let needed = columns.iter().rev().take_while(|column| !column.is_result).count() + 1;
        for column in &columns[columns.len().saturating_sub(room.max(needed))..] {
            self.draw_column(&mut inside.part(x, 0, CELL, usize::MAX), column, keys.clone());
            x += CELL;
        }
        x += if self.step == Step::Sum { 1 } else { 2 };
        let picture = &mut inside.part(x, 0, usize::MAX, usize::MAX);
        match self.step {
            Step::Dot => self.draw_products(picture, keys.clone()),
            Step::Softmax => self.draw_weights(picture, keys.clone()),
            Step::Sum => self.draw_values(picture, keys.clone()),
            _ => self.draw_scores(picture, keys.clone()),
        }
        self.draw_close_up(&mut inside.below(keys.len() + reserved - 1), x);
        if self.step == Step::Sum {
            inside.text(0, keys.len() + 1, &"─".repeat(inside.width()), theme.faint());
            inside.text(0, keys.len() + 2, "output", theme.strong());
        }
        if keys.len() < count {
            let place = format!(" {}–{} of {count} ", keys.start + 1, keys.end);
            canvas
                .part(0, 0, canvas.width().saturating_sub(2), 1)
                .right(0, Span::styled(place, theme.muted()));
        }
    }

    fn title(&self, theme: &Theme) -> Line<'_> {
        let what = match self.step {
            Step::Dot => " against each key",
            Step::Scale => ": scaled scores",
            Step::Mask => ": what it may see",
            Step::Softmax => " looks at",
            _ => " gathers values",
        };
        let query = format!("\"{}\"", clip(&self.arithmetic.query_name, 12));
        Line::from_iter([Span::styled(query, theme.accent()), Span::styled(what, theme.strong())])
    }

    fn foot(&self, theme: &Theme, keys: &Range<usize>) -> Line<'static> {
        let Arithmetic { real, shown, .. } = self.arithmetic;
        let both = |figure: fn(&Stages) -> f32| match (number(figure(real)), number(figure(shown)))
        {
            (was, now) if was == now => now,
            (was, now) => format!("{was} → {now}"),
        };
        match self.step {
            Step::Dot => Scale::Signed(self.largest_product(keys.clone())).legend(theme),
            Step::Sum => Scale::Signed(self.largest_part(keys.clone())).legend(theme),
            _ => Line::styled(
                format!("spread {} · entropy {} bits", both(spread), both(entropy)),
                theme.muted(),
            ),
        }
    }

    /// Every column up to this step's.
    pub fn columns(&self) -> Vec<Column> {
        let Self { arithmetic, step, .. } = *self;
        let Stages { dots, scaled, masked, weights, .. } = &arithmetic.shown;
        let column = |name, values: &[f32], format, made: Step| Column {
            name,
            values: values.to_vec(),
            format,
            is_result: made == step.min(Step::Softmax),
        };
        let mut columns = Vec::new();
        if step < Step::Sum {
            columns.push(column("q·k", dots, number as fn(f32) -> String, Step::Dot));
            columns.extend(
                (step >= Step::Scale).then(|| column("score", scaled, number, Step::Scale)),
            );
            columns
                .extend((step >= Step::Mask).then(|| column("masked", masked, number, Step::Mask)));
        }
        if step == Step::Softmax {
            let shifted = arithmetic.shift().map(|_| arithmetic.exponents());
            columns.extend(shifted.map(|shifted| column("− max", &shifted, number, Step::Mask)));
            columns.push(column("exp", &arithmetic.exponentials(), figure, Step::Mask));
        }
        if step >= Step::Softmax {
            columns.push(column("weight", weights, figure, Step::Softmax));
            if arithmetic.is_altered() {
                columns.push(column("was", &arithmetic.real.weights, figure, Step::Mask));
            }
            columns.extend(arithmetic.measured.iter().map(|(measure, row)| {
                let name = if *measure == Measure::Rollout { "rolled" } else { "contr." };
                column(name, row, figure, Step::Mask)
            }));
        }
        columns
    }

    fn picture_width(&self) -> usize {
        if self.step == Step::Sum { usize::MAX / 2 } else { PICTURE }
    }

    fn style(&self, theme: &Theme, key: usize, is_result: bool) -> Style {
        let is_out = self.step >= Step::Mask && self.arithmetic.is_masked(key);
        match () {
            () if key == self.key && is_result => theme.accent(),
            () if is_out || !is_result => theme.muted(),
            () => theme.text(),
        }
    }

    /// Returns the columns that the labels take.
    fn draw_labels(
        &self,
        canvas: &mut Canvas,
        keys: Range<usize>,
        hits: &mut Hits<Action>,
    ) -> usize {
        let (theme, names) = (canvas.theme, &self.arithmetic.key_names);
        let longest = names.iter().map(|name| width(name)).max().unwrap_or(0);
        let columns = longest.clamp(3, (canvas.width() / 6).clamp(3, 16));
        canvas.text(0, 0, "key", theme.muted());
        for (y, key) in (1..).zip(keys) {
            let style =
                if key == self.key { theme.selected() } else { self.style(theme, key, true) };
            canvas.text(0, y, &clip(&names[key], columns), style);
            hits.add(canvas.rect(0, y, usize::MAX, 1), Action::Select(key));
        }
        columns
    }

    fn draw_column(&self, canvas: &mut Canvas, column: &Column, keys: Range<usize>) {
        let theme = canvas.theme;
        canvas.right(
            0,
            Span::styled(
                column.name,
                if column.is_result { theme.strong() } else { theme.muted() },
            ),
        );
        for (y, key) in (1..).zip(keys) {
            let text = (column.format)(column.values[key]);
            canvas.right(y, Span::styled(text, self.style(theme, key, column.is_result)));
        }
    }

    fn largest_product(&self, keys: Range<usize>) -> f32 {
        keys.map(|key| peak(&self.arithmetic.products(key))).fold(0.0, f32::max)
    }

    fn largest_part(&self, keys: Range<usize>) -> f32 {
        let parts = keys.map(|key| peak(&self.arithmetic.weighted(key)));
        parts.fold(peak(&self.arithmetic.shown.output), f32::max)
    }

    fn draw_products(&self, canvas: &mut Canvas, keys: Range<usize>) {
        let most = self.largest_product(keys.clone());
        let heading = format!(
            "q × k in each of {}",
            attnscope_engine::text::counted(self.arithmetic.q().len(), "dimension")
        );
        canvas.line(0, 0, Span::styled(heading, canvas.theme.muted()));
        for (y, key) in (1..).zip(keys) {
            cells(canvas, y, Vector { values: &self.arithmetic.products(key), most });
        }
    }

    /// Where there is room beneath the table, draws the selected key's vectors as bars, from
    /// column `x`.
    fn draw_close_up(&self, canvas: &mut Canvas, x: usize) {
        let (theme, arithmetic, key) = (canvas.theme, self.arithmetic, self.key);
        let height = (canvas.height() / 3).saturating_sub(1).min(6) / 2 * 2;
        let (query, text) = (&arithmetic.query_name, &arithmetic.key_names[key]);
        let vectors = match self.step {
            _ if height == 0 => return,
            Step::Dot => [
                (format!("q of {query}"), arithmetic.q().to_vec()),
                (format!("k of {text}"), arithmetic.k(key).to_vec()),
                ("q × k".to_owned(), arithmetic.products(key)),
            ],
            Step::Sum => [
                (format!("v of {text}"), arithmetic.v(key).to_vec()),
                (format!("× {}", figure(arithmetic.shown.weights[key])), arithmetic.weighted(key)),
                ("all keys".to_owned(), arithmetic.shown.output.clone()),
            ],
            _ => return,
        };
        let shared = vectors.iter().map(|(_, values)| peak(values)).fold(0.0, f32::max);
        for (index, (name, values)) in vectors.iter().enumerate() {
            let y = 1 + index * (height + 1);
            let columns = fitted(values.len(), canvas.width().saturating_sub(x));
            let most = if self.step == Step::Sum { shared } else { peak(values) };
            canvas.text(0, y + height / 2 - 1, &clip(name, x - 1), theme.muted());
            Vector { values, most }.draw(&mut canvas.part(x, y, columns, height));
        }
    }

    /// Bars either side of zero, each over a trace of what it was one step ago.
    fn draw_scores(&self, canvas: &mut Canvas, keys: Range<usize>) {
        let (theme, shown) = (canvas.theme, &self.arithmetic.shown);
        let (before, after) = match self.step {
            Step::Scale => (&shown.dots, &shown.scaled),
            _ => (&shown.scaled, &shown.masked),
        };
        let scores = before.iter().chain(after).filter(|score| score.is_finite());
        let (low, high) = scores.fold((0.0, 0.0), |(low, high), &x| (x.min(low), x.max(high)));
        let room = canvas.width().saturating_sub(1) as f64;
        let columns =
            |score: f32| f64::from(score.abs()) / (f64::from(high) - f64::from(low)) * room;
        let zero = columns(low).round() as usize;
        canvas.text(zero, 0, "0", theme.muted());
        for (y, key) in (1..).zip(keys) {
            canvas.text(zero, y, "│", theme.faint());
            let trace = columns(before[key]).round() as usize;
            let start = if before[key] < 0.0 { zero.saturating_sub(trace) } else { zero + 1 };
            canvas.text(start, y, &"·".repeat(trace), theme.faint());
            if after[key].is_finite() {
                let halves = (2.0 * columns(after[key])).round() as usize;
                let (whole, tip) = ("━".repeat(halves / 2), halves % 2);
                if after[key] < 0.0 {
                    canvas.text(
                        zero.saturating_sub(halves.div_ceil(2)),
                        y,
                        &("╺".repeat(tip) + &whole),
                        ink(theme, -0.6),
                    );
                } else {
                    canvas.text(zero + 1, y, &(whole + &"╸".repeat(tip)), ink(theme, 0.6));
                }
            }
        }
    }

    fn draw_weights(&self, canvas: &mut Canvas, keys: Range<usize>) {
        let (theme, Arithmetic { shown, real, .. }) = (canvas.theme, self.arithmetic);
        let most = peak(&shown.weights).max(peak(&real.weights)).max(f32::MIN_POSITIVE);
        for (y, key) in (1..).zip(keys) {
            if self.arithmetic.is_masked(key) {
                canvas.text(0, y, "masked", theme.faint());
                continue;
            }
            let was = (real.weights[key] / most * canvas.width() as f32) as usize;
            canvas.text(0, y, &"·".repeat(was), theme.faint());
            let share = shown.weights[key] / most;
            let style = Style { fg: theme.heat(share.sqrt().max(0.3)).style.bg, ..Style::new() };
            canvas.text(0, y, &bar(share, canvas.width()), style);
        }
    }

    /// The values, the values times their weights, and beneath those their sum. The legend is for
    /// the last two: on the values' own scale, a head that spreads its weight would be all dark.
    fn draw_values(&self, canvas: &mut Canvas, keys: Range<usize>) {
        let (theme, arithmetic) = (canvas.theme, self.arithmetic);
        let (most, output) = (self.largest_part(keys.clone()), &arithmetic.shown.output);
        let half = canvas.width().saturating_sub(1) / 2;
        let mut x = 0;
        if output.len() <= 2 * half {
            let mut left = canvas.part(0, 0, half, usize::MAX);
            let most = keys.clone().map(|key| peak(arithmetic.v(key))).fold(0.0, f32::max);
            left.line(0, 0, Span::styled(format!("v: ±{}", number(most)), theme.muted()));
            for (y, key) in (1..).zip(keys.clone()) {
                cells(&mut left, y, Vector { values: arithmetic.v(key), most });
            }
            x = canvas.width() - half;
        }
        let mut right = canvas.part(x, 0, if x > 0 { half } else { usize::MAX }, usize::MAX);
        right.line(0, 0, Span::styled("weight × v", theme.strong()));
        for (y, key) in (1..).zip(keys.clone()) {
            cells(&mut right, y, Vector { values: &arithmetic.weighted(key), most });
        }
        cells(&mut right, keys.len() + 2, Vector { values: output, most });
    }
}

/// Draws a vector on line `y`, with its numbers written in if they fit.
fn cells(canvas: &mut Canvas, y: usize, vector: Vector) {
    let (theme, size) = (canvas.theme, vector.values.len());
    let columns = fitted(size, canvas.width());
    let each = columns / size.max(1);
    if each < CELL - 1 {
        return vector.draw(&mut canvas.part(0, y, columns, 1));
    }
    for (index, &value) in vector.values.iter().enumerate() {
        let style = theme.signed(value / vector.most).style;
        canvas.text(index * each, y, &format!("{:>1$} ", number(value), each - 1), style);
    }
}
