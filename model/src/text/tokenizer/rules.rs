//! A tokenizer's settings.

use super::pieces::Word;
use super::spelling::Spelling;

/// What marks a piece that continues a word, in WordPiece.
pub const CONTINUES: &str = "##";

/// The longest word that WordPiece can split. BERT's own limit is the same.
pub const MAX_WORD: usize = 100;

/// The unknown token of a vocabulary that has none, and leaves out what it cannot spell.
pub const NO_TOKEN: u32 = u32::MAX;

/// A left piece, a right one, the piece that they make, and a rank. The lowest rank merges first.
/// A list of them is sorted by the first two.
pub type Merge = [Word; 4];

/// The settings of a tokenizer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// How the text between special tokens is split.
    pub method: Method,
    /// What stands for text that cannot be spelled.
    pub unknown: u32,
    /// What goes before a text, such as `[CLS]`.
    pub opening: Option<u32>,
    /// What goes after it, such as `[SEP]`.
    pub closing: Option<u32>,
}

/// A way to split text into pieces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// The longest pieces, from the left.
    WordPiece {
        /// Whether a text is put in lower case first.
        lowercase: bool,
        /// A longer word is unknown.
        longest_word: usize,
    },
    /// Byte-pair encoding: single characters, merged by rank.
    Pairs(PairRules),
}

/// The settings of byte-pair encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PairRules {
    /// How the vocabulary writes text.
    pub spelling: Spelling,
    /// Where a space is put in front.
    pub prefix: Prefix,
    /// Where the words end, within which pieces merge.
    pub cuts: Cuts,
    /// Whether spaces at the ends are dropped, and those in a row become one.
    pub trims: bool,
    /// Whether a character without a piece is spelled with those of its bytes, such as `<0xC3>`.
    pub byte_fallback: bool,
    /// Whether unknown characters in a row make one token.
    pub fuses_unknown: bool,
    /// Whether `<s>` in a text is three characters, and not the special token.
    pub spells_specials: bool,
}

/// Which of the stretches between special tokens get a space in front.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    /// None.
    Never,
    /// All.
    Always,
    /// Those that do not start with one.
    IfAbsent,
    /// The one at the start of the text, if it does not start with one.
    FirstIfAbsent,
}

/// Where one word ends and the next begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cuts {
    /// Only at special tokens.
    Nowhere,
    /// Before each row of spaces. It stands for `Nowhere` when no merge crosses there, and is faster.
    BeforeSpaces,
    /// Before every space.
    BeforeEachSpace,
    /// As GPT-2's pattern does, between letters, numbers, white space and the rest.
    ByClass,
    /// Around each numeral, and then as `ByClass`.
    ByClassAndNumeral,
}

/// The kinds of character that [`Cuts::ByClass`] tells apart.
///
/// They come with an image, so that they are those of the PC that packed it. Each word of the rising
/// list is a code point times 8, plus the class from there on, plus [`NUMERAL`](Self::NUMERAL).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Anything else.
    Other,
    /// `\p{L}`.
    Letter,
    /// `\p{N}`.
    Number,
    /// `\s`.
    Space,
}

impl Class {
    /// The bit of what [`Cuts::ByClassAndNumeral`] sets apart. A PC takes these from another version
    /// of Unicode than [`Number`](Self::Number).
    pub const NUMERAL: u32 = 4;
}
