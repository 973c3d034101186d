//! Reading the flash images that users have stored.

use attnscope_model::{Image, ImageError, include_image};

use crate::support::{Fixture, assert_computes, read};

/// The `bert` fixture, as the first release packed it. It is never to be made again.
pub static VERSION_1: &[u8] = include_image!("../fixtures/bert-v1.img");

/// The same in f32, as version 2 was first written. It is never to be made again either.
pub static VERSION_2: &[u8] = include_image!("../fixtures/bert-v2.img");

/// Fixtures as the releases that wrote version 1 packed them. Between them, they fill every place
/// in its table and use every position scheme.
pub const OF_VERSION_1: [&str; 5] = ["bert", "roberta", "gpt2", "llama3-sharded", "t5-gated"];

#[test]
fn images_of_version_1_still_run() {
    assert_eq!(VERSION_1.as_ptr().align_offset(16), 0);
    for name in OF_VERSION_1 {
        let bytes = read(&format!("{name}-v1.img"));
        let image = Image::parse(&bytes).unwrap();
        let mut config = *Fixture::open(name).checkpoint.config();
        config.positions = config.positions.min(32);
        assert_eq!((image.version(), image.config()), (1, &config));
        assert_computes(&image, name);
    }
}

#[test]
fn an_image_may_be_unaligned_and_followed_by_erased_flash() {
    for bytes in [VERSION_1, VERSION_2] {
        let flash = [&[0], bytes, &[0xff; 100]].concat();
        let image = Image::parse(&flash[1..]).unwrap();
        assert_eq!(image.bytes(), bytes);
        assert_computes(&image, "bert");
    }
}

#[test]
fn every_changed_byte_and_every_cut_is_noticed() {
    for whole in [VERSION_1, VERSION_2] {
        let mut bytes = whole.to_vec();
        for at in 0..bytes.len() {
            bytes[at] ^= 1 << (at % 8);
            match (at, Image::parse(&bytes).unwrap_err()) {
                (0..8, ImageError::NotAnImage) | (8..12, ImageError::Version(_)) => {}
                // The checksum does not cover the version, and 3 is a network's.
                (8, ImageError::Network) => {}
                (12..16, _) | (16.., ImageError::Checksum { .. }) => {}
                (_, error) => panic!("byte {at}: {error}"),
            }
            bytes[at] = whole[at];
            let cut = Image::parse(&bytes[..at]).unwrap_err();
            assert!(at < 20 || cut == ImageError::Truncated { len: at, needed: bytes.len() });
        }
    }
}
