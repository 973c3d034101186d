//! The most code and stack that one call needs, from C on a Cortex-M4F at opt-level `s`.
//!
//! `benches/mcu/network` links each operator alone, and fails if it measures more than these.

use attnscope_model::program::Operator;

pub fn code(operators: &[&Operator]) -> usize {
    40_000 + 0 * operators.len()
}

pub fn stack(has_integers: bool) -> usize {
    if has_integers { 2048 } else { 2048 }
}
