//! `--board`: firmware and model in one file. Stand-ins take the place of the firmware.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::thread;

use attnscope_boards::{BOARDS, Kind, NUCLEO_F4, PICO};
use attnscope_convert::{builtin, open};

use crate::installed::Installed;
use crate::networks::{example, model};
use crate::support::{Finished, fixtures};

fn fixture(name: &str) -> String {
    fixtures().join(name).display().to_string()
}

fn pack(installed: &Installed, board: &str, output: &str) -> Finished {
    installed.run(&["pack", "--model", "builtin", "--board", board, "-o", output])
}

/// The flash after a UF2 file, by the stricter rules of the two boot ROMs: the RP2040's.
fn burnt(uf2: &[u8], family: u32) -> Vec<u8> {
    let (mut flash, count) = (vec![0; 4 << 20], uf2.len() / 512);
    for (number, block) in uf2.chunks(512).enumerate() {
        let word = |at: usize| u32::from_le_bytes(block[4 * at..][..4].try_into().unwrap());
        let [magic, more_magic, end] = [0x0a32_4655, 0x9e5d_5157, 0x0ab1_6f30];
        assert_eq!([0, 1, 2, 4, 7, 127].map(word), [magic, more_magic, 0x2000, 256, family, end]);
        assert_eq!([5, 6].map(word), [number as u32, count as u32]);
        let at = word(3) as usize - 0x1000_0000;
        if number % 16 == 0 {
            flash[at / 4096 * 4096..][..4096].fill(0xff);
        }
        flash[at..][..256].iter_mut().zip(&block[32..]).for_each(|(cell, byte)| *cell &= byte);
    }
    flash
}

#[test]
fn each_boards_file_has_the_model_where_its_firmware_looks() {
    let (installed, image) =
        (BOARDS.iter().fold(Installed::new(), Installed::with_firmware), builtin::image());
    for (name, file, offset, next_step) in [
        ("nucleo-f4", "a.bin", 176 << 10, "USB drive"),
        ("pico", "a.uf2", 256 << 10, "RPI-RP2"),
        ("pico2", "b.uf2", 144 << 10, "RP2350"),
        ("esp32c3", "b.bin", 384 << 10, "write-flash 0 b.bin"),
    ] {
        assert!(pack(&installed, name, file).ok().contains(next_step));
        let flash = match name {
            "pico" => burnt(&installed.read(file), 0xe48b_ff56),
            "pico2" => burnt(&installed.read(file), 0xe48b_ff59),
            _ => installed.read(file),
        };
        let board = BOARDS.iter().find(|board| board.folder == name).unwrap();
        assert!(flash.starts_with(&board.mark(board.firmware_for(Kind::TextInFloats)).0), "{name}");
        assert!(flash[32..offset].iter().all(|&byte| byte == 0xff), "{name}");
        assert!(flash[offset..].starts_with(&image), "{name}");
    }
}

#[test]
fn a_graph_and_a_stored_image_go_the_same_way_and_an_old_one_is_migrated() {
    let installed = Installed::new().with_firmware(&NUCLEO_F4);
    let flashed = |args: &[&str], kind| {
        installed.run(&[args, &["--board", "nucleo-f4", "-o", "a.bin"]].concat()).ok();
        let (firmware, mut flash) = (NUCLEO_F4.firmware_for(kind), installed.read("a.bin"));
        assert!(flash.starts_with(&NUCLEO_F4.mark(firmware).0));
        flash.split_off(firmware.flash)
    };
    let graph = ["convert", &fixture(&model("kwt")), "--example", &fixture(&example("kwt"))];
    installed.run(&[&graph[..], &["-o", "a.img"]].concat()).ok();
    assert!(flashed(&graph, Kind::NetworkInFloats) == installed.read("a.img"));

    let old = fixture("stored/networks/plain-int8.img");
    let migrated = open::image(Path::new(&old)).unwrap();
    assert!(flashed(&["convert", &old], Kind::NetworkInIntegers) == migrated.network().bytes());
    let old = fixture("stored/text/bert-v2.img");
    let migrated = open::text(fs::read(&old).unwrap()).unwrap().bytes;
    assert!(flashed(&["convert", &old], Kind::TextInIntegers) == migrated);
    assert!(flashed(&["pack", "--model", &old], Kind::TextInIntegers) == migrated);
    let resized = ["pack", "--model", &old, "--tokens", "8", "--board", "nucleo-f4", "-o", "a.bin"];
    installed.run(&resized).fails(2, &["stays as it was packed"]);
}

#[test]
fn a_model_that_does_not_fit_or_a_file_of_the_wrong_kind_is_refused() {
    let installed = Installed::new();
    let folder = installed.0.model("../../model/builtin", "long");
    let config = fs::read(format!("{folder}/config.json")).unwrap();
    let mut config: serde_json::Value = serde_json::from_slice(&config).unwrap();
    config["max_position_embeddings"] = 512.into();
    installed.put("long/config.json", config.to_string());
    let long =
        ["pack", "--model", &folder, "--tokens", "512", "--board", "nucleo-f4", "-o", "a.bin"];
    let phrases =
        ["Nucleo-F4; it needs ", " bytes of RAM and the firmware leaves 81920", "--tokens"];
    installed.run(&long).fails(1, &phrases);
    assert!(!Path::new(&installed.0.path("a.bin")).exists());

    pack(&installed, "pico", "a.bin").fails(2, &["Pico", ".uf2"]);
    pack(&installed, "uno", "a.bin").fails(2, &["esp32c3"]);
    installed.run(&["pack", "--model", "builtin", "-o", "a.uf2"]).fails(2, &["--board pico"]);
}

const PICO_INFO: &str = "UF2 Bootloader v3.0\nModel: Raspberry Pi RP2\nBoard-ID: RPI-RP2\n";

#[test]
fn a_drive_gets_one_file_in_place_and_only_for_its_own_board() {
    let installed = Installed::new().with_firmware(&PICO).with_firmware(&NUCLEO_F4);
    installed.put("pico/INFO_UF2.TXT", PICO_INFO);
    installed.put("nucleo/MBED.HTM", "");
    pack(&installed, "pico2", "pico").fails(1, &["drive of a Pico;", "--board pico"]);
    pack(&installed, "esp32c3", "nucleo/a.bin").fails(1, &["--board nucleo-f4"]);
    for (board, drive, file) in
        [("pico", "pico", "model.uf2"), ("nucleo-f4", "nucleo", "model.bin")]
    {
        // A rename would part these two names.
        let seen = format!("{drive}.seen");
        fs::hard_link(installed.put(&format!("{drive}/{file}"), ""), installed.0.path(&seen))
            .unwrap();
        assert!(pack(&installed, board, drive).ok().contains("Sent the firmware"));
        pack(&installed, board, file).ok();
        assert!(installed.read(&seen) == installed.read(file));
        assert_eq!(fs::read_dir(installed.0.path(drive)).unwrap().count(), 2);
    }
}

/// A pipe takes bytes as they come and cannot be synced, like a drive that has gone.
#[test]
fn a_drive_may_vanish_with_the_last_block_but_not_before_it() {
    let installed = Installed::new().with_firmware(&PICO);
    pack(&installed, "pico", "whole.uf2").ok();
    let whole = installed.read("whole.uf2");
    let vanishing_after = |length: usize| {
        installed.put("drive/INFO_UF2.TXT", PICO_INFO);
        let (drive, file) = (installed.0.path("drive"), installed.0.path("drive/a.uf2"));
        assert!(Command::new("mkfifo").arg(&file).status().unwrap().success());
        let board = thread::spawn(move || {
            let mut taken = vec![0; length];
            File::open(file).unwrap().read_exact(&mut taken).unwrap();
            fs::remove_dir_all(drive).unwrap();
            taken
        });
        (pack(&installed, "pico", "drive/a.uf2"), board)
    };
    let (sent, board) = vanishing_after(whole.len());
    sent.ok();
    assert!(board.join().unwrap() == whole);
    vanishing_after(4096).0.fails(1, &["cannot write drive/a.uf2"]);
}
