"""The comparisons, printed as Markdown tables."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np

from . import others, sweep
from .case import Case, Round, race
from .ours import Library, Worker
from .table import header, row

OURS, OURS_F16 = "attnscope", "attnscope f16"
TOLERANCE, F16_TOLERANCE = 2e-5, 5e-3
Times = dict[str, float]
# Where to draw it, and the processor's name.
Chart = tuple[Path, str]


def run(parts: list[str], rounds: int, seed: int, *, as_json: bool, chart: Chart | None) -> None:
    library, worker = Library(), Worker()
    if "shapes" in parts:
        six_shapes(library, worker, rounds, as_json=as_json, chart=chart)
    if "sweep" in parts:
        seeded_shapes(library, worker, rounds, seed)
    if "long" in parts:
        long_inputs(library, rounds)
    if "models" in parts:
        from . import models

        models.minilm(worker, rounds)
        models.bert(worker, rounds)


def six_shapes(library: Library, worker: Worker, rounds: int, *, as_json: bool, chart: Chart | None) -> None:
    # The slower back ends only appear in the chart.
    backends = worker.tell("backends").split()[:0:-1] if chart else []
    results = {case: compare(case, library, worker, backends, rounds) for case in Case.all()}
    if chart:
        from .chart import draw

        draw(
            {case.name: ours | peers for case, (ours, peers, _) in results.items()},
            [*backends, OURS, OURS_F16],
            *chart,
        )
    if as_json:
        figures = {
            case.name: {"ours_us": ours[OURS], "ours_f16_us": ours[OURS_F16], "peers_us": peers}
            for case, (ours, peers, _) in results.items()
        }
        print(json.dumps(figures, indent=1))
        return

    first_ours, first_peers, _ = next(iter(results.values()))
    header("shape, µs a call", *first_ours, *first_peers, "× fastest peer", "f16 ÷ f32", "of FMA peak")
    for case, (ours, peers, peak) in results.items():
        times = [f"{time:,.1f}" for time in (ours | peers).values()]
        share = 4 * case.dim * case.scores / ours[OURS] / 1e3 / peak
        ratios = [f"{min(peers.values()) / ours[OURS]:.2f}", f"{ours[OURS_F16] / ours[OURS]:.2f}"]
        row(f"`{case.name}`", *times, *ratios, f"{share:.0%} of {peak:.0f} GFLOP/s")


def seeded_shapes(library: Library, worker: Worker, rounds: int, seed: int) -> None:
    sizes = ["d", "queries", "keys", "heads / KV"]
    header("mask", *sizes, f"{OURS}, µs", "fastest peer, µs", "× fastest peer", "f16 ÷ f32")
    speeds, f16_costs = [], []
    for case in (Case(**fields) for fields in sweep.shapes(seed)):
        ours, peers, _ = compare(case, library, worker, [], rounds)
        times = [ours[OURS], min(peers.values())]
        speeds.append(times[1] / times[0])
        f16_costs.append(ours[OURS_F16] / ours[OURS])
        shape = [*map(str, [case.dim, case.queries, case.keys]), f"{case.heads} / {case.kv_heads}"]
        row(case.name, *shape, *(f"{t:,.1f}" for t in times), f"{speeds[-1]:.2f}", f"{f16_costs[-1]:.2f}")
    header(f"of {len(speeds)} shapes", "least", "lowest tenth", "median", "highest tenth", "most")
    for name, ratios in [("× fastest peer", speeds), ("f16 ÷ f32", f16_costs)]:
        row(name, *(f"{ratio:.2f}" for ratio in np.quantile(ratios, [0, 0.1, 0.5, 0.9, 1])))


def compare(
    case: Case, library: Library, worker: Worker, backends: list[str], rounds: int
) -> tuple[Times, Times, float]:
    """Return our times, the peers' times, and the FMA peak in GFLOP/s during the same rounds."""
    ours = {OURS: library.contender(case), OURS_F16: library.contender(case, f16=True)}
    peers = others.contenders(case)
    for name, contender in (ours | peers).items():
        contender.call()
        error = np.abs(contender.output() - ours[OURS].output()).max()
        if not error <= (F16_TOLERANCE if name == OURS_F16 else TOLERANCE):
            sys.exit(f"{case.name}: {name} differs from {OURS} by {error:.2g}")

    turns: dict[str, Round] = {
        name: partial(worker.ask, f"attention {case.name} {name}") for name in backends
    }
    turns |= {name: contender.round for name, contender in (ours | peers).items()}
    times = race(turns | {"peak": lambda: 1 / worker.ask("peak")}, rounds)
    return {n: times[n] for n in [*backends, *ours]}, {n: times[n] for n in peers}, 1 / times["peak"]


def long_inputs(library: Library, rounds: int) -> None:
    def nanoseconds_a_score(cases: list[Case]) -> list[tuple[float, float]]:
        turns: dict[str, Round] = {
            f"{case.keys} {f16}": library.contender(case, f16=f16).round
            for case in cases
            for f16 in (False, True)
        }
        times = race(turns, rounds)
        return [
            (1e3 * times[f"{c.keys} False"] / c.scores, 1e3 * times[f"{c.keys} True"] / c.scores)
            for c in cases
        ]

    header("keys, for 256 queries", "ns a score")
    cases = [Case("prefill", 1, 1, 256, 1024 << step, 64) for step in range(5)]
    for case, (f32, _) in zip(cases, nanoseconds_a_score(cases), strict=True):
        row(f"{case.keys:,}", f"{f32:.2f}")

    header("keys, for `decode`", "f32 K and V", "ns a score", "in f16", "f16 ÷ f32")
    cases = [Case("decode", 9, 3, 1, 128 << 2 * step, 64) for step in range(6)]
    for case, (f32, f16) in zip(cases, nanoseconds_a_score(cases), strict=True):
        size = 2 * case.inputs[1].nbytes / 2**20
        row(f"{case.keys:,}", f"{size:.3g} MiB", f"{f32:.2f}", f"{f16:.2f}", f"{f16 / f32:.2f}")
