"""What a user does with nothing but the wheel."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from nbformat.v4 import new_code_cell
from support import FIXTURES, example_notebook, execute, pages, printed
from terminal import take_the_tour

import attnscope

STARTUP = FIXTURES.parent.parent / "kernel/c/examples/cortex-m4/startup.c"
PROJECT = f"""
cmake_minimum_required(VERSION 3.18)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(firmware LANGUAGES C)
add_subdirectory(attnscope)
foreach(name guide waves)
  add_executable(${{name}} ${{name}}.c "{STARTUP}")
  target_link_libraries(${{name}} PRIVATE attnscope::attnscope)
  target_link_options(${{name}} PRIVATE --specs=rdimon.specs
                      -Wl,--section-start=.vectors=0,--undefined=vectors)
endforeach()
"""
WAVES = """
#include <stdio.h>
#include "waves.h"

int main(void) {
  static float work[WAVES_WORK_LEN];
  static waves_output output;
  for (int sample = 0; sample < 4; sample++) {
    if (waves_run(waves_sample_windows[sample], output, work) != ATTNSCOPE_OK) return 1;
    const float *scores = (const float *)output;
    printf("%.9g %.9g\\n", scores[0], scores[1]);
  }
  return 0;
}
"""


def call(*command, **keywords):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    """The folder in which the whole example has run, and its cells' outputs."""
    folder, notebook = tmp_path_factory.mktemp("notebook"), example_notebook()
    notebook.cells.append(new_code_cell('np.savez("waves.npz", x=x[:4])'))
    return folder, execute(notebook, folder)


def test_there_is_only_the_wheel():
    assert not any(shutil.which(tool) for tool in ("cargo", "rustc", "rustup"))
    for installed in (attnscope.__file__, shutil.which("attnscope")):
        assert Path(installed).is_relative_to(sys.prefix)
    files = metadata.files("attnscope")
    assert {"py.typed", "LICENSE-MIT", "crates.txt"} <= {file.name for file in files}
    # pip itself notes where it found the wheel.
    ours = [file for file in files if file.name != "direct_url.json"]
    assert [file for file in ours if f"{os.environ['CHECKOUT']}/".encode() in file.read_binary()] == []


def test_the_tour(tmp_path):
    take_the_tour(["attnscope"], {"HF_HOME": str(tmp_path)})


def test_the_notebook_shows_attention_and_converts_a_module(notebook):
    _, outputs = notebook
    assert [len(pages(cell)) for cell in outputs[:5]] == [1, 1, 0, 1, 0]
    assert "Mary" in pages(outputs[3])[0]
    assert int(re.fullmatch(r"In int8, it is right on (\d+) of 256\.\n", printed(outputs[4]))[1]) > 240
    assert "BOOTSEL" in outputs[5][-1].data["text/plain"]


def test_its_uf2_gives_the_pcs_outputs_on_the_emulated_pico(notebook, tmp_path):
    folder, _ = notebook
    flags = ["--emulate", "waves.uf2", "--input", "waves.npz", "--json", "--timeout", "300"]
    live = call("attnscope", "live", *flags, cwd=folder, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)})
    found, expected = json.loads(live), attnscope.run(folder / "waves.img", folder / "waves.npz")
    assert "Pico" in found["board"]["name"] and found["board"]["emulated"]
    np.testing.assert_array_equal(np.array(found["output"], np.float32).reshape(4, 2), expected)
    assert list(tmp_path.glob("attnscope/rp2040js-*"))


def test_the_c_library_links_and_runs_the_same_network(notebook, tmp_path):
    folder, _ = notebook
    call("attnscope", "bundle", tmp_path / "attnscope")
    attnscope.convert(folder / "waves.img", folder / "waves.npz", tmp_path / "waves.h", samples=4)
    guide = re.search(r"```c\n(.*?)```", (tmp_path / "attnscope/README.md").read_text(), re.DOTALL)[1]
    for name, text in {"CMakeLists.txt": PROJECT, "guide.c": guide, "waves.c": WAVES}.items():
        (tmp_path / name).write_text(text)
    assert "attnscope: linking cortex-m4f-hard" in call("cmake", "-B", "build", cwd=tmp_path)
    call("cmake", "--build", "build", cwd=tmp_path)

    qemu = ["qemu-system-arm", "-M", "mps2-an386", "-display", "none", "-semihosting", "-kernel"]
    assert call(*qemu, tmp_path / "build/guide", timeout=120) == "ok: 30 2\n"
    found = np.loadtxt(call(*qemu, tmp_path / "build/waves", timeout=120).splitlines(), np.float32)
    np.testing.assert_array_equal(found, attnscope.run(folder / "waves.img", folder / "waves.npz"))


@pytest.mark.parametrize("file", ["nucleo-f4.bin", "pico.uf2", "pico2.uf2", "esp32c3.bin"])
def test_each_board_has_its_firmware(tmp_path, file):
    flags = ["--model", "builtin", "--store", "int8", "--board", Path(file).stem, "-o", file]
    call("attnscope", "pack", *flags, cwd=tmp_path)
    assert b"attnscope" in (tmp_path / file).read_bytes()
