"""Holds counts to the baseline that was recorded for them.

A compiler update moves most counts by a percent or two, so only growth past `SLACK` fails.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

SLACK = 5  # percent
PAGE_SCRIPT = Path(__file__).resolve().parents[1] / "page.py"

# By group, then row, then column.
Figures = dict[str, dict[str, dict[str, int]]]


def add_options(parser: argparse.ArgumentParser, baseline: Path) -> None:
    action = parser.add_mutually_exclusive_group()
    check = f"fail if a count is more than {SLACK}%% above {baseline.name}"
    action.add_argument("--check", action="store_true", help=check)
    update = f"record the counts in {baseline.name}, and rewrite docs/benchmarks.md"
    action.add_argument("--update", action="store_true", help=update)


def flatten(figures: Figures) -> dict[str, int]:
    return {
        f"{group}, {row}, {column}": count
        for group, rows in figures.items()
        for row, columns in rows.items()
        for column, count in columns.items()
    }


def faults(now: dict[str, int], before: dict[str, int]) -> Iterator[str]:
    for name in sorted(now.keys() | before.keys()):
        if name not in before:
            yield f"{name} has no baseline"
        elif not now.get(name):
            yield f"{name} was not measured"
        elif now[name] * 100 > before[name] * (100 + SLACK):
            yield f"{name} grew from {before[name]:,} to {now[name]:,}"


def conclude(figures: Figures, baseline: Path, options: argparse.Namespace, whole: bool = True) -> None:
    """Compare or record. Unless the figures are `whole`, the baseline's other groups are left alone."""
    recorded: Figures = json.loads(baseline.read_text())
    others = {} if whole else {group: rows for group, rows in recorded.items() if group not in figures}
    now = flatten(figures)
    before = flatten({group: rows for group, rows in recorded.items() if group not in others})
    if growth := {name: now[name] / before[name] - 1 for name in now if before.get(name)}:
        most = max(growth, key=lambda name: growth[name])
        print(f"largest growth from {baseline.name}: {growth[most]:+.1%} ({most})")
    if options.update:
        baseline.write_text(json.dumps(figures if whole else recorded | figures, indent=2) + "\n")
        subprocess.run([sys.executable, "-B", PAGE_SCRIPT], check=True)
    if options.check and (found := list(faults(now, before))):
        sys.exit("\n".join([*found, "If that is meant, record it: run this with --update."]))
