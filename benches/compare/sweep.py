"""Forty seeded shapes, which nobody tuned for."""

import random
from typing import Any

COUNT = 40
MASKS = ["none", "causal", "window", "boolean", "additive", "padding"]


def shapes(seed: int) -> list[dict[str, Any]]:
    """The fields of each `Case`. Each size spans its range in equal ratios, in an order of its own."""
    rng = random.Random(seed)

    def spread(least: int, most: int) -> list[int]:
        sizes = [round(least * (most / least) ** (step / (COUNT - 1))) for step in range(COUNT)]
        return rng.sample(sizes, COUNT)

    sizes = zip(spread(4, 256), spread(1, 600), spread(16, 2000), strict=True)
    found: list[dict[str, Any]] = []
    for index, (dim, queries, keys) in enumerate(sizes):
        mask, kv_heads, group = MASKS[index % len(MASKS)], rng.randint(1, 4), rng.choice([1, 1, 2, 3, 4])
        causal = mask in ("causal", "window")
        keys = max(keys, queries) if causal else keys
        look_back = rng.randint(keys // 8, keys // 2) if mask == "window" else None
        kind = None if causal or mask == "none" else mask
        found.append(
            {"name": mask, "heads": kv_heads * group, "kv_heads": kv_heads, "queries": queries, "keys": keys}
            | {"dim": dim, "causal": causal, "look_back": look_back, "mask_kind": kind}
        )
    return sorted(found, key=lambda fields: (fields["dim"], fields["queries"]))
