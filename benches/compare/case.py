"""A shape, its inputs, and how a contender is timed."""

import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Round = Callable[[], float]

ROOT = Path(__file__).resolve().parents[2]
ROUND_SECONDS = 0.02


@dataclass(frozen=True)
class Case:
    name: str
    heads: int
    kv_heads: int
    queries: int
    keys: int
    dim: int
    causal: bool = False

    @staticmethod
    def all() -> list["Case"]:
        return [Case(**fields) for fields in json.loads((ROOT / "benches/shapes.json").read_text())]

    @property
    def scores(self) -> int:
        """The number of scores that are not masked."""
        hidden = self.queries * (self.queries - 1) // 2 if self.causal else 0
        return self.heads * (self.queries * self.keys - hidden)

    @cached_property
    def inputs(self) -> list[Array]:
        """q, k and v, each [heads, rows, dim], on cache-line boundaries as PyTorch would put them."""
        rng = np.random.default_rng(0)
        long = (self.kv_heads, self.keys, self.dim)
        arrays = [aligned(shape) for shape in [(self.heads, self.queries, self.dim), long, long]]
        return [rng.standard_normal(dtype=np.float32, out=array) for array in arrays]


def aligned(shape: tuple[int, ...]) -> Array:
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size].reshape(shape)


@dataclass(frozen=True)
class Contender:
    """`call` does the work, and `output` then gives it as [heads, queries, dim]."""

    call: Callable[[], object]
    output: Callable[[], Array]

    def round(self) -> float:
        return timed(self.call)


def timed(call: Callable[[], object]) -> float:
    """The median microseconds a call over one short round, after a call to warm the caches."""
    call()
    times: list[float] = []
    end = time.perf_counter() + ROUND_SECONDS
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def race(contenders: dict[str, Round], rounds: int) -> dict[str, float]:
    """Each contender's best round. They take turns, so that a slow spell falls on all alike."""
    results = [{name: run() for name, run in contenders.items()} for _ in range(rounds)]
    return {name: min(result[name] for result in results) for name in contenders}
