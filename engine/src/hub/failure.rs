//! The ways in which a download fails.

use std::time::Duration;
use std::{fmt, io};

#[derive(Debug)]
pub enum Failure {
    /// The model has no such file. Only the hub itself confirms that; a mirror may just lack it.
    NoFile { confirmed: bool },
    /// There is no such model, or it is private. The hub answers alike for both.
    NoModel,
    /// The model is open only to those who have accepted its terms.
    Gated,
    /// The hub does not accept the token, and the model is not open without one.
    BadToken,
    /// No answer came.
    Unreachable(String),
    /// The server is busy or the transfer broke off, so another try may do better.
    Interrupted { cause: String, retry_after: Option<Duration> },
    /// Another try would end the same way.
    Final(String),
    /// The cache cannot be read or written.
    Disk(io::Error),
}

impl Failure {
    pub fn interrupted(cause: String) -> Self {
        Failure::Interrupted { cause, retry_after: None }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::Disk(error)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::NoFile { .. } => f.write_str("the hub has no such file"),
            Failure::NoModel => f.write_str("the hub refuses access to it"),
            Failure::Gated => f.write_str("the model is gated"),
            Failure::BadToken => f.write_str(
                "the hub does not accept your token, which may have expired, and offers no such \
                 model without one; check the name, and renew HF_TOKEN or run `hf auth login`",
            ),
            Failure::Unreachable(cause) => write!(f, "the hub cannot be reached ({cause})"),
            Failure::Interrupted { cause, .. } | Failure::Final(cause) => f.write_str(cause),
            Failure::Disk(error) => error.fmt(f),
        }
    }
}
