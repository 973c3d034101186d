//! What a board can be asked to run.

use std::convert::Infallible;
use std::sync::Arc;

use attnscope_wire::{Detail, Place, SendError, Sender};

use crate::{BoardInfo, Windows};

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
                let place = Place { index: *index as u32, count: windows.count() as u32 };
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
        (Some(Question::Window(windows, ..)), Some(_))
            if windows.frames.is_some() != board.is_stream() =>
        {
            let what = if board.is_stream() { "a frame" } else { "a window" };
            Some(format!("{model} on {name} takes {what} at a time; give its own image as --image"))
        }
        (Some(Question::Window(..)), Some(_)) if board.is_stream() => None,
        (Some(Question::Window(windows, ..)), Some(taken)) => {
            let (axes, taken) = (windows.axes(), [taken.planes, taken.frames, taken.channels]);
            let taken = Vec::from_iter(taken.map(usize::from).into_iter().filter(|&size| size > 1));
            // A board joins neighbouring axes, so each of its sizes must end where one of ours does.
            let ends = |sizes: &[usize]| {
                Vec::from_iter((0..=sizes.len()).map(|n| sizes[..n].iter().product::<usize>()))
            };
            let (ours, theirs) = (ends(&axes), ends(&taken));
            let agrees =
                ours.last() == theirs.last() && theirs.iter().all(|end| ours.contains(end));
            (!agrees)
                .then(|| format!("a window is {axes:?}, and {model} on {name} takes {taken:?}"))
        }
    }
}
