"""Each shape in which attention comes gives the page of the same plain array."""

import subprocess

import numpy as np
import pytest
from support import FIXTURES, data, page_of, weights

from attnscope import Error, show
from attnscope._command import locate

TOKENS = ["the", "cat", "sat", "on", "a", "mat"]
ENCODER, DECODER = weights(2, 3, 6, 6), weights(2, 3, 6, 6, causal=True)


def forward(*texts):
    """For each layer, [batch, heads, queries, keys]."""
    return tuple(np.stack(texts, axis=1))


def generated(maps, prompt, *, cached=True, static=0, window=None):
    """The steps of `generate` that would have given these maps."""
    steps = []
    for end in range(prompt, maps.shape[-1] + 1):
        is_later = end > prompt
        step = maps[:, None, :, end - 1 if cached and is_later else 0 : end, :end]
        layers = list(np.pad(step, [(0, 0)] * 4 + [(0, max(static - end, 0))]))
        if window and is_later:
            layers[0] = layers[0][..., -window:]
        steps.append(tuple(layers))
    return tuple(steps)


def exported(folder, *arguments):
    subprocess.run([locate(), "export", "-o", folder / "page.html", *arguments], check=True)
    return (folder / "page.html").read_text("utf-8")


def test_an_array_gives_the_page_that_the_command_makes_of_it(tmp_path):
    with open(tmp_path / "attention", "wb") as file:
        np.savez(file, attention=ENCODER, tokens=TOKENS)
    expected = exported(tmp_path, "--tensors", tmp_path / "attention", "--layer=1", "--head=2")
    assert show(ENCODER, TOKENS, layer=1, head=2).html == expected


@pytest.mark.parametrize("text", ["a cat.", "--help", " a\r\ncat\n", "é 猫"])
def test_a_model_reads_the_text_as_it_is(tmp_path, text):
    expected = exported(tmp_path, "--model", FIXTURES / "gpt2", "--ablate=0.1,1.0", "--", text)
    assert show(FIXTURES / "gpt2", text, ablate=["0.1", "1.0"], hide_special=False).html == expected


def test_a_model_reads_a_picture():
    page = show(FIXTURES / "pictures/vit", picture=FIXTURES / "pictures/waves.png")
    assert data(page)["photo"]["rows"] == 9


@pytest.mark.parametrize(
    "given",
    [
        forward(ENCODER),
        list(ENCODER),
        ENCODER.tolist(),
        ENCODER.astype("f8"),
        {"attentions": forward(ENCODER)},
        {"attentions": forward(ENCODER), "cross_attentions": ()},
    ],
    ids=["layers", "layers with no batch", "lists", "f64", "a whole output", "one with no cross-attention"],
)
def test_a_forward_pass(given):
    assert data(show(given, TOKENS)) == page_of(ENCODER, TOKENS) != page_of(ENCODER[::-1], TOKENS)


def test_one_text_of_a_batch():
    batch, tokens = forward(DECODER, ENCODER), [list("abcdef"), TOKENS]
    for given in (batch, np.stack(batch)):
        assert data(show(given, tokens, item=1)) == page_of(ENCODER, TOKENS)
        for item in (None, 2, -1):
            with pytest.raises(Error, match="batch of 2; choose an item from 0 to 1"):
                show(given, tokens, item=item)


@pytest.mark.parametrize("side", [(0, 2), (2, 0)])
def test_padding_is_left_out(side):
    padded = np.pad(DECODER, [(0, 0), (0, 0), side, side])
    mask, tokens = np.pad([1] * 6, side), ["<pad>"] * side[0] + TOKENS + ["<pad>"] * side[1]
    padded[:, :, mask == 0] = 1 / 8
    page = show(forward(weights(2, 3, 8, 8), padded), tokens, item=1, attention_mask=[[1] * 8, mask])
    assert data(page) == page_of(DECODER, TOKENS)


@pytest.mark.parametrize("how", [{}, {"cached": False}, {"static": 9}])
@pytest.mark.parametrize("prompt", [1, 3, 6])
def test_the_steps_of_generate(prompt, how):
    steps = generated(DECODER, prompt, **how)
    for tokens in (TOKENS, [*TOKENS, "unread"]):
        assert data(show(steps, tokens)) == page_of(DECODER, TOKENS)


def test_a_sliding_window_keeps_the_latest_keys():
    maps = DECODER.copy()
    maps[0] = np.triu(maps[0], -2)
    maps /= maps.sum(-1, keepdims=True)
    assert data(show(generated(maps, 2, window=3), TOKENS)) == page_of(maps, TOKENS)


def test_the_rows_of_an_earlier_cache_are_missing():
    with pytest.warns(UserWarning, match="18 of 36 rows of the attention are missing"):
        page = show(generated(DECODER, 3)[1:], TOKENS)
        assert data(page) == page_of(np.where(np.arange(6)[:, None] < 3, np.nan, DECODER), TOKENS)


def test_an_encoder_decoder_that_generates():
    own, cross, written = (
        weights(2, 3, 4, 4, causal=True),
        weights(2, 3, 4, 6),
        ["<pad>", "die", "Katze", "saß"],
    )
    crossing = tuple(forward(cross[:, :, row : row + 1]) for row in range(4))
    given = {
        "encoder_attentions": forward(ENCODER),
        "decoder_attentions": generated(own, 1),
        "cross_attentions": crossing,
    }
    plain = {"encoder_attentions": ENCODER, "decoder_attentions": own, "cross_attentions": cross}
    page = data(show(given, TOKENS, decoder_tokens=[*written, "</s>"]))
    assert page == data(show(plain, TOKENS, decoder_tokens=written)) and len(page["attentions"]) == 3
    assert data(show(crossing, TOKENS, query_tokens=written)) == page_of(cross, TOKENS, query_tokens=written)


def test_a_beam_is_followed_as_it_changes_places():
    beams, wanted = [0, 1, 1, 0], generated(DECODER, 3)
    other = generated(weights(2, 3, 6, 6, causal=True, seed=1), 3)
    pairs = [(step, step if at == 0 else other[at])[:: 1 - 2 * beams[at]] for at, step in enumerate(wanted)]
    steps = tuple(tuple(np.concatenate(layer) for layer in zip(*pair, strict=True)) for pair in pairs)
    assert data(show({"attentions": steps, "beam_indices": [beams]}, TOKENS)) == page_of(DECODER, TOKENS)
    with pytest.raises(Error, match="beam search; give generate's whole output"):
        show(steps, TOKENS, item=0)


@pytest.mark.parametrize(
    ("given", "keywords", "message"),
    [
        (None, {}, "attn_implementation='eager'"),
        ((), {}, "attn_implementation='eager'"),
        ((None, None), {}, "attn_implementation='eager'"),
        (((None,), (None,)), {}, "attn_implementation='eager'"),
        (((), ()), {}, "attn_implementation='eager'"),
        ({"logits": ENCODER}, {}, "output_attentions=True"),
        (object(), {}, "not an array of numbers"),
        ([ENCODER[0], ENCODER[1, :2]], {}, "layers differ in shape"),
        ([ENCODER[0, 0]], {}, r"a layer is \[6, 6\]"),
        (ENCODER, {"tokens": "the cat sat on a mat"}, "one string"),
        (ENCODER, {"tokens": dict.fromkeys(TOKENS)}, "the tokens are a dict; give a list"),
        (ENCODER, {"tokens": str.split}, "convert_ids_to_tokens"),
        (forward, {"tokens": "a cat"}, "a function is not attention; call it"),
        ("The cat sat.", {}, "give a model and what it reads"),
        ("builtin", {"tokens": ["The cat", "The dog"]}, "one text"),
        (ENCODER, {"tokens": TOKENS, "attention_mask": [1, 1]}, "attention has 6 keys"),
        (forward(ENCODER), {"tokens": [*TOKENS, "more"]}, "^cannot show attention: 7 labels cannot name 6"),
        (forward(ENCODER), {"layer": 2}, "no head 2.0"),
    ],
)
def test_what_cannot_be_shown_is_refused(given, keywords, message):
    with pytest.raises(Error, match=message):
        show(given, **keywords)


def test_a_page_is_saved_only_as_a_page(tmp_path):
    page = show(ENCODER[0], ["é", "猫", *TOKENS[2:]])
    page.save(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text("utf-8") == page.html == page._repr_html_()
    with pytest.raises(ValueError, match=r"\.html"):
        page.save(tmp_path / "train.py")
