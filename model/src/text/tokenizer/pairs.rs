//! Byte-pair encoding of one word.

use heapless::{Vec, VecView};

use super::pieces::{Pieces, Word};
use super::rules::{Merge, NO_TOKEN, PairRules};
use super::spelling::piece_of_byte;

/// The most pieces that a word may start as. They lie on the stack, and a line of 512 bytes fits.
pub const MAX_SYMBOLS: usize = 520;

pub(crate) struct Pairs<'a> {
    pub pieces: &'a Pieces<'a>,
    pub unknown: u32,
    pub rules: PairRules,
    pub merges: &'a [Merge],
}

impl Pairs<'_> {
    /// Emits the pieces of a word, unless it is too long.
    // Inlined, its list would stay on the caller's stack during a pass.
    #[inline(never)]
    pub fn split(
        &self,
        word: &mut dyn Iterator<Item = char>,
        emit: &mut dyn FnMut(u32),
    ) -> Option<()> {
        let (mut ids, mut fits, mut was_unknown) = (Vec::<u32, MAX_SYMBOLS>::new(), true, false);
        let mut push = |id| fits &= ids.push(id).is_ok();
        let mut add = |letter: char| {
            let is_unknown = !self.spell(letter, &mut push);
            if is_unknown && self.unknown != NO_TOKEN && !(was_unknown && self.rules.fuses_unknown)
            {
                push(self.unknown);
            }
            was_unknown = is_unknown;
        };
        word.for_each(|c| self.rules.spelling.encode(c, &mut add));
        fits.then(|| {
            self.merge(&mut ids);
            ids.iter().copied().for_each(emit);
        })
    }

    /// Emits the piece of a letter or else those of its bytes, and says whether there were any.
    fn spell(&self, letter: char, emit: &mut dyn FnMut(u32)) -> bool {
        let mut room = [0; 4];
        let bytes = letter.encode_utf8(&mut room).as_bytes();
        if let Some(id) = self.pieces.find("", bytes) {
            emit(id);
            return true;
        }
        // A vocabulary is packed with this rule only if it has every byte that can be asked for.
        if self.rules.byte_fallback {
            let piece = |&byte: &u8| self.pieces.find("", &piece_of_byte(byte));
            bytes.iter().filter_map(piece).for_each(emit);
        }
        self.rules.byte_fallback
    }

    /// Joins the pair of the lowest rank, the first of equals, for as long as there is one.
    fn merge(&self, ids: &mut VecView<u32>) {
        loop {
            let pairs = ids.windows(2).enumerate();
            let merges = pairs.filter_map(|(at, pair)| Some((at, self.find(pair[0], pair[1])?)));
            let Some((at, (id, _))) = merges.min_by_key(|&(_, (_, rank))| rank) else { return };
            ids[at] = id;
            ids.remove(at + 1);
        }
    }

    /// What two pieces make, and its rank.
    fn find(&self, left: u32, right: u32) -> Option<(u32, u32)> {
        let number = |word: &Word| u32::from_le_bytes(*word);
        let pair = |merge: &Merge| (number(&merge[0]), number(&merge[1]));
        let [.., id, rank] =
            &self.merges[self.merges.binary_search_by_key(&(left, right), pair).ok()?];
        Some((number(id), number(rank)))
    }
}
