//! The two ways in which a linear layer's weights can lie in memory.

/// How a weight matrix is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Orientation {
    /// `[outputs][inputs]`, as in PyTorch's `nn.Linear`.
    OutputMajor,
    /// `[inputs][outputs]`, as in GPT-2's `Conv1D`.
    InputMajor,
}
