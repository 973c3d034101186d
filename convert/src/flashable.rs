//! A flash image of any kind, as the demo firmware takes it.

use anyhow::Result;
use attnscope_boards::Needs;
use attnscope_model::Image;

use crate::source::Costs;
use crate::{open, packer};

/// An image in a version that a chip runs, and the memory that it needs there.
pub struct Flashable {
    pub image: Vec<u8>,
    pub needs: Needs,
}

impl Flashable {
    /// Checks the bytes of an image that any release wrote, and migrates them if they are old.
    pub fn new(bytes: Vec<u8>) -> Result<Self> {
        if open::holds_network(&bytes) {
            let network = open::stored(bytes)?;
            let needs = Costs::of(&network).in_demo();
            return Ok(Self { image: network.network().bytes().to_vec(), needs });
        }
        let image = open::text(bytes)?.bytes;
        Ok(Self { needs: packer::needs(&Image::parse(&image)?)?, image })
    }
}
