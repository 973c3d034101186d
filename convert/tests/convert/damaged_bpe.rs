//! Damaged files of llama2.c, and images whose BPE tables are wrong.

use std::fs;
use std::path::{Path, PathBuf};

use attnscope_convert::llama2c;
use attnscope_convert::pack::{PackOptions, pack};
use attnscope_convert::tokenizer::Vocabulary;
use attnscope_model::Image;
use attnscope_model::internal::{CRC, PREAMBLE};
use fastrand::Rng;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures").join(name)
}

/// Whether `bytes` are an image. If so, it must tokenize into pieces that it has.
fn tokenizes(bytes: &[u8]) -> bool {
    let Ok(image) = Image::parse(bytes) else { return false };
    let (tokenizer, mut ids) = (image.tokenizer(), heapless::Vec::<u32, 64>::new());
    let _ = tokenizer.encode("  the café's <s>12 ☕\n".as_bytes(), &mut ids);
    ids.iter().for_each(|&id| tokenizer.decode(id, &mut |_| ()));
    assert!(ids.iter().all(|&id| tokenizer.piece(id).is_some()));
    true
}

#[test]
fn a_changed_header_or_tokenizer_is_refused_or_packs_to_a_sound_image() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    let [model, pieces] = ["model.bin", "tokenizer.bin"].map(|name| folder.path().join(name));
    let mut outcomes = [0; 2];
    for turn in 0..600 {
        let names = [format!("llama2c/v{}.bin", turn % 3), "llama2c/tok300.bin".into()];
        let mut files = names.map(|name| fs::read(fixture(&name)).unwrap());
        let at = rng.usize(..[41, files[1].len()][turn % 2]);
        files[turn % 2][at] = [0, 1, 0x7f, 0xff, rng.u8(..)][rng.usize(..5)];
        fs::write(&model, &files[0]).and(fs::write(&pieces, &files[1])).unwrap();
        let image = llama2c::open(&model, None).ok().and_then(|(checkpoint, setup)| {
            pack(&checkpoint, &Vocabulary::new(&setup).ok()?, &PackOptions::new("")).ok()
        });
        assert!(image.as_deref().is_none_or(tokenizes), "turn {turn}");
        outcomes[usize::from(image.is_some())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}

#[test]
fn wrong_tables_under_a_right_checksum_are_refused_or_harmless() {
    let mut rng = Rng::with_seed(2);
    for name in ["llama2c", "gpt2"] {
        let stored = fs::read(fixture(&format!("stored/text/{name}-bpe-v2.img"))).unwrap();
        let fields = u32::from_le_bytes(*stored[PREAMBLE..].first_chunk().unwrap()) as usize;
        let mut damage = || {
            let mut bytes = stored.clone();
            // The merges and the rules are the last fields.
            let reach = [fields, 600, 60][rng.usize(..3)];
            bytes[PREAMBLE + 4 + fields - rng.usize(1..reach)] =
                [1, 2, 3, rng.u8(..)][rng.usize(..4)];
            let checksum = CRC.checksum(&bytes[PREAMBLE..]).to_le_bytes();
            bytes[PREAMBLE - 4..PREAMBLE].copy_from_slice(&checksum);
            tokenizes(&bytes)
        };
        let opened = (0..1000).filter(|_| damage()).count();
        assert!((50..950).contains(&opened), "{opened} of {name} opened");
    }
}
