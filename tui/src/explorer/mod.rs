//! The interactive explorer, and the picture that `show` prints.
