"""The command of the wheel that $WHEEL names, in QEMU or Wine, against this machine's own.

The explorer is left out: QEMU 7 lacks the call that sets a terminal up, and Wine 8 draws no escape sequences.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import FIXTURES

from attnscope._command import locate

WHEEL = Path(os.environ["WHEEL"])
IS_WINDOWS = WHEEL.stem.endswith("win_amd64")
TEXT = "The dog scared the cat because it"


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """The words that start the other system's command."""
    prefix = tmp_path_factory.mktemp("other") / "José Li"
    platform = WHEEL.stem.split("-")[-1].split(".")[0]
    options = ["--quiet", "--no-deps", "--platform", platform, "--target", prefix]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, WHEEL], check=True)
    if not IS_WINDOWS:
        yield ["qemu-aarch64", str(prefix / "bin/attnscope")]
        return
    scripts = (prefix / "bin").rename(prefix / "Scripts")
    source, library = Path(__file__).with_name("bcryptprimitives.c"), scripts / "bcryptprimitives.dll"
    subprocess.run(["x86_64-w64-mingw32-gcc", "-shared", source, "-o", library], check=True)
    with pytest.MonkeyPatch.context() as patch:
        wine = {"WINEPREFIX": str(prefix.with_name("wine")), "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}
        # Wine would offer to download a browser and .NET.
        for name, value in (wine | {"WINEDLLOVERRIDES": "mscoree,mshtml="}).items():
            patch.setenv(name, value)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        Path(wine["WINEPREFIX"]).mkdir()
        subprocess.run(["wineserver", "--persistent"], check=True, **quiet)
        try:
            subprocess.run(["wineboot", "--init"], check=True, **quiet)
            yield ["wine", str(scripts / "attnscope.exe")]
        finally:
            subprocess.run(["wineserver", "--kill"], check=True)


@pytest.fixture
def both(other, tmp_path):
    """Runs the same arguments on this system and on the other, each in a folder of its own."""
    for name in ("own", "other"):
        for fixture in ("gpt2", "bert", "networks/two_sizes", "pictures"):
            shutil.copytree(FIXTURES / fixture, tmp_path / name / Path(fixture).name)

    def run(*arguments, status=0, text=b""):
        for name, command in {"own": [locate()], "other": other}.items():
            done = subprocess.run(
                [*command, *arguments], cwd=tmp_path / name, input=text, capture_output=True
            )
            assert done.returncode == status, done.stderr.decode()
            yield done.stderr if status else done.stdout

    return lambda *arguments, **keywords: list(run(*arguments, **keywords))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "source",
    [
        [TEXT],
        ["--model", "./gpt2", "un café, 猫"],
        ["--model", "./bert", "--file", "-"],
        ["--model", "pictures/vit", "--picture", "pictures/turned.jpg"],
    ],
)
def test_attention_is_the_same(both, source):
    own, other = map(json.loads, both("export", "-o", "-", *source, text=b"a cat\r\nsat"))
    assert other["tokens"] == own["tokens"] and other["model"] == own["model"]
    np.testing.assert_allclose(other["attention"], own["attention"], atol=1e-5)


def test_why_is_the_same(both):
    own, other = map(json.loads, both("why", TEXT, "--json", "--only", "direct"))
    np.testing.assert_allclose(other["direct"], own["direct"], atol=1e-4)


def test_a_page_replaces_an_older_one_and_leaves_no_draft(both, tmp_path):
    for text in ("The cat purred.", TEXT):
        both("export", text, "-o", "página 1.html")
    assert "scared" in (tmp_path / "other/página 1.html").read_text("utf-8")
    assert contents(tmp_path / "other").keys() == contents(tmp_path / "own").keys()


def test_an_int8_network_has_the_same_bits(both, tmp_path):
    example = "two_sizes/example.safetensors"
    both("convert", "two_sizes/model.onnx", "--example", example, "--store", "int8", "-o", "network.img")
    shutil.copy(tmp_path / "other/network.img", tmp_path / "own")
    own, other = both("run", "network.img", "--input", example, "-o", "-")
    assert other == own and b'"scores"' in own


def test_the_firmware_and_the_c_library_are_the_same(both, tmp_path):
    both("pack", "--model", "builtin", "--board", "pico", "-o", "out.uf2")
    both("bundle", "attnscope")
    own, other = contents(tmp_path / "own"), contents(tmp_path / "other")
    assert {Path("out.uf2"), Path("attnscope/lib/cortex-m0/libattnscope.a")} <= own.keys() == other.keys()
    assert [name for name in own if own[name] != other[name]] == []


def test_an_input_is_not_replaced(both):
    for said in both("export", "--model", "./gpt2", "a cat", "-o", "gpt2/model.safetensors", status=1):
        assert b"another name" in said
