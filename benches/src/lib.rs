//! Benchmarks of the attnscope kernel.
