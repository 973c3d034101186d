//! Finding the model in flash.

use std::fs;

use attnscope_app::{Linked, Stored};
use attnscope_convert::flashable::Flashable;
use attnscope_convert::{builtin, open};
use attnscope_model::internal::format::Detail;

use crate::corrupt_image;

const RAM: usize = 1 << 20;

#[test]
fn what_is_wrong_with_the_flash_is_named() {
    let said = |flash: &[u8], ram| Stored::text(flash, ram).unwrap_err().to_string();
    let mut image = builtin::image();
    let (length, arena) = (image.len(), Flashable::new(image.clone()).unwrap().needs.arena);
    for (message, phrase) in [
        (said(&[0xff; 4096], RAM), "there is no model in flash".into()),
        (said(&corrupt_image(), RAM), "corrupt".into()),
        (
            said(&image[..4096], RAM),
            format!("{length} bytes of flash and the firmware leaves 4096"),
        ),
        (
            said(&image, arena - 1),
            format!("{arena} bytes of RAM and the firmware leaves {}", arena - 1),
        ),
        (Stored::network(&image, RAM).unwrap_err().to_string(), "another kind of model".into()),
    ] {
        assert!(message.contains(&phrase), "{message}");
        assert!(message.len() <= 200, "a fault's frame would cut this short: {message}");
    }
    image[8] = 99;
    assert!(said(&image, RAM).contains("format version 99"));
}

#[test]
fn an_image_is_copied_to_ram_only_if_it_fits_beside_the_arena() {
    let (image, erased) = (builtin::image(), vec![0xff; 4096]);
    let flash = [&image[..], &erased].concat();
    let stored = Stored::text(&flash, RAM).unwrap();
    let both = image.len() + 4 * stored.words;
    assert!(stored.has_room_for_a_copy(both) && !stored.has_room_for_a_copy(both - 1));
}

#[test]
fn each_stored_network_gets_the_ram_and_the_operators_that_the_pc_counts_on() {
    let files = fs::read_dir("../../tests/fixtures/stored/networks").unwrap();
    let paths = files.map(|file| file.unwrap().path());
    let images = Vec::from_iter(paths.filter(|path| path.extension().unwrap() == "img"));
    assert!(images.len() > 20);
    for path in images {
        let Flashable { image, needs } = Flashable::new(fs::read(&path).unwrap()).unwrap();
        assert!(Stored::is_network(&image) && Stored::network(&image, needs.arena - 1).is_err());
        let stored = Stored::network(&image, needs.arena).unwrap();
        let linked = Linked::new(!stored.has_integers, stored.has_integers);
        let wanted = open::stored(image.clone()).unwrap().operators(Detail::Stages);
        assert_eq!(stored.operators(&linked)[..], wanted, "{}", path.display());
    }
}
