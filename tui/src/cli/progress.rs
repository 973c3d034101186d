//! Progress bars on standard error. They draw only on a terminal.

use std::path::PathBuf;

use anyhow::Result;
use attnscope_engine::{Engine, ModelFlags, Progress, locate};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar that leaves no trace when it is dropped.
pub(super) fn bar(length: u64, figures: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {figures}, {{eta}} left"));
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// A count of tokens, for work that may end before it reaches `most`.
pub(super) fn counter(most: u64, what: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg}: {pos} tokens");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    bar(most, "").with_style(style).with_message(what)
}

fn downloads() -> impl Fn(Progress) + Send + Sync {
    let shown = std::sync::OnceLock::new();
    move |Progress { file, done, total }| {
        let bar = shown.get_or_init(|| bar(total, "{decimal_bytes} of {decimal_total_bytes}"));
        let file = attnscope_engine::text::safe(&file).into_owned();
        if bar.message() != file {
            // The last file's pace says nothing about the time that this one needs.
            bar.reset();
            bar.set_message(file);
        }
        bar.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        });
    }
}

/// Opens a model, with a bar if it must be downloaded.
pub fn open_model(name: &str, flags: &ModelFlags) -> Result<Engine> {
    Engine::open_with(name, flags, downloads())
}

/// A model's folder, with a bar if it must be downloaded. The built-in model has none.
pub fn locate_model(name: &str) -> Result<Option<PathBuf>> {
    locate(name, downloads())
}
