"""The comparisons, printed as Markdown tables."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np

from . import others
from .case import Case, Round, race, timed
from .ours import Library, Worker

OURS, OURS_F16 = "attnscope", "attnscope f16"
TOLERANCE, F16_TOLERANCE = 2e-5, 5e-3
Times = dict[str, float]


def run(rounds: int, *, as_json: bool, chart: Path | None) -> None:
    library, worker = Library(), Worker()
    # The slower back ends only appear in the chart.
    backends = ["scalar", "portable"] if chart else []
    results = {case: compare(case, library, worker, backends, rounds) for case in Case.all()}
    if chart:
        from .chart import draw

        draw(
            {case.name: ours | peers for case, (ours, peers, _) in results.items()},
            [*backends, OURS, OURS_F16],
            chart,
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
    long_inputs(library, rounds)
    whole_model(worker, rounds)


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

    header("keys, for 256 queries", "scratch bytes", "ns a score")
    cases = [Case("prefill", 1, 1, 256, 1024 << step, 64) for step in range(5)]
    for case, (f32, _) in zip(cases, nanoseconds_a_score(cases), strict=True):
        row(f"{case.keys:,}", f"{library.scratch_bytes(case):,}", f"{f32:.2f}")

    header("keys, for `decode`", "f32 K and V", "ns a score", "in f16", "f16 ÷ f32")
    cases = [Case("decode", 9, 3, 1, 128 << 2 * step, 64) for step in range(6)]
    for case, (f32, f16) in zip(cases, nanoseconds_a_score(cases), strict=True):
        size = 2 * case.inputs[1].nbytes / 2**20
        row(f"{case.keys:,}", f"{size:.3g} MiB", f"{f32:.2f}", f"{f16:.2f}", f"{f16 / f32:.2f}")


def whole_model(worker: Worker, rounds: int) -> None:
    import huggingface_hub
    import torch
    import transformers

    files = ["config.json", "model.safetensors"]
    folder = huggingface_hub.snapshot_download("google-bert/bert-base-uncased", allow_patterns=files)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModel.from_pretrained(
        folder, attn_implementation="eager", add_pooling_layer=False
    )

    header("BERT-base, tokens", f"{OURS}, ms", "transformers eager, ms", "× transformers")
    for tokens in (16, 128):
        request, forward = f"2000 {tokens} {folder}", partial(model, torch.arange(2000, 2000 + tokens)[None])
        error = abs(worker.ask(f"check {request}") - forward().last_hidden_state[0, 0, 0].item())
        if not error <= 1e-3:
            sys.exit(f"BERT at {tokens} tokens: the last hidden state differs by {error:.2g}")
        times = race(
            {"ours": partial(worker.ask, f"forward {request}"), "theirs": partial(timed, forward)}, rounds
        )
        ours, theirs = times["ours"] / 1e3, times["theirs"] / 1e3
        row(str(tokens), f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}")


def header(*names: str) -> None:
    print()
    row(*names)
    row("---", *["---:"] * (len(names) - 1))


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
