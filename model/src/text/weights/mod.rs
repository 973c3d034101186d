//! How the forward pass names its weights, and how it borrows them.

#![allow(missing_docs, reason = "only `internal` exports these")]

pub(crate) mod integers;
pub(crate) mod parameter;
pub(crate) mod slot;
