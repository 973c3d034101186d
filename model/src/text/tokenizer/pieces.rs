//! A vocabulary's pieces, by their ids and by their bytes.

/// A little-endian `u32` at any address.
pub type Word = [u8; 4];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pieces<'a> {
    /// By id, where each piece ends in `text`.
    pub ends: &'a [Word],
    /// The ids, in the byte order of their pieces.
    pub sorted: &'a [Word],
    pub text: &'a [u8],
}

impl<'a> Pieces<'a> {
    pub fn get(&self, id: u32) -> Option<&'a [u8]> {
        let end = |id: u32| self.ends.get(id as usize).map(|end| u32::from_le_bytes(*end) as usize);
        self.text.get(id.checked_sub(1).map_or(Some(0), end)?..end(id)?)
    }

    /// The id of the piece that is `marker` and then `rest`.
    pub fn find(&self, marker: &str, rest: &[u8]) -> Option<u32> {
        let order = |id: &Word| {
            let bytes = self.get(u32::from_le_bytes(*id)).unwrap_or_default();
            bytes.iter().cmp(marker.as_bytes().iter().chain(rest))
        };
        let first = self.sorted.get(self.sorted.partition_point(|id| order(id).is_lt()))?;
        order(first).is_eq().then_some(u32::from_le_bytes(*first))
    }
}
