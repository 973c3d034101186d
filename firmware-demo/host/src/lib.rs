//! The PC's end of the firmware demo: ports, emulators, recordings and checks.
//!
//! This crate is the inside of the `attnscope` command. It is not a public interface, and any
//! release may change it. To talk to a board from your own program, use `attnscope-wire`.
//!
//! A [`Line`] gives bytes, a [`Receiver`] builds them into [`BoardRun`]s, and a [`Session`] joins
//! the two and talks back to the board. A [`Feed`] runs a session on a thread, for the explorer.

#![doc(hidden)]

mod answers;
mod board_info;
pub mod bundle;
pub mod capture;
mod checkout;
pub mod emulator;
pub mod expect;
mod feed;
pub mod firmware;
mod installed;
mod line;
mod playlist;
pub mod port;
mod question;
mod receiver;
mod recording;
mod reference;
mod run;
mod session;
mod status;
mod stream;
mod tensors;
mod window_run;
mod windows;

pub use answers::Answers;
pub use board_info::BoardInfo;
pub use expect::Verdict;
pub use feed::{Feed, LatestVerdict, Snapshot};
pub use line::{Emulation, Heard, Line};
pub use question::Question;
pub use receiver::{Event, Receiver};
pub use recording::Replay;
pub use reference::Reference;
pub use run::BoardRun;
pub use session::Session;
pub use status::{Link, Status};
pub use tensors::{Received, Tensors};
pub use windows::Windows;
