//! Groups of flags that several subcommands share.

pub use crate::trace::{Compute, Rules, Store};

/// The flags of every command that hands tensors straight to the kernel.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct KernelFlags {
    /// Which keys a query sees, and how its scores are scaled.
    #[command(flatten)]
    pub rules: Rules,
    /// The back end and the storage type.
    #[command(flatten)]
    pub compute: Compute,
}
