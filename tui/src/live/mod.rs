//! Attention streamed from a board or a recording.
//!
//! A [`Line`] gives bytes, a [`Receiver`] builds them into [`Run`]s, and a [`Session`] joins the
//! two and talks back to the board. A [`Feed`] runs a session on a thread, for the explorer.

pub mod capture;
pub mod emulator;
pub mod expect;
mod feed;
pub mod firmware;
mod line;
pub mod port;
mod receiver;
mod recording;
mod reference;
mod run;
mod session;
mod status;
mod tensors;

pub use expect::Verdict;
pub use feed::{Feed, Snapshot};
pub use line::{Heard, Line};
pub use receiver::{Board, Event, Receiver};
pub use recording::{Recorder, Replay};
pub use reference::Reference;
pub use run::Run;
pub use session::Session;
pub use status::{Link, Status};
pub use tensors::{Received, Tensors};
