"""`show`, which is `attnscope export` to a page."""

import os
from typing import Any

from ._arrays import write_npz
from ._attention import gather
from ._command import Error, Flag, call, scratch
from ._networks import sample_file
from ._page import Page, present


def show(
    attentions: Any,
    tokens: Any = None,
    *,
    item: int | None = None,
    attention_mask: Any = None,
    decoder_tokens: Any = None,
    query_tokens: Any = None,
    layer: int | None = None,
    head: int | None = None,
    **flags: Flag,
) -> Page:
    """Shows every head in a notebook, and returns the page.

        show(outputs.attentions, tokens)      # from a forward pass or from generate
        show("bert", "The cat sat down.")     # runs the model
        show("network.img", samples)          # runs a network from `convert`

    Args:
        attentions: A tensor for each layer, those for each step of `generate`, a model's whole output, or one
            array. Or the name or the path of a model to run.
        tokens: A label for each key, or a list of them for each text of a batch. For a model, its input.
        item: Which text of a batch to show.
        attention_mask: The tokenizer's, to leave the padding out.
        decoder_tokens: The labels of what an encoder-decoder's decoder read.
        query_tokens: The labels of the rows, where they are other tokens than the keys.
        layer: The layer that the page opens on.
        head: The head that it opens on.
        flags: Other flags of `attnscope export`, such as `hide_special=True` or `picture="cat.jpg"`.

    Raises:
        Error: If the input is refused.
    """
    labels = {"tokens": tokens, "decoder_tokens": decoder_tokens, "query_tokens": query_tokens}
    text = None
    source: dict[str, Flag]
    with scratch() as folder:
        if not isinstance(attentions, str | os.PathLike):
            arrays, item = gather(attentions, labels, attention_mask, item)
            # The file's name is the page's title.
            source = {"tensors": write_npz(folder / "attention", arrays)}
        elif any(given is not None for given in (attention_mask, decoder_tokens, query_tokens)):
            raise TypeError("attention_mask, decoder_tokens and query_tokens go with attention, not a model")
        elif tokens is None and not flags.keys() & {"file", "picture"}:
            raise Error('give a model and what it reads, as in show("bert", "The cat sat down.")')
        elif isinstance(tokens, list | tuple) and any(isinstance(it, str) for it in tokens):
            raise Error("a model reads one text, as a string; for several texts, call show for each")
        elif tokens is None or isinstance(tokens, str):
            source, text = {"model": attentions}, tokens
        else:
            source = {"image": attentions, "input": sample_file(tokens, folder / "inputs")}
        page = folder / "page.html"
        call("export", text, dict(**source, item=item, layer=layer, head=head, output=page, **flags), folder)
        return present(page.read_text("utf-8"))
