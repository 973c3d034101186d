//! What a board can be asked to run.

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use attnscope_convert::network::Windows;
use attnscope_engine::tensors::TensorFile;
use attnscope_model::network::Design;
use attnscope_wire::{Detail, Place, SendError, Sender};

use crate::BoardInfo;
use crate::run::MAX_WINDOWS;

/// Input for a board.
#[derive(Clone, Debug)]
pub enum Question {
    /// A text.
    Prompt(String),
    /// One of some windows, and how much to send back for it.
    Window(Arc<Windows>, usize, Detail),
}

impl Question {
    pub(crate) fn send(
        &self,
        request: u16,
        sender: &mut Sender<Vec<u8>>,
    ) -> Result<(), SendError<Infallible>> {
        match self {
            Self::Prompt(text) => sender.prompt(request, text.as_bytes()),
            Self::Window(windows, index, detail) => {
                let place = Place { index: *index as u32, count: windows.len() as u32 };
                sender.window(request, place, *detail, windows.get(*index).unwrap_or_default())
            }
        }
    }

    /// What to call it in a message.
    pub(crate) fn noun(&self) -> &'static str {
        match self {
            Self::Prompt(_) => "prompt",
            Self::Window(..) => "window",
        }
    }
}

/// Why `board` will never give a run when it is asked this, or nothing.
pub(crate) fn objection(question: Option<&Question>, board: &BoardInfo) -> Option<String> {
    let BoardInfo { name, model, .. } = board;
    match (question, board.windows) {
        (Some(Question::Prompt(_)), _) if board.takes_prompts => None,
        (None, None) => None,
        (Some(Question::Prompt(_)), None) => {
            Some(format!("{name} takes no prompts; leave out --prompt"))
        }
        (None | Some(Question::Prompt(_)), Some(_)) => Some(format!(
            "{name} runs the network {model}, and waits for windows; send some with --input FILE"
        )),
        (Some(Question::Window(..)), None) => Some(format!(
            "{name} runs {model}, and takes no windows; flash the demo with an image from `attnscope \
             convert`, or leave out --input"
        )),
        (Some(Question::Window(windows, ..)), Some(taken)) => {
            let (shape, [frames, channels]) = (windows.shape(), [taken.frames, taken.channels]);
            (shape[1..] != [frames, channels].map(usize::from)).then(|| {
                format!("x is {shape:?}, and {model} on {name} takes [n, {frames}, {channels}]")
            })
        }
    }
}

/// Reads the file that `--input` names. Without a `design`, the board judges its shape.
pub fn read_windows(path: &Path, design: Option<&Design>) -> Result<Arc<Windows>> {
    let mut own = Design::default();
    if design.is_none()
        && let Ok(&[_, frames, channels]) = TensorFile::open(path)?.require_shape("x").as_deref()
    {
        (own.frames, own.channels) = (frames, channels);
    }
    let windows = Windows::open(path, design.unwrap_or(&own))?;
    let (count, name) = (windows.len(), path.display());
    ensure!(
        count <= MAX_WINDOWS as usize,
        "{name} has {count} windows, and a board is sent at most {MAX_WINDOWS}"
    );
    Ok(Arc::new(windows))
}
