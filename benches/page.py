#!/usr/bin/env python3
"""Write the tables and the chips' charts of docs/benchmarks.md, and the README's table of whole
networks, from what the benchmarks recorded.

A table is known by its first heading, and stands between `<!-- table: HEADING -->` and `<!-- end -->`.
Counts that are checked for growth have baselines of their own. Any other table is kept in records.json
as its benchmark printed it, once for each processor.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE / "mcu"))
import chart  # noqa: E402
import tables  # noqa: E402

PAGE, RECORDS = HERE.parent / "docs/benchmarks.md", HERE / "records.json"
README = HERE.parent / "README.md"
MARKED = re.compile(r"(<!-- table: ([^\n]+) -->\n).*?(<!-- end -->)", re.DOTALL)

# By first heading, then processor: rows, with " | " between their cells.
Records = dict[str, dict[str, list[str]]]


def markdown(rows: list[str]) -> str:
    rule = "---" + " | ---:" * rows[0].count(" | ")
    return "".join(f"| {row} |\n" for row in [rows[0], rule, *rows[1:]])


def fill(page: str, records: Records) -> str:
    """The page, with each table as it was recorded."""
    written = {
        heading: "\n".join(f"On {processor}:\n\n{markdown(rows)}" for processor, rows in runs.items())
        for heading, runs in records.items()
    }
    for rows in map(list, tables.every_table()):
        written[rows[0][0]] = markdown([" | ".join(row) for row in rows])
    if unmatched := written.keys() ^ {heading for _, heading, _ in MARKED.findall(page)}:
        sys.exit(f"each table needs both a record and a marker in {PAGE.name}: {sorted(unmatched)}")
    return MARKED.sub(lambda found: f"{found[1]}\n{written[found[2]]}\n{found[3]}", page)


def printed_tables(output: str) -> dict[str, list[str]]:
    """The Markdown tables that a benchmark printed, by first heading."""
    found = {}
    for table in re.findall(r"(?:^\|.*\n)+", output, re.MULTILINE):
        heading, _, *body = ([cell.strip() for cell in row.split("|")[1:-1]] for row in table.splitlines())
        found[heading[0]] = [" | ".join(row) for row in [heading, *body]]
    return found


def record(records: Records, page: str, processor: str, command: list[str]) -> None:
    """Run a benchmark, and keep those of its tables that the page shows."""
    output = ""
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as benchmark:
        for line in benchmark.stdout or ():
            print(line, end="", flush=True)
            output += line
    if benchmark.returncode != 0:
        sys.exit(f"{command[0]} failed, so nothing is recorded")
    shown = {heading for _, heading, _ in MARKED.findall(page)}
    found = {heading: rows for heading, rows in printed_tables(output).items() if heading in shown}
    if not found:
        sys.exit(f"{command[0]} printed no table that {PAGE.name} shows")
    for heading, rows in found.items():
        records.setdefault(heading, {})[processor] = rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--check", action="store_true", help="write nothing, and fail if a file is stale")
    what = "PROCESSOR COMMAND...: run a benchmark first, and record its tables as that processor's"
    action.add_argument("--record", nargs=argparse.REMAINDER, help=what)
    options = parser.parse_args()
    page, records = PAGE.read_text("utf-8"), json.loads(RECORDS.read_text("utf-8"))
    if options.record is not None:
        if len(options.record) < 2:
            parser.error("--record needs a processor's name, and then a command")
        record(records, page, options.record[0], options.record[1:])

    counts = tables.read(HERE / "mcu/baseline.json")
    headline = markdown([" | ".join(row) for row in tables.headline()])
    files = {
        README: MARKED.sub(lambda found: f"{found[1]}\n{headline}\n{found[3]}", README.read_text("utf-8")),
        RECORDS: json.dumps(records, indent=2, ensure_ascii=False) + "\n",
        PAGE: fill(page, records),
        PAGE.with_name("microcontrollers.svg"): chart.svg(list(chart.floats(counts)), "CMSIS"),
        PAGE.with_name("integers.svg"): chart.svg(list(chart.int8(counts)), "CMSIS-NN"),
    }
    for path, text in files.items():
        if not options.check:
            path.write_text(text, "utf-8", newline="\n")
        elif path.read_text("utf-8") != text:
            sys.exit(f"{path} differs from the records; run benches/page.py")


if __name__ == "__main__":
    main()
