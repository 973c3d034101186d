"""Link each operator of a network from the C library, and hold it to what `attnscope convert` says.

Code is what the operator adds to a call that already has the one named beside it in the table, and
that one's own. Stack is the deepest chain of calls under the whole call.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from footprint import flash
from images import ROOT, require_tools
from network import FROM_C, configure_c
from stack_bound import deepest

TABLE = ROOT / "convert/src/source/sizes.rs"
ROW = re.compile(r"\(Operator::(\w+), (?:None|Some\(Operator::(\w+)\)), ([\d_]+), ([\d_]+)\)")
CALL = re.compile(r"const CALL: usize = ([\d_]+);")

# What `--update` leaves to spare, for another version of the compiler.
MARGIN, STEP = 1.03, 20


def link(archive: Path, operators: list[str]) -> Path:
    """An image that holds only a call and these operators."""
    image = archive.with_name("operators.elf")
    flags = ["-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard", "-nostartfiles"]
    wanted = [f"-Wl,--require-defined=attnscope_operator_{name}" for name in operators]
    entry = "-Wl,--gc-sections,--entry=attnscope_network_run"
    subprocess.run(["arm-none-eabi-gcc", *flags, entry, *wanted, archive, "-o", image], check=True)
    return image


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/mcu/operators", description=__doc__)
    parser.add_argument("--update", action="store_true", help=f"write the sizes into {TABLE.name}")
    options = parser.parse_args()
    require_tools()
    folder = configure_c()
    FROM_C.run(["cmake", "--build", str(folder), "--target", "attnscope_cargo"])
    archive, table = next(folder.glob("attnscope/**/libattnscope.a")), TABLE.read_text()

    # A row comes after that of the operator beside it.
    linked: dict[str, list[str]] = {"": []}
    sizes, faults = {"": flash(link(archive, []))}, []

    def checked(what: str, found: int, promised: str) -> int:
        if found > int(promised):
            faults.append(f"{what} is {found} bytes, and convert says {promised}")
        return int(found * MARGIN) // STEP * STEP + STEP

    def measure(row: re.Match[str]) -> str:
        name, beside = row[1], row[2] or ""
        linked[name] = [*linked[beside], name]
        sizes[name] = flash(link(archive, linked[name]))
        code, stack = sizes[name] - sizes[beside], deepest(link(archive, [name]))
        print(f"{name:<20}code {code:>6,}   stack {stack:>6,}")
        bounds = checked(f"{name}'s code", code, row[3]), checked(f"{name}'s stack", stack, row[4])
        return f"{row.string[row.start() : row.start(3)]}{bounds[0]}, {bounds[1]})"

    table = CALL.sub(lambda call: f"const CALL: usize = {checked('a call', sizes[''], call[1])};", table)
    table = ROW.sub(measure, table)
    header = (ROOT / "kernel/c/include/attnscope.h").read_text()
    if missing := set(re.findall(r"attnscope_operator_([A-Z]\w+)", header)) - linked.keys():
        sys.exit(f"{TABLE.name} has no row for {', '.join(sorted(missing))}")
    if options.update:
        TABLE.write_text(table)
    elif faults:
        sys.exit("\n".join([*faults, "If that is meant, record it: run this with --update."]))


if __name__ == "__main__":
    main()
