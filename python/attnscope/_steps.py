"""Joins the steps of `generate`, which each hold a few rows of the attention, into whole maps."""

import numpy as np

from ._arrays import Array
from ._command import Error

# For each step, each layer's [heads, queries, keys].
Steps = list[list[Array]]


def _keys_used(step: list[Array]) -> int:
    """A static cache has further keys, which only the rows of padding attend to. The last row is not one."""
    return max(int(np.flatnonzero(layer[:, -1].any(axis=0)).max(initial=-1)) + 1 for layer in step)


def _new_rows(steps: Steps) -> list[int]:
    """Without a cache, each step has all the rows of the one before, and one more."""
    rows = [step[0].shape[1] for step in steps]
    return [rows[0]] + [
        now - before if now > before else now for before, now in zip(rows, rows[1:], strict=False)
    ]


def is_cross(steps: Steps) -> bool:
    """Whether the queries look at another text: from the start, its keys are all there, and none is added."""
    is_fixed = len({layer.shape[2] for step in steps for layer in step}) == 1
    return len(steps) > 1 and is_fixed and _keys_used(steps[0]) > steps[0][0].shape[1]


def join_cross(steps: Steps) -> list[Array]:
    """Each layer's [heads, queries, keys]."""
    parts = [[layer[:, -new:] for layer in step] for step, new in zip(steps, _new_rows(steps), strict=True)]
    return [np.concatenate(layer, axis=1) for layer in zip(*parts, strict=True)]


def join_own(steps: Steps) -> list[Array]:
    """Each layer's [heads, tokens, tokens]. The rows of tokens that were already in a cache are missing."""
    new_rows = _new_rows(steps)
    end = max(_keys_used(steps[0]) - new_rows[0], 0)
    tokens = end + sum(new_rows)
    maps = [np.zeros((len(layer), tokens, tokens), np.float32) for layer in steps[0]]
    for whole in maps:
        whole[:, :end] = np.nan
    for number, (step, new) in enumerate(zip(steps, new_rows, strict=True)):
        end += new
        for whole, layer in zip(maps, step, strict=True):
            if layer[:, -1, end:].any():
                raise Error(f"step {number} attends to more keys than the {end} tokens that it has read")
            # A sliding window keeps only the latest keys.
            rows = layer[:, -new:, :end]
            whole[:, end - new : end, end - rows.shape[2] : end] = rows
    return maps
