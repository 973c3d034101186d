//! The fixed-size front of the attention layer.
