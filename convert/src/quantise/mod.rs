//! Rounds a program to integers: 8-bit weights, and 16-bit results that count a power of two.
//!
//! | Part | Job |
//! | --- | --- |
//! | `ranges` | runs the program in floats, and notes how far each value reaches |
//! | `masks` | finds the results in which the least integer can stand for −∞ |
//! | `scales` | finds which values must share a scale, and chooses each |
//! | `floors` | finds how small a divisor, or the like, may be |
//! | `weights`, `tables` | round a layer, and tabulate a function |
//! | `encode` | chooses each operation's operator and settings |

mod encode;
mod floors;
mod masks;
mod ranges;
mod scales;
pub mod tables;
pub mod weights;

pub use self::encode::{Integers, MOST_KEY_DIM};
pub use self::floors::{BLURRED, Floor, floors};
pub use self::ranges::{Range, Ranges};
pub use self::scales::{InputScales, MOST, Scales, exponent_for};
