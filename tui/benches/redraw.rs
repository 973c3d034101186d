//! Times the explorer from a key to the bytes for the terminal, on short and long texts.
//!
//! `cargo bench -p attnscope --bench redraw` runs it, and downloads BERT and GPT-2 if need be.
//! "Redraw" is the frame that answers the key. "Settled" also waits for the background work that
//! the key started, and draws again.

use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;
use attnscope::explorer::{Depth, Explorer, Source, Start, Theme};
use attnscope_engine::Request;
use attnscope_engine::trace::Lens;
use crossterm::event::{Event, KeyCode};
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Rect;
use ratatui::{Terminal, TerminalOptions, Viewport};

const SCREEN: Rect = Rect::new(0, 0, 200, 60);
const ROUNDS: usize = 40;
/// Each word is one token for both models.
const WORDS: &str = "the animal did not cross the street because it was too tired and";

/// What is timed: the keys that lead there, and two keys that are pressed in turn.
const MOVES: [(&str, &str, [char; 2]); 5] = [
    ("Map, next token", "1", ['k', 'j']),
    ("Map, next head", "", [',', '.']),
    ("Map zoomed in, next token", "++++++", ['k', 'j']),
    ("Map zoomed in, next head", "", [',', '.']),
    ("Heads, next head", "2", ['h', 'l']),
];

fn main() -> Result<()> {
    let Rect { width, height, .. } = SCREEN;
    println!("| ms at {width} × {height} | redraw, median | worst | settled, median | worst |");
    println!("| --- | ---: | ---: | ---: | ---: |");
    // BERT adds two special tokens.
    for (model, words) in [("bert", 13), ("bert", 510), ("gpt2", 1024)] {
        let text = WORDS.split(' ').cycle().take(words).collect::<Vec<_>>().join(" ");
        let source = Source::Model { name: Some(model.to_owned()), request: Request::new(text) };
        let start = Start {
            flags: Default::default(),
            source,
            kind: None,
            layer: None,
            head: None,
            lens: Lens::default(),
            remark: None,
        };
        let mut explorer = Explorer::new(start, Theme::dark(Depth::Full));
        explorer.settle()?;
        for (name, lead, keys) in MOVES {
            let [redraw, settled] = time(&mut explorer, lead, keys)?.map(summary);
            println!("| {:44} | {redraw} | {settled} |", format!("{model}, {words} words: {name}"));
        }
    }
    Ok(())
}

fn time(explorer: &mut Explorer, lead: &str, keys: [char; 2]) -> Result<[Vec<Duration>; 2]> {
    let options = TerminalOptions { viewport: Viewport::Fixed(SCREEN) };
    let mut terminal = Terminal::with_options(CrosstermBackend::new(io::sink()), options)?;
    let (mut redraws, mut settled) = (Vec::new(), Vec::new());
    for key in lead.chars().chain(keys.into_iter().cycle().take(ROUNDS)) {
        let started = Instant::now();
        explorer.handle(&Event::Key(KeyCode::Char(key).into()));
        explorer.sync()?;
        terminal.draw(|frame| explorer.draw(frame.buffer_mut()))?;
        redraws.push(started.elapsed());
        explorer.settle()?;
        terminal.draw(|frame| explorer.draw(frame.buffer_mut()))?;
        settled.push(started.elapsed());
    }
    Ok([redraws, settled].map(|mut times| times.split_off(lead.len())))
}

fn summary(mut times: Vec<Duration>) -> String {
    times.sort();
    let [median, worst] =
        [times.len() / 2, times.len() - 1].map(|at| times[at].as_secs_f64() * 1e3);
    format!("{median:5.1} | {worst:5.1}")
}
