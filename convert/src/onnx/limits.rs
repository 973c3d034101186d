//! The most that a file may hold.

use std::ops::RangeInclusive;

/// The versions of ONNX's operators that are read.
pub const OPSETS: RangeInclusive<i64> = 11..=29;
/// The largest model file. External data counts only towards the limit on constants.
pub const MAX_FILE_BYTES: u64 = 1 << 30;
/// The most nodes and initializers in a file. A function's count at each call.
pub const MAX_FILE_NODES: usize = 100_000;
/// The most inputs of a graph, and the most outputs.
pub const MAX_PORTS: usize = 256;
/// The longest list: of a node's inputs or outputs, in an attribute, or in a sequence.
pub const MAX_LIST: usize = 4096;
/// How deep functions and branches may lie inside each other.
pub const MAX_DEPTH: usize = 32;
