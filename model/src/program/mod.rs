//! Runs a network that `attnscope convert` made: one loop over a list of operations, in one arena.
//!
//! The PC has settled every shape, scale and offset. Nothing here allocates or has a panic path, and
//! every access is checked, so no image can make it touch memory that it was not given.
//!
//! ```
//! # fn classify(flash: &[u8]) -> Result<(), Box<dyn std::error::Error>> {
//! let network = attnscope_model::Network::parse(flash)?;
//! let window = vec![0.5; network.inputs().map(|input| input.size()).sum()];
//! let mut scores = vec![0.0; network.outputs().map(|output| output.size()).sum()];
//! let mut buffer = vec![0.0; network.words()]; // On a board, a static array.
//! network.run(&window, &mut scores, &mut buffer, &mut ())?;
//! # Ok(()) }
//! ```

mod call;
mod floats;
#[doc(hidden)]
pub mod format;
mod integers;
mod matrices;
mod moves;
mod network;
mod operator;
pub(crate) mod outline;
mod port;
mod run;
#[doc(hidden)]
pub mod settings;
mod sliding;
pub(crate) mod stream;
mod values;
mod watch;

#[doc(hidden)]
pub use self::integers::guard::each_size;
pub use self::network::{Network, buffer_len};
pub use self::operator::Operator;
pub use self::port::{Port, ValueKind};
#[doc(hidden)]
pub use self::values::Cell;
pub use self::values::{Input, Output, Values, ValuesMut};
