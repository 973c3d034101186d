//! How long the demo rests, in microseconds.

pub const SECOND: u64 = 1_000_000;
/// Generated tokens come slowly enough to watch.
pub const TOKEN_PAUSE: u64 = SECOND / 5;
/// A story's tokens are parts of words, and come at a reader's pace.
pub const STORY_PAUSE: u64 = SECOND / 25;
pub const EXAMPLE_PAUSE: u64 = 3 * SECOND;
/// What a person asked for stays on the screen for longer.
pub const PROMPT_PAUSE: u64 = 20 * SECOND;
/// After this, a half-typed line is taken for noise.
pub const TYPING_PAUSE: u64 = 60 * SECOND;
/// A monitor may be opened at any time, and on USB always misses the first banner.
pub const BANNER_PERIOD: u64 = 30 * SECOND;
/// An explorer that has not been heard for this long is gone.
pub const EXPLORER_PATIENCE: u64 = 10 * SECOND;
