//! The ways of explaining a score.

/// One way of explaining a score. In each, a positive effect helps the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Picture {
    /// What each head adds straight to the score.
    Direct,
    /// One head's direct effect, by the token that it came from.
    Sources,
    /// What the score loses when a head is zeroed.
    Ablated,
    /// What the score loses when a head's output comes from a second text.
    Patched,
    /// What the score loses when a token is hidden from the others.
    Hidden,
    /// The score that each layer's output would give.
    Lens,
}

impl Picture {
    /// The direct effect comes first, since zeroing alone misleads.
    pub const ALL: [Self; 6] =
        [Self::Direct, Self::Sources, Self::Ablated, Self::Patched, Self::Hidden, Self::Lens];

    /// Its name on the command line and in JSON.
    pub fn name(self) -> &'static str {
        ["direct", "sources", "ablated", "patched", "hidden", "lens"][self as usize]
    }

    /// The picture of that name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|picture| picture.name() == name)
    }

    /// Its heading.
    pub fn title(self) -> &'static str {
        match self {
            Self::Direct => "Direct effect",
            Self::Sources => "Direct effect by token",
            Self::Ablated => "Score lost by switching off",
            Self::Patched => "Score lost by patching",
            Self::Hidden => "Score lost by hiding",
            Self::Lens => "Logit lens",
        }
    }

    /// What each of its numbers is.
    pub fn measure(self) -> &'static str {
        match self {
            Self::Direct | Self::Sources => "score added",
            Self::Ablated | Self::Patched | Self::Hidden => "score lost",
            Self::Lens => "score",
        }
    }

    /// One line on what it shows, and what it does not.
    pub fn caveat(self) -> &'static str {
        match self {
            Self::Direct => {
                "What a head adds straight to the score, not what it does through later layers."
            }
            Self::Sources => {
                "Which tokens this head takes its direct effect from, not why it looks there."
            }
            Self::Ablated => {
                "What is lost without a head, not its usual work: others may cover for it."
            }
            Self::Patched => {
                "What is lost when a head's output is text B's. Blind to what the two share."
            }
            Self::Hidden => {
                "What is lost when the rest cannot see a part, not what deleting it does."
            }
            Self::Lens => {
                "The score if the model stopped after a layer, not all that the layer holds."
            }
        }
    }

    /// Whether it reads the residual stream, which is a plain sum only in a decoder.
    pub(super) fn needs_decoder(self) -> bool {
        matches!(self, Self::Direct | Self::Sources | Self::Lens)
    }
}
