//! Version 2 of the flash image. The numbers here are those of `docs/formats.md`.

use std::collections::BTreeMap;

use attnscope_model::{Image, ImageError, TokenizeError, include_image};

use crate::images::{VERSION_1, VERSION_2};
use crate::support::assert_computes;

/// The `t5-gated` fixture in f16 with no tokenizer, as version 2 was first written.
static WITHOUT_TOKENIZER: &[u8] = include_image!("../fixtures/t5-gated-v2.img");

const DIRECTORY: u32 = 2;
const QUERY: u32 = 0x1000_0000;
const I8: u32 = 2;

/// An image taken apart, with none of the crate's code, to be changed and put together again.
struct Parts {
    fields: Vec<(u32, Vec<u8>)>,
    /// By id: type, rows, columns, offset, the number of scales, and their offset.
    tensors: BTreeMap<u32, [u32; 6]>,
    data: Vec<u8>,
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Parts {
    fn of(image: &[u8]) -> Self {
        let end = 24 + words(&image[20..24])[0] as usize;
        let (mut rest, mut fields) = (&image[24..end], Vec::new());
        while let [tag, len, ..] = words(rest)[..] {
            fields.push((tag, rest[8..][..len as usize].to_vec()));
            rest = &rest[8 + len.next_multiple_of(4) as usize..];
        }
        let directory = words(&fields.iter().find(|(tag, _)| *tag == DIRECTORY).unwrap().1);
        let entries = directory.as_chunks::<7>().0.iter();
        let tensors = entries.map(|&[id, rest @ ..]| (id, rest)).collect();
        Self { fields, tensors, data: image[end.next_multiple_of(16)..].into() }
    }

    fn set(&mut self, tag: u32, value: &[u8]) {
        self.remove(tag);
        self.fields.insert(self.fields.partition_point(|field| field.0 < tag), (tag, value.into()));
    }

    fn remove(&mut self, tag: u32) {
        self.fields.retain(|field| field.0 != tag);
    }

    fn tensor(&mut self, id: u32) -> &mut [u32; 6] {
        self.tensors.get_mut(&id).unwrap()
    }

    /// Gives a tensor another type, and these scales.
    fn retype(&mut self, id: u32, code: u32, scales: &[f32]) {
        let [_, rows, cols, offset, ..] = self.tensors[&id];
        *self.tensor(id) = [code, rows, cols, offset, scales.len() as u32, self.data.len() as u32];
        self.data.extend(scales.iter().flat_map(|scale| scale.to_le_bytes()));
    }
}

/// [`VERSION_2`] after a change, with its length and checksum put right.
fn edited(edit: impl FnOnce(&mut Parts)) -> Vec<u8> {
    let mut parts = Parts::of(VERSION_2);
    let before = parts.tensors.clone();
    edit(&mut parts);
    if parts.tensors != before {
        let entries = parts.tensors.iter().flat_map(|(&id, entry)| [&[id], &entry[..]].concat());
        parts.set(DIRECTORY, &bytes(&Vec::from_iter(entries)));
    }
    let mut fields = Vec::new();
    for (tag, value) in parts.fields {
        fields.extend([bytes(&[tag, value.len() as u32]), value].concat());
        fields.resize(fields.len().next_multiple_of(4), 0);
    }
    let mut image = [&b"ATTNSIMG"[..], &bytes(&[2, 0, 0, fields.len() as u32]), &fields].concat();
    image.resize(image.len().next_multiple_of(16), 0);
    image.extend(parts.data);
    let checksum = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&image[20..]);
    let sealed = bytes(&[image.len() as u32, checksum]);
    image[12..20].copy_from_slice(&sealed);
    image
}

#[track_caller]
fn refusal(edit: impl FnOnce(&mut Parts)) -> ImageError {
    Image::parse(&edited(edit)).unwrap_err()
}

#[test]
fn the_first_version_2_images_still_run() {
    assert_computes(&Image::parse(VERSION_2).unwrap(), "bert");
    assert_computes(&Image::parse(WITHOUT_TOKENIZER).unwrap(), "t5-gated");
    assert!(edited(|_| ()) == VERSION_2);
}

#[test]
fn both_versions_hold_the_same_tokenizer() {
    let [old, new] = [VERSION_1, VERSION_2].map(|bytes| Image::parse(bytes).unwrap().tokenizer());
    assert_eq!(format!("{new:?}"), format!("{old:?}"));
}

#[test]
fn an_image_without_a_tokenizer_refuses_text() {
    let tokenizer = Image::parse(WITHOUT_TOKENIZER).unwrap().tokenizer();
    let mut ids = heapless::Vec::<u32, 8>::from_array([1]);
    assert_eq!(tokenizer.encode(b"cat", &mut ids), Err(TokenizeError::NoTokenizer));
    assert_eq!((ids.len(), tokenizer.piece(0), tokenizer.id("cat")), (0, None, None));
}

#[test]
fn an_unknown_field_is_refused_by_its_tag_unless_that_says_it_may_be_skipped() {
    // 72 is RoPE's theta, which a model with learned positions would ignore.
    for tag in [3, 69, 72, 79, 127, 128, 1 << 20, (1 << 31) - 1] {
        assert_eq!(refusal(|parts| parts.set(tag, &[1; 4])), ImageError::UnknownField(tag));
    }
    let of_a_newer_kind = refusal(|parts| {
        parts.remove(11);
        parts.set(40, b"frames");
    });
    assert_eq!(
        of_a_newer_kind.to_string(),
        "the image has field 40, which this build does not know; update attnscope, or pack it again"
    );
    for tag in [1 << 31, u32::MAX] {
        assert_computes(&Image::parse(&edited(|parts| parts.set(tag, b"note."))).unwrap(), "bert");
    }
}

#[test]
fn an_unknown_version_or_code_is_refused_by_its_number() {
    for version in [0, 5] {
        let image = [&VERSION_2[..8], &bytes(&[version]), &VERSION_2[12..]].concat();
        assert_eq!(Image::parse(&image).unwrap_err(), ImageError::Version(version));
    }
    let flags = [22, 25, 27, 28, 29, 32, 33, 34, 35, 36, 101].map(|tag| (tag, 2));
    for (tag, code) in
        [(10, 99), (21, 2), (24, 4), (26, 4), (70, 4), (100, 3)].into_iter().chain(flags)
    {
        let error = refusal(|parts| parts.set(tag, &bytes(&[code])));
        assert_eq!(error, ImageError::UnknownCode { tag, code });
    }
    let error = refusal(|parts| parts.retype(QUERY, 5, &[]));
    assert_eq!(error, ImageError::UnknownType { id: QUERY, code: 5 });
}

#[test]
fn a_tensor_that_the_pass_would_not_use_is_refused_by_its_id() {
    let unknown = [0x0000_0b00, 0x1000_0900, 0x4000_0000, 0x0001_0000, 0x1000_0002];
    // A third layer, a gate, a decoder, and a bias for the token embedding.
    let unused = [0x1002_0000, 0x1000_0500, 0x2000_0000, 1];
    for id in unknown.into_iter().chain(unused) {
        let error = refusal(|parts| {
            parts.tensors.insert(id, parts.tensors[&QUERY]);
        });
        assert_eq!(error, ImageError::UnknownTensor(id));
    }
}

#[test]
fn fields_that_contradict_each_other_are_refused() {
    let malformed = ImageError::Malformed;
    assert_eq!(refusal(|parts| parts.fields.swap(2, 3)), malformed("list of fields"));
    assert_eq!(refusal(|parts| parts.fields.insert(0, (1, vec![]))), malformed("list of fields"));
    for (tag, len) in [(14, 2), (14, 8), (31, 20), (106, 5), (DIRECTORY, 32)] {
        assert_eq!(refusal(|parts| parts.set(tag, &vec![0; len])), ImageError::FieldLength(tag));
    }
    assert_eq!(refusal(|parts| parts.set(1, b"\x1b[2J")), malformed("name"));
    assert_eq!(refusal(|parts| parts.set(12, &bytes(&[4097]))), malformed("number of positions"));
    for list in [106, 107, 108, 110] {
        assert_eq!(refusal(|parts| parts.remove(list)), malformed("vocabulary"));
    }
    let message = refusal(|parts| parts.remove(14)).to_string();
    assert!(message.contains("the hidden size is 0, but must be from 1"), "{message}");
}

#[test]
fn a_tensor_that_is_missing_or_wrong_is_named() {
    let fault = |id, fault| ImageError::Tensor { id, fault };
    for id in [QUERY, 0, 0x0000_0800, 0x0000_0a00] {
        let error = refusal(|parts| assert!(parts.tensors.remove(&id).is_some()));
        assert_eq!(error, fault(id, "is missing"));
    }
    let bias = QUERY + 1;
    assert_eq!(refusal(|parts| parts.tensor(bias).swap(1, 2)), fault(bias, "has the wrong shape"));
    let error = refusal(|parts| parts.tensor(QUERY)[3] = parts.data.len() as u32 - 16);
    assert_eq!(error.to_string(), "the image's tensor 0x10000000 runs past the end; pack it again");
    let error = refusal(|parts| parts.fields[1].1.rotate_left(28));
    assert_eq!(error, ImageError::Malformed("order of tensors"));
}

#[test]
fn a_weight_of_integers_has_one_scale_and_no_floats_beside_it() {
    const TOKENS: u32 = 0;
    let fault = |id, fault| ImageError::Tensor { id, fault };
    let retyped = |id, code, scales: &[f32]| refusal(|parts| parts.retype(id, code, scales));
    assert_eq!(retyped(QUERY, 0, &[0.5]), fault(QUERY, "has the wrong number of scales"));
    assert_eq!(retyped(TOKENS, I8, &[0.5; 2]), fault(TOKENS, "has the wrong number of scales"));
    assert_eq!(retyped(QUERY, I8, &[0.5]), fault(QUERY, "mixes floats with integers"));

    let bad_scale = fault(TOKENS, "has a scale that is missing, not positive or not finite");
    for scale in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        assert_eq!(retyped(TOKENS, I8, &[scale]), bad_scale);
    }
    let cut = refusal(|parts| {
        parts.retype(TOKENS, I8, &[0.5]);
        parts.data.pop();
    });
    assert_eq!(cut, bad_scale);
}
