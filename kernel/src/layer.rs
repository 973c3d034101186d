//! A multi-head attention layer over borrowed weights.
