//! The heads and the tokens of one layer. Only a network's layers can differ in these.

use std::sync::Arc;

use super::Token;

/// How many heads a layer has, which tokens look, and which are looked at.
#[derive(Clone, Debug, PartialEq)]
pub struct Size {
    pub(crate) heads: usize,
    pub(crate) queries: Arc<[Token]>,
    pub(crate) keys: Arc<[Token]>,
}

impl Size {
    /// The size of each of a network's layers, from its `[heads, queries, keys]`. Queries or keys that
    /// are as many as the `first` layer's keys are taken to be those tokens, and others are numbered.
    pub fn of_network(first: Arc<[Token]>, layers: &[[usize; 3]]) -> Vec<Size> {
        let tokens = |count| {
            if count == first.len() { first.clone() } else { Token::numbered(count).into() }
        };
        let size = |&[heads, queries, keys]: &[usize; 3]| Size {
            heads,
            queries: tokens(queries),
            keys: tokens(keys),
        };
        layers.iter().map(size).collect()
    }
}
