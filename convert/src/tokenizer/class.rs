//! The tokenizer classes of `transformers`, and which of them a checkpoint asks for.

use serde_json::Value;

use super::error::TokenizerError as E;
use super::files::Files;

/// A way to build a tokenizer around a vocabulary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Runs `tokenizer.json` as it is.
    AsWritten,
    Bert,
    Camembert,
    Gemma,
    Gpt2,
    GptNeoX,
    Llama,
    Qwen2,
    Roberta,
    T5,
    XlmRoberta,
}

/// Each class's names without `Tokenizer`, its own first.
const NAMES: [(Class, &str); 11] = [
    (Class::AsWritten, "PreTrained TokenizersBackend PythonBackend Bloom"),
    (
        Class::Bert,
        "Bert ConvBert DistilBert DPRContextEncoder DPRQuestionEncoder DPRReader Electra Lxmert \
         MobileBert SqueezeBert",
    ),
    (Class::Camembert, "Camembert"),
    (Class::Gemma, "Gemma"),
    (Class::Gpt2, "GPT2"),
    (Class::GptNeoX, "GPTNeoX"),
    (Class::Llama, "Llama"),
    (Class::Qwen2, "Qwen2"),
    (Class::Roberta, "Roberta Bart"),
    (Class::T5, "T5"),
    (Class::XlmRoberta, "XLMRoberta"),
];

/// The classes that cut text in Python or in another library, whatever a `tokenizer.json` says.
const NEED_CODE: &str = "Bartpho BertGeneration BertJapanese Bertweet BioGpt BlenderbotSmall ByT5 \
    Canine Clvp Cpm CpmAnt CTRL Dia Esm Flaubert FSMT GPTNeoXJapanese GPTSw3 M2M100 Marian MyT5 \
    Perceiver Phobert PLBart ProphetNet RoCBert RoFormer Siglip Speech2Text SpeechT5 Tapas XLM";

/// The other classes of `transformers` that put steps of their own around a vocabulary.
const NOT_IMPLEMENTED: &str = "Albert Barthez BigBird Blenderbot CLIP CodeGen CodeLlama Cohere \
    Deberta DebertaV2 Ergo Esmc FNet Funnel Herbert Lasr LayoutLMv2 LayoutLMv3 LayoutXLM Luke MBart \
    MBart50 MLuke MPNet MarkupLM Nllb Nougat OpenAIGPT Parakeet Pegasus Qwen3_5 Reformer RemBert \
    SeamlessM4T Siglip2 Splinter Tipsv2 Udop VideoPrism Whisper XGLM XLNet";

impl Class {
    pub fn from_name(name: &str) -> Option<Self> {
        NAMES.iter().find(|(_, names)| lists(names, name)).map(|&(class, _)| class)
    }

    /// The class of a checkpoint that names none.
    fn usual(model_type: &str) -> Self {
        match model_type {
            "bert" | "distilbert" => Self::Bert,
            "camembert" => Self::Camembert,
            "gemma3_text" => Self::Gemma,
            "gpt2" => Self::Gpt2,
            "gpt_neox" => Self::GptNeoX,
            "qwen2" | "qwen3" => Self::Qwen2,
            "roberta" => Self::Roberta,
            "t5" => Self::T5,
            "xlm-roberta" => Self::XlmRoberta,
            _ => Self::AsWritten,
        }
    }

    /// The kind of vocabulary that it takes.
    pub fn model(self) -> Option<&'static str> {
        match self {
            Self::AsWritten => None,
            Self::Bert => Some("WordPiece"),
            Self::Camembert | Self::T5 | Self::XlmRoberta => Some("Unigram"),
            Self::Gemma
            | Self::Gpt2
            | Self::GptNeoX
            | Self::Llama
            | Self::Qwen2
            | Self::Roberta => Some("BPE"),
        }
    }
}

/// The name of the class that the files ask for, unless it cannot be run.
pub fn named(files: &Files) -> Result<Option<&str>, E> {
    // `transformers` gives these families their usual class, whichever one their files name.
    if matches!(files.config["model_type"].as_str(), Some("mistral" | "modernbert" | "qwen2")) {
        return Ok(None);
    }
    let name = [&files.settings, &files.config].map(|file| file["tokenizer_class"].as_str());
    match name[0].or(name[1]) {
        Some(name) if lists(NEED_CODE, name) => Err(E::Class(name.to_owned())),
        name => Ok(name),
    }
}

/// The class that `transformers` builds for the one that is `named`.
pub fn asked(named: Option<&str>, files: &Files) -> Result<Class, E> {
    let model_type = files.config["model_type"].as_str().unwrap_or_default();
    let refuse = |what: String| Err(E::Steps(what));
    match named {
        _ if has_own_code(files) => refuse("the code that auto_map names".to_owned()),
        _ if files.settings["fix_mistral_regex"] == true && model_type == "mistral" => {
            refuse("fix_mistral_regex".to_owned())
        }
        Some(name) if lists(NOT_IMPLEMENTED, name) => refuse(format!("the class {name:?}")),
        Some(name) => Ok(Class::from_name(name).unwrap_or(Class::AsWritten)),
        None => Ok(Class::usual(model_type)),
    }
}

/// Whether `class` can be built around the vocabulary of a `tokenizer.json`.
pub fn suits(class: Class, file: &Value) -> bool {
    // Many byte-level tokenizers were saved under Llama's name, and `transformers` allows for it.
    let mut steps = ["normalizer", "pre_tokenizer", "post_processor", "decoder"].into_iter();
    let is_misnamed = class == Class::Llama && steps.any(|step| mentions(&file[step], "ByteLevel"));
    !is_misnamed && class.model().is_none_or(|wanted| wanted == model_kind(&file["model"]))
}

/// Whether the tokenizer is a Python file in the model's folder.
fn has_own_code(files: &Files) -> bool {
    let map = &files.settings["auto_map"];
    map.is_array() || !map["AutoTokenizer"].is_null()
}

/// Files from before the `type` key are known by their other keys.
pub fn model_kind(model: &Value) -> &'static str {
    let kinds = ["BPE", "Unigram", "WordLevel", "WordPiece"];
    kinds.into_iter().find(|&kind| model["type"] == kind).unwrap_or(match () {
        () if model["vocab"].is_array() => "Unigram",
        () if model["merges"].is_array() => "BPE",
        () if model["continuing_subword_prefix"].is_string() => "WordPiece",
        () => "WordLevel",
    })
}

fn lists(names: &str, name: &str) -> bool {
    let name = name.trim_end_matches("Fast").trim_end_matches("Tokenizer");
    names.split(' ').any(|listed| listed == name)
}

fn mentions(value: &Value, word: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| mentions(item, word)),
        Value::Object(fields) => fields.values().any(|field| mentions(field, word)),
        _ => value == word,
    }
}
