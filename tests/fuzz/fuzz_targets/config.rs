//! A checkpoint's configuration: its `config.json`, its index of shards and its tokenizer's files.

#![no_main]

use attnscope_convert::pack::{PackOptions, pack};
use attnscope_convert::tokenizer::Vocabulary;
use attnscope_fuzz::{run, tokenize};
use attnscope_model::internal::shard_names;
use attnscope_model::{Checkpoint, Config, Family, Image, Plan, Store};

macro_rules! fixture {
    ($path:literal) => {
        include_bytes!(concat!("../../../model/tests/fixtures/", $path)).as_slice()
    };
}

fn weights(family: Family) -> &'static [u8] {
    match family {
        Family::DistilBert => fixture!("distilbert/model.safetensors"),
        Family::Roberta => fixture!("roberta/model.safetensors"),
        Family::Gpt2 => fixture!("gpt2/model.safetensors"),
        Family::Llama => fixture!("llama-bf16/model.safetensors"),
        Family::T5 => fixture!("t5/model.safetensors"),
        Family::Qwen2 => fixture!("qwen2/model.safetensors"),
        Family::Qwen3 => fixture!("qwen3/model.safetensors"),
        Family::Mistral => fixture!("mistral/model.safetensors"),
        Family::Gemma3 => fixture!("gemma3/model.safetensors"),
        Family::GptNeoX => fixture!("gpt-neox/model.safetensors"),
        Family::ModernBert => fixture!("modernbert/model.safetensors"),
        _ => fixture!("bert/model.safetensors"),
    }
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let _ = shard_names(file);
    if let Ok(config) = Config::from_json(file) {
        let _ = Plan::new(&config, config.positions, Store::F32).map(|plan| plan.board_words());
        if let Ok(checkpoint) = Checkpoint::from_bytes(file, weights(config.family)) {
            run(&checkpoint.model());
        }
    }
    let vocabularies =
        [Vocabulary::from_tokenizer_json(file, None), Vocabulary::from_vocab_txt(file, None)];
    for vocabulary in vocabularies.iter().flatten() {
        let bert =
            Checkpoint::from_bytes(fixture!("bert/config.json"), weights(Family::Bert)).unwrap();
        if let Ok(image) = pack(&bert, vocabulary, &PackOptions::new("fuzz")) {
            assert!(tokenize(&Image::parse(&image).unwrap().tokenizer(), b"aa [SEP]!").is_some());
        }
    }
});
