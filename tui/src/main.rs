//! The `attnscope` command.

fn main() {}
