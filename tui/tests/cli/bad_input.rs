//! Bad input gets one message with the values and status 1, and bad usage status 2.

use std::process::Stdio;

use crate::support::{Finished, Scratch, command, finish, fixtures, run};

fn export(args: &[&str]) -> Finished {
    run(&[&["export", "-o", "-"], args].concat())
}

#[test]
fn texts_that_cannot_run() {
    export(&[" \n"]).fails(1, &["the text is empty"]);
    run(&[""]).fails(1, &["the text is empty"]);
    export(&["a", "--pair", ""]).fails(1, &["the pair is empty"]);
    export(&["\u{200b}", "-m", "./bert"]).fails(1, &["ignores"]);
    export(&[&"cat ".repeat(23), "-m", "./bert"]).fails(1, &["25 tokens", "24 positions"]);
    export(&["a", "-m", "./t5", "--target", &"die ".repeat(12)])
        .fails(1, &["target has 13 tokens"]);
    export(&["--file", "absent.txt"]).fails(1, &["absent.txt"]);
    let endless = "a ".repeat(1 << 20);
    finish(&mut command(["show", "--file", "-"]), endless.as_bytes())
        .fails(1, &["at least 65537", "65536"]);
}

#[test]
fn requests_that_the_model_cannot_meet() {
    export(&["a", "--ablate", "0.0,3.1"]).fails(1, &["3.1", "3 decoder layers of 4 heads"]);
    export(&["a", "--target", "b"]).fails(1, &["encoder-decoder"]);
    export(&["a", "--head", "4"]).fails(1, &["4 heads"]);
    export(&["a", "--attention", "cross"]).fails(1, &["no cross attention"]);
    run(&["probe", "--ablate", "9.9"]).fails(1, &["cannot switch off 9.9"]);
}

#[test]
fn models_that_cannot_be_found() {
    export(&["a", "-m", "./absent"]).fails(1, &["./absent", "distilgpt2"]);
    export(&["a", "-m", "bret"]).fails(1, &["bret", "bert, "]);
    export(&["a", "-m", "bert/config.json"]).fails(1, &["give the folder"]);
    export(&["a", "-m", "\x1b[2J"]).fails(1, &[r"\u{1b}[2J"]);
}

#[test]
#[cfg(feature = "hub")]
fn a_hub_that_hangs_up() {
    let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (scratch, address) = (Scratch::new(), hub.local_addr().unwrap());
    std::thread::spawn(move || hub.incoming().for_each(drop));
    let mut export = command(["export", "a", "-m", "minilm", "-o", "-"]);
    export.env_remove("HF_HUB_OFFLINE").env("HF_HUB_CACHE", scratch.path("cache"));
    export.env("HF_ENDPOINT", format!("http://{address}")).env("NO_PROXY", "*");
    export.env("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
    finish(&mut export, b"").fails(1, &["all-MiniLM-L6-v2 is not cached", "cannot be reached"]);
}

#[test]
#[cfg(feature = "hub")]
fn a_proxy_that_refuses() {
    use std::io::{BufRead, BufReader, Write};

    let [proxy, hub] = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let [proxy_address, hub_address] = [&proxy, &hub].map(|end| end.local_addr().unwrap());
    let (tell, told) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in proxy.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            tell.send(lines.take_while(|line| !line.is_empty()).collect::<String>()).unwrap();
            stream.write_all(b"HTTP/1.1 407 Sign in\r\n\r\n").unwrap();
        }
    });
    let (scratch, mut export) =
        (Scratch::new(), command(["export", "a", "-m", "minilm", "-o", "-"]));
    for variable in ["HF_HUB_OFFLINE", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"] {
        export.env_remove(variable);
    }
    export.env("HF_HUB_CACHE", scratch.path("cache")).env("HF_TOKEN", "secret");
    export.env("HF_ENDPOINT", format!("https://{hub_address}"));
    export.env("HTTPS_PROXY", format!("http://{proxy_address}"));
    finish(&mut export, b"").fails(1, &["cannot be reached", "proxy", "407"]);
    let asked = told.try_recv().unwrap();
    assert!(asked.starts_with(&format!("CONNECT {hub_address} ")) && !asked.contains("secret"));
}

#[test]
fn damaged_checkpoints() {
    let scratch = Scratch::new();
    let damaged = |file: &str, damage: &dyn Fn(Vec<u8>) -> Vec<u8>| {
        let (model, file) = (scratch.model("bert", "model"), format!("model/{file}"));
        scratch.write(&file, damage(std::fs::read(scratch.path(&file)).unwrap()));
        export(&["the zebra", "-m", &model])
    };
    let replace = |from: &'static str, to: &'static str| {
        move |bytes| String::from_utf8(bytes).unwrap().replace(from, to).into_bytes()
    };
    damaged("model.safetensors", &|bytes| bytes[..9000].to_vec())
        .fails(1, &["model.safetensors", "9000"]);
    damaged("config.json", &replace("\"intermediate_size\": 9", "\"intermediate_size\": 10"))
        .fails(1, &["[9, 12]", "[10, 12]"]);
    damaged("vocab.txt", &replace("[CLS]", "[START]")).fails(1, &["vocab.txt", "no [CLS]"]);
    damaged("vocab.txt", &replace("王\n", "王\nzebra\n")).fails(1, &["26 tokens", "only 25"]);
    let poisoned = |mut bytes: Vec<u8>| {
        let half = bytes.len() / 2;
        bytes[half..].fill(0xff);
        bytes
    };
    damaged("model.safetensors", &poisoned).fails(1, &["NaN"]);
}

#[test]
fn a_tokenizer_from_another_model() {
    let scratch = Scratch::new();
    let model = scratch.model("bert", "model");
    let fixture = |name| std::fs::read(fixtures().join(name)).unwrap();
    scratch.write("model/tokenizer.json", fixture("gpt2/tokenizer.json"));
    export(&["!", "-m", &model]).fails(1, &["261 tokens", "only 25", "the same model"]);

    scratch.write("model/tokenizer.json", fixture("t5/tokenizer.json"));
    let notes = command(["show", "the", "-m", &model]).output().unwrap().stderr;
    assert!(String::from_utf8(notes).unwrap().contains("only 12 of the model's 25 tokens"));
}

#[test]
fn outputs_that_cannot_be_written() {
    let scratch = Scratch::new();
    run(&["export", "the", "-o", &scratch.path("map.png")])
        .fails(1, &[".json, .safetensors, .csv or .svg"]);
    run(&["export", "the", "-o", &scratch.path("absent/map.csv")]).fails(1, &["does not exist"]);
    let text = scratch.write("text.csv", "the boy");
    run(&["export", "--file", &text, "-o", &text]).fails(1, &["would replace the input"]);
}

#[test]
fn mistakes_of_usage() {
    export(&[]).fails(2, &["give a TEXT"]);
    for words in [&["the", "cat", "sat"][..], &["show", "the", "cat"], &["shwo", "cat"]] {
        run(words).fails(2, &["\"cat\"", "put quotes around", "show, export"]);
    }
    export(&["a", "--ablate", "6"]).fails(2, &["LAYER.HEAD"]);
    export(&["a", "--causal"]).fails(2, &["--tensors"]);
    export(&["a", "--file", "b"]).fails(2, &["--file"]);
    export(&["--tensors", "a", "--scale", "nan"]).fails(2, &["finite"]);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let text = "the ".repeat(60);
    for args in [&["export", &text, "-o", "-"][..], &["heads"], &["show"], &["completions", "zsh"]]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(args).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8(output.stderr).unwrap()),
            (Some(0), String::new())
        );
    }
}

#[test]
fn the_version_and_the_completions_print() {
    assert_eq!(run(&["--version"]).ok(), format!("attnscope {}\n", env!("CARGO_PKG_VERSION")));
    assert!(run(&["completions", "bash"]).ok().contains("--look-back"));
}
