//! Which rows of which tables a text's tokens are the sum of, in floats and in integers alike.

use crate::text::weights::slot::Slot;
use crate::{Error, Model, Position, Stage};

/// Adds one row of a table to each token's vector, and reports the rows as a stage.
type AddRows<'a> =
    dyn FnMut(Slot, Stage, &mut dyn Iterator<Item = usize>) -> Result<(), Error> + 'a;

/// Calls `add` for each table, for the tokens from position `first`.
pub(super) fn for_each_table(
    model: &Model<'_>,
    first: usize,
    [ids, types]: [&[u32]; 2],
    add: &mut AddRows<'_>,
) -> Result<(), Error> {
    add(Slot::Tokens, Stage::Embedding, &mut ids.iter().map(|&id| id as usize))?;
    match model.position() {
        Some(Position::Learned) => add(Slot::Positions, Stage::Position, &mut (first..))?,
        Some(Position::AfterPadding { padding }) => {
            let mut rows = ids.iter().scan(padding, |last, &id| {
                *last += u32::from(id != padding);
                Some(if id == padding { padding } else { *last } as usize)
            });
            add(Slot::Positions, Stage::Position, &mut rows)?;
        }
        _ => {}
    }
    if model.config().token_types > 0 {
        let mut rows = types.iter().map(|&row| row as usize).chain(core::iter::repeat(0));
        add(Slot::Types, Stage::TokenType, &mut rows)?;
    }
    Ok(())
}
