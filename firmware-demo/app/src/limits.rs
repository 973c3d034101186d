//! The sizes of the demo's buffers.

/// The longest prompt, in bytes.
pub const MAX_PROMPT: usize = 512;

/// The most tokens in a run, however many positions the model has.
pub const MAX_TOKENS: usize = 512;

/// The most tokens in a story, for a model that never ends one.
pub const MAX_STORY: u32 = 1024;
