//! What each family calls its tensors.

use std::borrow::ToOwned;
use std::format;
use std::string::String;

use crate::text::weights::slot::{Part, Slot};
use crate::{Config, Family, Kind, Site};

/// The name of the module that holds a slot's `weight` and `bias`, without the task's prefix.
pub(super) fn module(config: &Config, slot: Slot) -> Option<String> {
    match slot {
        Slot::Block(site, part) => block(config, site, part),
        _ => shared(config.family, slot).map(ToOwned::to_owned),
    }
}

fn shared(family: Family, slot: Slot) -> Option<&'static str> {
    use Family::{
        Bert, Dinov2, DistilBert, Gemma3, Gpt2, GptNeoX, Llama, Mistral, ModernBert, Qwen2, Qwen3,
        Roberta, T5, Vit,
    };
    Some(match (family, slot) {
        (Bert | DistilBert | Roberta, Slot::Tokens) => "embeddings.word_embeddings",
        (Bert | DistilBert | Roberta, Slot::Positions) => "embeddings.position_embeddings",
        (Bert | DistilBert | Roberta, Slot::EmbeddingNorm) => "embeddings.LayerNorm",
        (Bert | Roberta, Slot::Types) => "embeddings.token_type_embeddings",
        (Bert, Slot::HeadDense) => "cls.predictions.transform.dense",
        (Bert, Slot::HeadNorm) => "cls.predictions.transform.LayerNorm",
        (Bert, Slot::Unembedding) => "cls.predictions.decoder",
        (DistilBert, Slot::HeadDense) => "vocab_transform",
        (DistilBert, Slot::HeadNorm) => "vocab_layer_norm",
        (DistilBert, Slot::Unembedding) => "vocab_projector",
        (Roberta, Slot::HeadDense) => "lm_head.dense",
        (Roberta, Slot::HeadNorm) => "lm_head.layer_norm",
        (Roberta, Slot::Unembedding) => "lm_head.decoder",
        (Gpt2, Slot::Tokens) => "wte",
        (Gpt2, Slot::Positions) => "wpe",
        (Gpt2, Slot::FinalNorm(_)) => "ln_f",
        (Llama | Qwen2 | Qwen3 | Mistral | Gemma3, Slot::Tokens) => "embed_tokens",
        (Llama | Qwen2 | Qwen3 | Mistral | Gemma3, Slot::FinalNorm(_)) => "norm",
        (GptNeoX, Slot::Tokens) => "embed_in",
        (GptNeoX, Slot::FinalNorm(_)) => "final_layer_norm",
        (GptNeoX, Slot::Unembedding) => "embed_out",
        (ModernBert, Slot::Tokens) => "embeddings.tok_embeddings",
        (ModernBert, Slot::EmbeddingNorm) => "embeddings.norm",
        (ModernBert, Slot::FinalNorm(_)) => "final_norm",
        (ModernBert, Slot::HeadDense) => "head.dense",
        (ModernBert, Slot::HeadNorm) => "head.norm",
        (ModernBert, Slot::Unembedding) => "decoder",
        (Vit | Dinov2, Slot::Tokens) => "embeddings.cls_token",
        (Vit | Dinov2, Slot::Positions) => "embeddings.position_embeddings",
        (Vit | Dinov2, Slot::FinalNorm(_)) => "layernorm",
        (T5, Slot::Tokens) => "shared",
        (T5, Slot::FinalNorm(Kind::Encoder)) => "encoder.final_layer_norm",
        (T5, Slot::FinalNorm(_)) => "decoder.final_layer_norm",
        (T5, Slot::RelativeBias(Kind::Encoder)) => {
            "encoder.block.0.layer.0.SelfAttention.relative_attention_bias"
        }
        (T5, Slot::RelativeBias(_)) => {
            "decoder.block.0.layer.0.SelfAttention.relative_attention_bias"
        }
        (Gpt2 | Llama | Qwen2 | Qwen3 | Mistral | Gemma3 | T5, Slot::Unembedding) => "lm_head",
        _ => return None,
    })
}

fn block(config: &Config, site: Site, part: Part) -> Option<String> {
    let (stack, name) = match config.family {
        Family::Bert | Family::Roberta => ("encoder.layer", bert(part)?),
        Family::DistilBert => ("transformer.layer", distilbert(part)?),
        Family::Gpt2 => ("h", gpt2(part)?),
        Family::Llama | Family::Qwen2 | Family::Qwen3 | Family::Mistral => ("layers", llama(part)?),
        Family::Gemma3 => ("layers", gemma3(part)?),
        Family::GptNeoX => ("layers", gpt_neox(part)?),
        Family::ModernBert => ("layers", modernbert(part)?),
        Family::Vit => ("encoder.layer", vit(part)?),
        Family::Dinov2 => ("encoder.layer", dinov2(part)?),
        Family::T5 => return t5(site, part, config.gated),
    };
    Some(format!("{stack}.{}.{name}", site.layer))
}

fn bert(part: Part) -> Option<&'static str> {
    Some(match part {
        Part::Query => "attention.self.query",
        Part::Key => "attention.self.key",
        Part::Value => "attention.self.value",
        Part::Output => "attention.output.dense",
        Part::AttentionNorm => "attention.output.LayerNorm",
        Part::Up => "intermediate.dense",
        Part::Down => "output.dense",
        Part::FeedForwardNorm => "output.LayerNorm",
        _ => return None,
    })
}

fn distilbert(part: Part) -> Option<&'static str> {
    Some(match part {
        Part::Query => "attention.q_lin",
        Part::Key => "attention.k_lin",
        Part::Value => "attention.v_lin",
        Part::Output => "attention.out_lin",
        Part::AttentionNorm => "sa_layer_norm",
        Part::Up => "ffn.lin1",
        Part::Down => "ffn.lin2",
        Part::FeedForwardNorm => "output_layer_norm",
        _ => return None,
    })
}

fn gpt2(part: Part) -> Option<&'static str> {
    Some(match part {
        Part::Query | Part::Key | Part::Value => "attn.c_attn",
        Part::Output => "attn.c_proj",
        Part::AttentionNorm => "ln_1",
        Part::Up => "mlp.c_fc",
        Part::Down => "mlp.c_proj",
        Part::FeedForwardNorm => "ln_2",
        _ => return None,
    })
}

fn llama(part: Part) -> Option<&'static str> {
    Some(match part {
        Part::Query => "self_attn.q_proj",
        Part::Key => "self_attn.k_proj",
        Part::Value => "self_attn.v_proj",
        Part::Output => "self_attn.o_proj",
        Part::AttentionNorm => "input_layernorm",
        Part::Gate => "mlp.gate_proj",
        Part::Up => "mlp.up_proj",
        Part::Down => "mlp.down_proj",
        Part::FeedForwardNorm => "post_attention_layernorm",
        Part::QueryNorm => "self_attn.q_norm",
        Part::KeyNorm => "self_attn.k_norm",
        _ => return None,
    })
}

fn gemma3(part: Part) -> Option<&'static str> {
    Some(match part {
        Part::AttentionOutputNorm => "post_attention_layernorm",
        Part::FeedForwardNorm => "pre_feedforward_layernorm",
        Part::FeedForwardOutputNorm => "post_feedforward_layernorm",
        _ => llama(part)?,
    })
}

fn gpt_neox(part: Part) -> Option<&'static str> {
    Some(match part {
        Part::Query | Part::Key | Part::Value => "attention.query_key_value",
        Part::Output => "attention.dense",
        Part::AttentionNorm => "input_layernorm",
        Part::Up => "mlp.dense_h_to_4h",
        Part::Down => "mlp.dense_4h_to_h",
        Part::FeedForwardNorm => "post_attention_layernorm",
        _ => return None,
    })
}

fn modernbert(part: Part) -> Option<&'static str> {
    Some(match part {
        Part::Query | Part::Key | Part::Value => "attn.Wqkv",
        Part::Output => "attn.Wo",
        Part::AttentionNorm => "attn_norm",
        Part::Gate | Part::Up => "mlp.Wi",
        Part::Down => "mlp.Wo",
        Part::FeedForwardNorm => "mlp_norm",
        _ => return None,
    })
}

fn vit(part: Part) -> Option<&'static str> {
    Some(match part {
        Part::Query => "attention.attention.query",
        Part::Key => "attention.attention.key",
        Part::Value => "attention.attention.value",
        Part::AttentionNorm => "layernorm_before",
        Part::FeedForwardNorm => "layernorm_after",
        _ => bert(part)?,
    })
}

fn dinov2(part: Part) -> Option<&'static str> {
    Some(match part {
        Part::AttentionNorm => "norm1",
        Part::FeedForwardNorm => "norm2",
        Part::Up => "mlp.fc1",
        Part::Down => "mlp.fc2",
        _ => vit(part)?,
    })
}

/// T5 numbers the steps of a block: self-attention, a decoder's cross-attention, feed-forward.
fn t5(site: Site, part: Part, gated: bool) -> Option<String> {
    let (stack, last) = if site.kind == Kind::Encoder { ("encoder", 1) } else { ("decoder", 2) };
    let (step, attention) =
        if site.kind == Kind::Cross { (1, "EncDecAttention.") } else { (0, "SelfAttention.") };
    let (step, group, name) = match part {
        Part::Query => (step, attention, "q"),
        Part::Key => (step, attention, "k"),
        Part::Value => (step, attention, "v"),
        Part::Output => (step, attention, "o"),
        Part::AttentionNorm => (step, "", "layer_norm"),
        Part::Gate => (last, "DenseReluDense.", "wi_0"),
        Part::Up => (last, "DenseReluDense.", if gated { "wi_1" } else { "wi" }),
        Part::Down => (last, "DenseReluDense.", "wo"),
        Part::FeedForwardNorm => (last, "", "layer_norm"),
        _ => return None,
    };
    Some(format!("{stack}.block.{}.layer.{step}.{group}{name}", site.layer))
}
