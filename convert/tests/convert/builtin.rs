//! The shipped built-in model keeps its card's promises, run as a board runs it: from a flash
//! image, with our own tokenizer, and with an f16 KV cache or wholly in integers.

use std::collections::BTreeMap;

use attnscope_convert::builtin;
use attnscope_model::internal::any_model;
use attnscope_model::{HeadId, Image, Kind, Observer, Plan, Session, Site, Store};

use crate::helpers::logits;

const REFERENT_HEAD: HeadId = Kind::Decoder.layer(1).head(1);
const HELD_OUT: &str = include_str!("../../../model/builtin/held-out.csv");

/// Keeps the referent head's newest row.
#[derive(Default)]
struct LastRow(Vec<f32>);

impl Observer for LastRow {
    fn wants_weights(&self, site: Site) -> bool {
        site == REFERENT_HEAD.site
    }

    fn weights(&mut self, head: HeadId, _: usize, weights: &[f32]) {
        if head == REFERENT_HEAD {
            self.0 = weights.to_vec();
        }
    }
}

fn encode(image: &Image<'_>, text: &str) -> Vec<u32> {
    let mut ids = heapless::Vec::<u32, 64>::new();
    image.tokenizer().encode(text.as_bytes(), &mut ids).unwrap();
    ids.to_vec()
}

/// A session that has read `ids`.
fn read(image: &Image<'_>, ids: &[u32], observer: &mut dyn Observer) -> Session<Vec<f32>> {
    let plan = image.plan().unwrap();
    let mut session = Session::new(plan, vec![0.0; plan.words()]).unwrap();
    session.decode(&any_model(image), ids, observer).unwrap();
    session
}

/// Whether the next word is right, whether the head looks most at the referent, and whether the
/// referent is the nearer noun.
fn judge(image: &Image<'_>, row: &str) -> [bool; 3] {
    let fields: Vec<_> = row.split(',').collect();
    let [_, sentence, _, referent, distractor, next] = fields[..] else { panic!("{row}") };
    let (ids, mut last) = (encode(image, sentence), LastRow::default());
    let id = |word| image.tokenizer().id(word).unwrap();
    let place = |word| ids.iter().position(|&found| found == id(word)).unwrap();

    let predicted = read(image, &ids, &mut last).generate(&any_model(image), &mut ()).unwrap().id;
    let looked = (0..ids.len()).max_by(|&a, &b| last.0[a].total_cmp(&last.0[b])).unwrap();
    [predicted == id(next), looked == place(referent), place(referent) > place(distractor)]
}

#[test]
fn it_finds_the_referent_among_nouns_that_it_never_saw_together() {
    finds_referents(&builtin::image(), 90);
}

#[test]
fn it_still_finds_them_in_integers() {
    finds_referents(&builtin::image_int8(), 95);
}

/// Each start of a sentence counts once, however many of them share it.
#[test]
fn in_integers_the_next_word_is_the_one_in_f32_98_times_in_100() {
    let (bytes, floats) = (builtin::image_int8(), builtin::checkpoint());
    let (image, mut agrees) = (Image::parse(&bytes).unwrap(), BTreeMap::new());
    for row in HELD_OUT.lines().skip(1) {
        let ids = encode(&image, row.split(',').nth(1).unwrap());
        let [found, exact] = [(image.integer_model(), Store::Int8), (floats.model(), Store::F32)]
            .map(|(model, store)| {
                logits(&model, Plan::new(model.config(), 64, store).unwrap(), &ids, &mut ())
            });
        let word =
            |logits: &[f32]| (0..logits.len()).max_by(|&a, &b| logits[a].total_cmp(&logits[b]));
        for (at, (found, exact)) in found.chunks(417).zip(exact.chunks(417)).enumerate() {
            agrees.insert(ids[..=at].to_vec(), word(found) == word(exact));
        }
    }
    let same = agrees.values().filter(|&&agrees| agrees).count();
    println!("the same word at {same} of {} places", agrees.len());
    assert!(agrees.len() > 2000 && same * 100 >= agrees.len() * 98, "{same} of {}", agrees.len());
}

/// Fails unless `least` of the 100 rows of each kind are right.
fn finds_referents(bytes: &[u8], least: usize) {
    let image = Image::parse(bytes).unwrap();
    for kind in ["gender", "number", "animacy", "meaning"] {
        let rows = HELD_OUT.lines().filter(|row| row.starts_with(kind));
        let verdicts: Vec<_> = rows.map(|row| judge(&image, row)).collect();
        let [predicted, looked, nearest] =
            [0, 1, 2].map(|i| verdicts.iter().filter(|verdict| verdict[i]).count());
        assert_eq!((verdicts.len(), nearest), (100, 50), "{kind}");
        assert!(
            predicted >= least && looked >= least,
            "{kind}: {predicted} predicted, {looked} looked"
        );
    }
}

#[test]
fn it_writes_a_sentence_from_its_start_token_and_stops() {
    let bytes = builtin::image();
    let image = Image::parse(&bytes).unwrap();
    let mut session = read(&image, &encode(&image, "the dog")[..1], &mut ());
    let written =
        std::iter::repeat_with(|| session.generate(&any_model(&image), &mut ()).unwrap().id);
    let words = written.take_while(|&id| !image.config().is_end(id));
    let words: Vec<_> = words.map(|id| image.tokenizer().piece(id).unwrap()).collect();
    assert_eq!(words.join(" "), "the small brother was near the girl because she climbed a tree .");
}

#[test]
fn it_spells_every_printable_character_anywhere_in_a_word() {
    let bytes = builtin::image();
    let image = Image::parse(&bytes).unwrap();
    for c in '!'..='~' {
        let ids = encode(&image, &format!("{c}q{c}"));
        assert!(ids.len() == 4 && !ids.contains(&image.tokenizer().unknown()), "{c}: {ids:?}");
    }
}

#[test]
fn the_built_in_model_fits_its_share_of_a_small_board() {
    let bytes = builtin::image();
    let image = Image::parse(&bytes).unwrap();
    assert_eq!(image.config(), builtin::checkpoint().config());
    assert!(builtin::WEIGHTS.len() <= 256 * 1024);
    assert!(image.plan().unwrap().board_words() * 4 <= 32 * 1024);
}
