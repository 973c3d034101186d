"""Whatever `transformers` returns, `show` draws the maps of one plain pass over the same tokens."""

import numpy as np
import pytest
import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from attnscope import Error, convert, run, show
from attnscope._attention import gather

PROMPTS = torch.tensor([[5, 9, 7, 3, 8], [0, 0, 4, 6, 2]])
GENERATE = {"max_new_tokens": 6, "output_attentions": True, "return_dict_in_generate": True}
SIZES = {"vocab_size": 30, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
SIZES |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": None, "initializer_range": 0.5}
LLAMA = {"intermediate_size": 16, "num_key_value_heads": 1}


def tiny(family, auto=AutoModelForCausalLM, implementation="eager", **sizes):
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, **SIZES | sizes)
    return auto.from_config(config, attn_implementation=implementation).eval()


def assert_maps(found, layers):
    np.testing.assert_allclose(found, torch.stack(layers).detach().numpy(), atol=1e-5, strict=True)


@pytest.mark.parametrize("item", [0, 1])
@pytest.mark.parametrize(
    ("family", "sizes", "how"),
    [
        ("gpt2", {}, {}),
        ("gpt2", {}, {"use_cache": False}),
        ("gpt2", {}, {"num_beams": 3, "output_scores": True}),
        ("gpt2", {}, {"num_beams": 3}),
        ("llama", LLAMA, {"do_sample": True}),
        ("llama", LLAMA, {"cache_implementation": "static"}),
        ("mistral", LLAMA | {"sliding_window": 4}, {}),
        ("mistral", LLAMA | {"sliding_window": 7}, {"cache_implementation": "static"}),
    ],
)
def test_a_decoder_that_generates_for_a_padded_batch(family, sizes, how, item):
    model, mask = tiny(family, **sizes), PROMPTS != 0
    outputs = model.generate(PROMPTS, attention_mask=mask.long(), **GENERATE, **how)
    ids = outputs.sequences[item, 2 * item : -1]
    arrays, _ = gather(outputs, {"tokens": outputs.sequences}, mask, item)
    assert arrays["tokens"].tolist() == [str(token) for token in ids.tolist()]
    assert_maps(arrays["attention"], model(ids[None], output_attentions=True).attentions)
    page = show(outputs, outputs.sequences, attention_mask=mask, item=item)
    if "num_beams" in how:
        with pytest.raises(Error, match="whole output"):
            show(outputs.attentions, outputs.sequences, item=item)
    else:
        assert show(outputs.attentions, outputs.sequences, attention_mask=mask, item=item).html == page.html


@pytest.mark.parametrize("family", ["gpt2", "bert"])
def test_the_whole_output_of_a_forward_pass(family):
    outputs = tiny(family, transformers.AutoModel)(PROMPTS[:1], output_attentions=True)
    assert show(outputs).html == show(outputs.attentions).html


@pytest.mark.parametrize("how", [{}, {"num_beams": 2}])
def test_an_encoder_decoder_that_generates(how):
    model = tiny("t5", AutoModelForSeq2SeqLM, d_kv=8, d_ff=16, num_decoder_layers=2, decoder_start_token_id=0)
    outputs = model.generate(PROMPTS[:1], **GENERATE, **how)
    plain = model(PROMPTS[:1], decoder_input_ids=outputs.sequences[:, :-1], output_attentions=True)
    for given in (outputs, plain):
        arrays, _ = gather(given, {}, None, None)
        assert_maps(arrays["attention"], plain.encoder_attentions)
        assert_maps(arrays["decoder_attention"], plain.decoder_attentions)
        assert_maps(arrays["cross_attention"], plain.cross_attentions)
    assert "cross" in show(outputs, PROMPTS[0], decoder_tokens=outputs.sequences[0]).html


def test_a_fast_implementation_has_no_weights_and_the_error_says_so():
    model = tiny("llama", implementation="sdpa", **LLAMA)
    for outputs in (model(PROMPTS[:1], output_attentions=True), model.generate(PROMPTS[:1], **GENERATE)):
        for given in (outputs, outputs.attentions):
            with pytest.raises(Error, match="attn_implementation='eager'"):
                show(given)


def test_a_classifier_converts_from_a_tokenizers_output(tmp_path):
    model = tiny("bert", transformers.AutoModelForSequenceClassification, "sdpa", intermediate_size=16)
    inputs = transformers.BatchEncoding({"input_ids": PROMPTS, "attention_mask": (PROMPTS != 0).long()})
    image = convert(model, {**inputs, "labels": torch.tensor([0, 1])}, tmp_path / "bert.img")
    np.testing.assert_allclose(run(image, inputs), model(**inputs).logits.detach(), atol=1e-4)
