//! How a run's model differed from its checkpoint.

/// What was switched off in a run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Changes {
    /// The heads whose outputs were zeroed, as `--ablate` names them. Safe for a terminal.
    pub ablated: Vec<String>,
    pub no_positions: bool,
}

impl Changes {
    /// A few words for each change.
    pub fn phrases(&self) -> Vec<String> {
        let off = (!self.ablated.is_empty()).then(|| self.ablated.join(", ") + " switched off");
        off.into_iter().chain(self.no_positions.then(|| "positions off".into())).collect()
    }
}
