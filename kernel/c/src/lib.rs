//! The attnscope kernel as a C static library.
