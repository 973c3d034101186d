//! How the kernel is asked to run.

/// Which of the kernel's back ends does the arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum BackendChoice {
    /// The fastest that this processor has
    #[default]
    Auto,
    /// No SIMD
    Scalar,
    /// SIMD that every processor of this kind has
    Portable,
}

/// The type in which keys and values are kept. Every sum is f32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Store {
    /// Single precision
    #[default]
    F32,
    /// Half precision, as on a board
    F16,
}

/// The back end and the storage type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::Args)]
pub struct Compute {
    /// Which back end does the arithmetic
    #[arg(long, value_enum, default_value_t)]
    pub backend: BackendChoice,
    /// The type in which keys and values are kept
    #[arg(long, value_enum, default_value_t)]
    pub store: Store,
}

/// Which keys a query sees, and how its scores are scaled.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::Args)]
pub struct Rules {
    /// Let a query see only the keys up to its own position
    #[arg(long)]
    pub causal: bool,
    /// The position of the first query [default: keys − queries]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub offset: Option<isize>,
    /// Let a query see at most N keys before its position
    #[arg(long, value_name = "N")]
    pub look_back: Option<usize>,
    /// Let a query see at most N keys after its position
    #[arg(long, value_name = "N")]
    pub look_ahead: Option<usize>,
    /// Multiply the dot products by X [default: 1/√d]
    #[arg(long, value_name = "X", allow_negative_numbers = true, value_parser = finite)]
    pub scale: Option<f32>,
    /// Squeeze the scores into ±X, as X·tanh(score/X)
    #[arg(long, value_name = "X", allow_negative_numbers = true, value_parser = positive)]
    pub softcap: Option<f32>,
}

fn finite(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|x: &f32| x.is_finite()).ok_or("give a finite number, such as 0.125")
}

fn positive(text: &str) -> Result<f32, &'static str> {
    finite(text).ok().filter(|&x| x > 0.0).ok_or("give a number above 0, such as 50")
}
