//! Why a tokenizer was refused.

use attnscope_model::CheckpointError;

/// Why a checkpoint's tokenizer cannot be used. The message names the cause and what to do.
#[derive(Debug, thiserror::Error)]
pub enum TokenizerError {
    #[error(transparent)]
    Read(#[from] CheckpointError),

    #[error(
        "a board cannot run this tokenizer: {0}; it runs BERT's WordPiece, and BPE as in Llama 2 or GPT-2"
    )]
    NotOnBoard(String),

    #[error("{file} {problem}")]
    File { file: &'static str, problem: String },

    #[error(
        "the tokenizer class {0} is not supported, since it cuts text with code of its own; use a \
         model whose tokenizer.json does all of the work"
    )]
    Class(String),

    #[error(
        "its tokenizer asks for {0}, which is not supported and may change the ids; if tokenizer.json \
         alone gives the right ones, take that out of tokenizer_config.json, and set \
         tokenizer_class there to \"TokenizersBackend\""
    )]
    Steps(String),
}

pub(super) fn refuse(reason: &str) -> TokenizerError {
    TokenizerError::NotOnBoard(reason.to_owned())
}
