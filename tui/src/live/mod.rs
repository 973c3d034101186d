//! Attention streamed from a board or a recording.
