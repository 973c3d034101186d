"""The float kernel's counts on the Cortex-M4F and M55."""

from gate import Figures
from images import Build, builds, publish
from tracing import Piece, trace


def measure() -> dict[Build, dict[str, Piece]]:
    traces = {}
    for build in builds("m4") + builds("m55"):
        [image] = build.images("speed")
        if (build.language, build.level) == ("Rust", "3"):
            publish(image, f"{build.core}.elf")
        traces[build] = trace(build.core, image)
    return traces


def tabulate(traces: dict[Build, dict[str, Piece]]) -> Figures:
    """Total the pieces by measure, then shape, then path."""
    figures: Figures = {}
    for build, pieces in traces.items():
        for name, piece in pieces.items():
            shape, path = name.split()
            totals = {"instructions": piece.instructions.total()}
            if build.core == "m4":
                totals["modelled cycles"] = piece.cycles.total()
            for unit, total in totals.items():
                figures.setdefault(f"{build.core} {unit} ({build})", {}).setdefault(shape, {})[path] = total
    return figures
