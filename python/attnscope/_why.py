"""`why`, which is `attnscope why --json`."""

import json
import os
from typing import Any

import numpy as np

from ._command import Error, FilePath, Flag, call


def why(model: FilePath, text: str | None = None, **flags: Flag) -> dict[str, Any]:
    """Finds the heads and the tokens behind a model's answer.

        why("gpt2", "The capital of France is", answer=" Paris", only=["direct"])["direct"]

    Args:
        model: An alias such as `"gpt2"` or `"builtin"`, a hub id, or a folder.
        text: What the model reads. A model of pictures takes `picture=PATH` instead.
        flags: Other flags of `attnscope why`, such as `foil=" Lyon"`, `reply=True` or `by="sentence"`.

    Returns:
        The fields of `attnscope why --json`. `direct`, `ablated` and `patched` are arrays of
        `[layers, heads]`, and `hidden` and `attention` arrays with a number for each of `spans`.

    Raises:
        Error: If the input is refused.
    """
    if not isinstance(model, str | os.PathLike):
        raise Error(
            f"why runs the model itself, and cannot take a {type(model).__name__}; give its name, or the "
            "folder that its save_pretrained wrote"
        )
    found: dict[str, Any] = json.loads(call("why", text, dict(model=model, json=True, **flags)))
    numbers = ("direct", "ablated", "patched", "hidden", "attention", "lens", "effects", "feed_forward")
    for fields in (found, found.get("sources") or {}, found.get("rest") or {}):
        fields |= {
            name: np.array(fields[name], np.float32) for name in numbers if fields.get(name) is not None
        }
    return found
