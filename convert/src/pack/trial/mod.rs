//! Tries a model on texts: to calibrate it, and to learn what packing has changed.

mod answers;
mod texts;
mod trimming;

pub(super) use self::answers::{Answers, Difference, ask, backend_for};
pub use self::texts::calibration_ids;
pub(super) use self::texts::{Text, Texts};
pub use self::trimming::Trimming;
