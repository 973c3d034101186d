//! `--tensors` on weights that were saved elsewhere, and on our own exports.

use attnscope_engine::tensors::{self, Tensor};
use serde_json::{Value, json};

use crate::support::{Finished, Scratch, assert_close, fixtures, page_data, run};

fn export(file: &str, flags: &[&str]) -> Finished {
    run(&[&["export", "-o", "-", "--tensors", file], flags].concat())
}

fn json_file(path: &str) -> Value {
    serde_json::from_slice(&std::fs::read(fixtures().join(path)).unwrap()).unwrap()
}

fn save(scratch: &Scratch, shape: &[usize], values: &[f32]) -> String {
    let mut bytes = Vec::new();
    tensors::write(&mut bytes, &[("attention", &Tensor::new(shape, values.to_vec()))], &[])
        .unwrap();
    scratch.write("weights.safetensors", bytes)
}

#[test]
fn each_way_of_saving_gives_the_same_weights() {
    let all = json_file("saved/expected.json");
    for (name, expected, tolerance) in [
        ("f32.npy", &all, 1e-7),
        ("f16.npy", &all, 5e-4),
        ("f64-big-endian.npy", &all, 1e-7),
        ("fortran.npy", &all, 1e-7),
        ("bf16.npy", &all, 2e-3),
        ("plain.npz", &all, 1e-7),
        ("compressed.npz", &all, 1e-7),
        ("bf16.safetensors", &all, 2e-3),
        ("layer.npy", &json!([all[1]]), 1e-7),
        ("head.npy", &json!([[all[1][2]]]), 1e-7),
    ] {
        let found =
            export(&format!("saved/{name}"), if name == "f16.npy" { &["--no-batch"] } else { &[] });
        assert_eq!(found.stderr, "", "{name}");
        assert_close(&found.json()["attention"], expected, tolerance, name);
    }
}

#[test]
fn labels_come_from_a_list_from_lines_or_from_the_archive_and_merge_into_words() {
    let scratch = Scratch::new();
    let list = scratch.write("tokens.json", r###"["[CLS]", "gi", "##raffe", "\u00e9"]"###);
    let lines = scratch.write("tokens.txt", "\u{feff}[CLS]\r\ngi\r\n##raffe\r\né\r\n");
    for (file, labels) in [
        ("saved/f32.npy", &["--tokens", &list][..]),
        ("saved/f32.npy", &["--tokens", &lines]),
        ("saved/plain.npz", &[]),
    ] {
        let found = export(file, &[labels, &["--words", "--hide-special"]].concat()).json();
        assert_eq!(found["tokens"], json!(["giraffe", "é"]));
    }
    let three = scratch.write("three.txt", "a\nb\nc\n");
    export("saved/f32.npy", &["--tokens", &three]).fails(1, &["3 labels", "4 tokens"]);
    run(&["show", "a text", "--tokens", &three]).fails(2, &["--tensors"]);
}

#[test]
fn our_exports_open_as_they_were_through_every_lens() {
    let scratch = Scratch::new();
    for (model, text) in
        [("./bert", "the giraffe didn't [MASK]"), ("./gpt2", "a cats é."), ("./t5", "a cat")]
    {
        for name in ["all.json", "all.safetensors"] {
            let path = scratch.path(name);
            run(&["export", "-m", model, text, "-o", &path]).ok();
            for lens in [&[][..], &["--words", "--hide-special"], &["--measure", "rollout"]] {
                let direct = run(&[&["export", "-m", model, text, "-o", "-"], lens].concat());
                assert_close(&export(&path, lens).json(), &direct.json(), 1e-6, model);
            }
        }
    }
}

#[test]
fn a_task_heads_logits_stay_with_its_export() {
    let scratch = Scratch::new();
    let attention = vec![[0.25; 4]; 4];
    for (labels, logits, shown) in [
        (["no", "yes"], json!([-1.0, 2.5]), "yes"),
        (["O", "LOC"], json!([[1.0, 0.0], [1.0, 0.0], [1.0, 0.0], [0.0, 1.0]]), "LOC"),
        (["start", "end"], json!([[0.0, 0.0], [9.0, 9.0], [0.0, 0.0], [5.0, 5.0]]), "answer"),
    ] {
        let tokens = ["[CLS]", "where", "[SEP]", "peru"];
        let mut saved = json!({"tokens": tokens, "labels": labels, "logits": logits});
        let expected = saved.clone();
        saved["attention"] = json!(attention);
        let file = scratch.write("task.json", saved.to_string());
        assert_close(&export(&file, &[]).json(), &expected, 0.0, shown);
        assert!(run(&["show", "--tensors", &file]).ok().contains(shown), "{shown}");
    }
}

#[test]
fn a_row_that_never_arrived_stays_missing() {
    let scratch = Scratch::new();
    let attention = json!([[[null, [0.5, 0.5]], [[1.0, 0.0], null]]]);
    let found =
        export(&scratch.write("lost.json", json!({"attention": attention}).to_string()), &[]);
    assert!(found.stderr.contains("2 of 4 rows of the attention are missing"), "{found:?}");
    assert_eq!(found.json()["attention"], attention);
}

#[test]
fn rows_that_do_not_sum_to_1_get_a_note_and_are_not_rescaled() {
    let found = export(&save(&Scratch::new(), &[2, 2], &[0.5, 0.5, 0.25, 0.5]), &[]);
    let note = "1 of 2 rows of the attention do not sum to 1 (row 1 of head 0.0 sums to 0.75)";
    assert!(found.stderr.contains(note), "{found:?}");
    assert_eq!(found.json()["attention"][0][0][1], json!([0.25, 0.5]));
}

#[test]
fn a_pickle_is_never_read() {
    let scratch = Scratch::new();
    for file in
        ["saved/objects.npy", "saved/torch.pt", &scratch.write("old.pkl", b"\x80\x04K\x01.")]
    {
        export(file, &[]).fails(1, &["pickle", "np.save"]);
    }
}

#[test]
fn what_cannot_be_weights_is_refused_with_the_cause() {
    let scratch = Scratch::new();
    let of = |shape: &[usize], values: &[f32]| export(&save(&scratch, shape, values), &[]);
    of(&[1, 2, 1, 1, 1], &[1.0; 2]).fails(1, &["a batch of 2"]);
    of(&[2], &[0.5; 2]).fails(1, &["[2]", "[layers, heads, queries, keys]"]);
    of(&[1, 2049], &[0.0; 2049]).fails(1, &["2049 keys", "2048"]);
    of(&[2, 2], &[1.0, 0.0, 1.0, f32::NEG_INFINITY]).fails(1, &["attention[1, 1] is -inf"]);
    export("saved/f32.npy", &["--causal"]).fails(1, &["finished weights"]);
    export("bert/model.safetensors", &[]).fails(1, &["no tensor \"attention\""]);
    export("bert/config.json", &[]).fails(1, &["no tensor \"attention\""]);
    export(&scratch.write("ragged.json", r#"{"attention": [[1, 0], [1]]}"#), &[])
        .fails(1, &["1 items, and others 2"]);
    export(&scratch.write("new.json", r#"{"version": 2, "attention": [[1]]}"#), &[])
        .fails(1, &["version 2"]);
    for name in ["f32.npy", "compressed.npz"] {
        let whole = std::fs::read(fixtures().join("saved").join(name)).unwrap();
        export(&scratch.write(name, &whole[..whole.len() - 30]), &[]).fails(1, &["cut short"]);
    }
}

#[test]
fn a_flipped_bit_in_an_archive_is_noticed() {
    let mut bytes = std::fs::read(fixtures().join("saved/plain.npz")).unwrap();
    let header = bytes.windows(3).position(|window| window == b"<f4").unwrap();
    bytes[header + 200] ^= 1;
    export(&Scratch::new().write("flipped.npz", bytes), &[]).fails(1, &["checksum"]);
}

#[test]
fn negative_values_are_never_drawn_as_0() {
    let scratch = Scratch::new();
    let file = save(&scratch, &[2, 2], &[1.5, -0.5, 0.5, 0.5]);
    let to = |name, flags: &[&str]| {
        run(&[&["export", "--tensors", &file, "-o", &scratch.path(name)], flags].concat())
    };
    to("page.html", &[]).fails(1, &["head 0.0 has negative values", ".csv"]);
    to("all.svg", &["--all-heads"]).fails(1, &["head 0.0 has negative values"]);
    to("one.svg", &[]).ok();
    let svg = std::fs::read_to_string(scratch.path("one.svg")).unwrap().replace('−', "-");
    assert!(svg.contains(">-1.5"), "the legend does not reach below 0: {svg}");
}

#[test]
fn an_export_keeps_its_measure() {
    let scratch = Scratch::new();
    let [saved, page] = ["saved.json", "page.html"].map(|name| scratch.path(name));
    for (measure, other) in [("rollout", "contribution"), ("contribution", "rollout")] {
        run(&["export", "-m", "./gpt2", "a cat.", "--measure", measure, "-o", &saved]).ok();
        for flags in [&[][..], &["--measure", measure]] {
            assert_close(&export(&saved, flags).json(), &json_file(&saved), 1e-7, measure);
        }
        run(&["export", "--tensors", &saved, "-o", &page]).ok();
        assert_eq!(page_data(&page)["measure"], measure);
        let shown = run(&["show", "--tensors", &saved]).ok();
        assert!(shown.contains(measure), "{shown}");
        export(&saved, &["--measure", other]).fails(1, &[&format!("only the {measure} was saved")]);
    }
}

#[test]
fn an_export_says_what_was_switched_off_and_what_was_masked() {
    let scratch = Scratch::new();
    let plain = ["export", "-m", "./gpt2", "a cat.", "-o"];
    let intact = run(&[&plain[..], &["-"]].concat()).json();
    for field in ["ablated", "no_positions", "special", "visible", "positions"] {
        assert!(intact.get(field).is_none(), "{field}");
    }
    let [direct, page] = ["direct.html", "page.html"].map(|name| scratch.path(name));
    let flags = ["--ablate=0.1", "--no-positions", "--hide-special"];
    run(&[&plain[..], &[&direct], &flags].concat()).ok();
    for saved in ["saved.json", "saved.safetensors"].map(|name| scratch.path(name)) {
        run(&[&plain[..], &[&saved], &flags].concat()).ok();
        let reopened = run(&["export", "--tensors", &saved, "-o", &page]);
        assert!(reopened.stderr.contains("0.1 switched off and positions off"), "{reopened:?}");
        let [found, expected] = [&page, &direct].map(|path| page_data(path));
        assert_eq!(found["details"], json!(["0.1 switched off", "positions off"]));
        assert_eq!(found["attentions"][0]["cells"], expected["attentions"][0]["cells"]);
    }
}

#[test]
fn logits_that_do_not_fit_get_a_note() {
    let saved = json!({"attention": [[1]], "labels": ["a"], "logits": [[1], [2]]});
    let found = export(&Scratch::new().write("odd.json", saved.to_string()), &[]);
    assert!(found.stderr.contains("logits do not fit"), "{found:?}");
}
