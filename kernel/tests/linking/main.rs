//! The kernel as another project uses it: the examples, and the layer.

#[path = "../../examples/cross_attention.rs"]
mod cross_attention;
mod layer;
#[path = "../../examples/sliding_window.rs"]
mod sliding_window;
#[path = "../../examples/streaming_decoder.rs"]
mod streaming_decoder;
