"""Turns attention as Python's models give it into the arrays of a file for `--tensors`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _steps
from ._arrays import Array, as_array
from ._command import Error

ROLES = {
    "attentions": "attention",
    "encoder_attentions": "attention",
    "decoder_attentions": "decoder_attention",
    "cross_attentions": "cross_attention",
}
NO_WEIGHTS = (
    "the model gave no attention, or not for every layer; load it with attn_implementation='eager', and call "
    "it with output_attentions=True. generate also needs return_dict_in_generate=True"
)


def _is_nested(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _choose(batch: Any, item: int | None) -> Any:
    if (item is None and len(batch) != 1) or not 0 <= (item or 0) < len(batch):
        raise Error(f"this is a batch of {len(batch)}; choose an item from 0 to {len(batch) - 1}")
    return batch[item or 0]


def _layers(layers: Sequence[Any], item: int | None) -> list[Array]:
    """Each layer's [heads, queries, keys]. Only the chosen text is copied from its device."""
    if not layers or any(layer is None for layer in layers):
        raise Error(NO_WEIGHTS)
    for layer in layers:
        if len(shape := list(np.shape(layer))) not in (3, 4):
            raise Error(f"a layer is {shape}; it must be [batch, heads, queries, keys], or have no batch")
    return [as_array(_choose(layer if len(np.shape(layer)) == 4 else [layer], item)) for layer in layers]


def _stack(layers: list[Array]) -> Array:
    """The result has a batch of 1, so that the command is in no doubt about its axes."""
    if len(shapes := {layer.shape for layer in layers}) > 1:
        raise Error(f"the layers differ in shape, as {sorted(shapes)}; show those of one shape at a time")
    return np.stack(layers)[:, None]


def _path(outputs: Any, steps: Sequence[Any], item: int | None) -> Sequence[int | None]:
    """Where in the batch the chosen text was at each step. Beams change places as the search goes on."""
    if not isinstance(outputs, Mapping):
        prompts = steps[0][0] if steps[0] and len(np.shape(steps[0][0])) == 4 else []
        if len({as_array(prompt).tobytes() for prompt in prompts}) < len(prompts):
            raise Error("a prompt is repeated in the batch, as in beam search; give generate's whole output")
    elif outputs.get("beam_indices") is not None:
        return [int(beam) for beam in _choose(outputs["beam_indices"], item) if beam >= 0][: len(steps)]
    elif hasattr(outputs, "beam_indices"):
        raise Error("this beam search did not keep its beams' order; call generate with output_scores=True")
    return [item] * len(steps)


def _is_generated(attention: Any) -> bool:
    if not _is_nested(attention) or not attention or not _is_nested(attention[0]):
        return False
    return not attention[0] or attention[0][0] is None or len(getattr(attention[0][0], "shape", ())) >= 3


def _one_text(outputs: Any, name: str, attention: Any, item: int | None) -> Array:
    if not _is_generated(attention):
        return _stack(_layers(attention, item))
    path = _path(outputs, attention, item)
    steps = [_layers(step, place) for step, place in zip(attention, path, strict=False)]
    is_cross = name == "cross_attentions" if isinstance(outputs, Mapping) else _steps.is_cross(steps)
    return _stack(_steps.join_cross(steps) if is_cross else _steps.join_own(steps))


def _is_one_array(attention: Any) -> bool:
    """Lists of plain numbers are one array, where a list of tensors is one for each layer."""
    inner = attention
    while _is_nested(inner) and inner:
        inner = inner[0]
    return attention is not None and (not _is_nested(attention) or isinstance(inner, int | float))


def _labels(tokens: Any, item: int | None) -> list[str]:
    if isinstance(tokens, str | Mapping) or not isinstance(tokens, Iterable):
        kind = "one string" if isinstance(tokens, str) else f"a {type(tokens).__name__}"
        raise Error(f"the tokens are {kind}; give a list, as from tokenizer.convert_ids_to_tokens")
    labels = tokens.tolist() if hasattr(tokens, "tolist") else list(tokens)
    if labels and _is_nested(labels[0]):
        labels = _choose(labels, item)
    return [str(label) for label in labels]


def _drop_unread(arrays: dict[str, Array], role: str, sequences: Any) -> None:
    """No step reads the last token that was written, or the padding after a beam that ended early."""
    rows, keys = arrays[role].shape[-2:]
    written = "tokens" if rows == keys else "query_tokens"
    if role != "attention":
        written = "decoder_tokens"
    lengths = [rows + 1] if sequences is None else [rows + 1, np.shape(sequences)[-1]]
    if written in arrays and len(arrays[written]) in lengths:
        arrays[written] = arrays[written][:rows]


def _drop_padding(arrays: dict[str, Array], mask: Any, item: int | None, has_reply: bool) -> None:
    """The mask is the text's, so it has nothing for a reply, or for what a decoder beside an encoder read."""
    mask = as_array(mask)
    mask = _choose(mask, item) if mask.ndim == 2 else mask
    queries, keys = arrays["attention"].shape[-2:]
    if mask.ndim != 1 or len(mask) > keys or (len(mask) < keys and not has_reply):
        raise Error(f"the attention_mask is {list(mask.shape)}, and the attention has {keys} keys")
    kept = np.append(mask != 0, np.ones(keys - len(mask), bool))
    axes = {
        "attention": [-1],
        "tokens": [0],
        "cross_attention": [-1 if "decoder_attention" in arrays else -2],
    }
    if queries == keys and "query_tokens" not in arrays:
        axes["attention"].append(-2)
    for name in axes.keys() & arrays.keys():
        # Labels of another number are the command's to refuse.
        for axis in (axis for axis in axes[name] if arrays[name].shape[axis] == keys):
            arrays[name] = arrays[name].compress(kept, axis)


def gather(
    outputs: Any, labels: Mapping[str, Any], mask: Any, item: int | None
) -> tuple[dict[str, Array], int | None]:
    """The file's arrays, and the `--item` that is still to be chosen from them."""
    if callable(outputs):
        raise Error(
            f"a {type(outputs).__name__} is not attention; call it with output_attentions=True and give the "
            "result, or give a model's name and a text"
        )
    is_whole = isinstance(outputs, Mapping)
    given = {name: outputs.get(name) for name in ROLES} if is_whole else {"attentions": outputs}
    # GPT-2 and BERT have an empty tuple for the cross-attention that they lack.
    given = {name: it for name, it in given.items() if it is not None and not (_is_nested(it) and not it)}
    if not any(ROLES[name] == "attention" for name in given):
        raise Error(NO_WEIGHTS)
    is_stacked = all(_is_one_array(attention) for attention in given.values())
    arrays = {
        ROLES[name]: as_array(attention) if is_stacked else _one_text(outputs, name, attention, item)
        for name, attention in given.items()
    }
    arrays = {name: np.atleast_2d(array).astype(np.float32, copy=False) for name, array in arrays.items()}
    arrays |= {name: np.array(_labels(it, item), str) for name, it in labels.items() if it is not None}

    for name, attention in given.items():
        if _is_generated(attention):
            _drop_unread(arrays, ROLES[name], outputs.get("sequences") if is_whole else None)
    if mask is not None:
        _drop_padding(arrays, mask, item, _is_generated(given.get("attentions")))
    return arrays, item if is_stacked else None
