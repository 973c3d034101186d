//! One transformer forward pass, over borrowed weights and in memory that the caller owns.
//!
//! It runs BERT, GPT-2, Llama, T5 and every other [`Family`], which differ only by their [`Config`].
//! Its attention is `attnscope-kernel`'s, and it needs neither `std` nor an allocator.
//!
//! ```
//! use attnscope_model::{Image, Prediction, Session, include_image};
//!
//! # let flash = include_image!("../tests/fixtures/gpt2-v1.img");
//! # #[cfg(any())]
//! let flash = include_image!("model.img"); // From `attnscope pack`.
//! let image = Image::parse(flash)?;
//! let mut ids = heapless::Vec::<u32, 64>::new();
//! image.tokenizer().encode(b"the cat sat", &mut ids)?;
//!
//! let plan = image.plan()?;
//! let mut session = Session::new(plan, vec![0.0; plan.words()])?; // On a board, a static array.
//! session.decode(&image.model(), &ids, &mut ())?;
//!
//! let mut next = [Prediction::default(); 5];
//! session.predict(&image.model(), ids.len() - 1, &mut next)?;
//! assert!(next[0].p >= next[1].p);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | read a Hugging Face folder or a checkpoint of llama2.c (feature `std`) | `Checkpoint` |
//! | read a model from flash | [`Image`] |
//! | run a network that `attnscope convert` made | [`Network`], [`program`] |
//! | build a block of your own | [`primitives`], [`Activation::apply`] |
//! | run in integers alone | [`Image::integer_model`], [`Network::has_integers`], [`int8`] |
//! | ablate heads, turn positions off, choose a back end | [`Model`] |
//! | size the memory | [`Plan`] |
//! | use several threads | [`Parallel`] |
//! | run it | [`Session`] |
//! | run a classifier's head, or resume from a layer (feature `std`) | `TaskHead`, `Session::resume` |
//! | see or replace each stage, or see the attention weights | [`Observer`] |
//! | compute an attention's weights again | [`AttentionRules`] |

#![no_std]

#[cfg(any(feature = "std", test))]
extern crate std;

pub mod builtin;
#[cfg(feature = "std")]
mod checkpoint;
mod error;
mod image;
#[doc(hidden)]
pub mod internal;
mod observer;
mod ops;
pub mod program;
mod site;
mod text;

#[cfg(feature = "std")]
pub use checkpoint::{Checkpoint, CheckpointError};
pub use error::Error;
pub use image::{Image, ImageError};
pub use observer::{Activations, ActivationsMut, Observer, Stage};
pub use ops::activation::Activation;
pub use ops::norm::Norm;
pub use ops::rope::{Rotary, Yarn};
pub use ops::{int8, primitives};
pub use program::Network;
pub use site::{HeadId, Kind, Site};
pub use text::config::{Config, Family, Position};
pub use text::model::Model;
pub use text::parallel::{Parallel, Share, Shares};
pub use text::plan::{Plan, Store};
pub use text::rules::AttentionRules;
pub use text::session::{Prediction, Session};
#[cfg(feature = "std")]
pub use text::task::{Scoring, Task, TaskHead};
pub use text::tokenizer::{TokenizeError, Tokenizer};
pub use text::window::Window;
