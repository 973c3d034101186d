//! The built-in model: all that the model crate has of it, and its flash images.

use attnscope_boards::Board;
pub use attnscope_model::builtin::*;

use crate::pack::{PackOptions, Precision, pack};
use crate::tokenizer::Vocabulary;

/// Its vocabulary.
pub fn vocabulary() -> Vocabulary {
    Vocabulary::from_tokenizer_json(TOKENIZER, Some(TOKENIZER_CONFIG))
        .expect("the built-in tokenizer is tested to load")
}

/// Its flash image.
pub fn image() -> Vec<u8> {
    pack(&checkpoint(), &vocabulary(), &PackOptions::new(NAME))
        .expect("the built-in model is tested to pack")
}

/// Its flash image in int8, which runs wholly in integers. Every PC makes the same bytes.
pub fn image_int8() -> Vec<u8> {
    // Judging it would slow each board's build. A test shows that `attnscope pack` makes these bytes.
    let options = PackOptions::new(NAME).precision(Precision::Int8).unjudged();
    pack(&checkpoint(), &vocabulary(), &options).expect("the built-in model is tested to pack")
}

/// The one of the two that suits a board's processor.
pub fn image_for(board: &Board) -> Vec<u8> {
    if board.prefers_integers { image_int8() } else { image() }
}
