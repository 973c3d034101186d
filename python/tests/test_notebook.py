"""The example notebook in a real kernel, without the cells that need PyTorch, and its pages in Chromium."""

import html
import json
import os
import re
import subprocess

import pytest
from nbformat.v4 import new_code_cell
from support import example_notebook, execute, pages, printed

# Jupyter sets an output's HTML, and then runs its scripts. The second page then gets a key.
HOST = """<!doctype html><meta charset="utf-8"><title>Notes</title><body style="width: 900px"><pre></pre>
<script>
onload = () => {
  for (const output of %s) {
    const area = document.body.appendChild(document.createElement("div"));
    area.append(document.createRange().createContextualFragment(output));
  }
  const roots = [...document.querySelectorAll(".attnscope")].map((it) => it.shadowRoot);
  roots[1].querySelector("main").dispatchEvent(new KeyboardEvent("keydown", { key: ".", bubbles: true }));
  const read = (root) => ({
    width: root.querySelector("main").offsetWidth,
    head: root.querySelector(".stage h2").textContent,
    text: root.querySelector(".sentence.keys").textContent,
  });
  document.querySelector("pre").textContent = JSON.stringify([document.title, ...roots.map(read)]);
};
</script>"""


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    notebook = example_notebook()
    notebook.cells = [cell for cell in notebook.cells if "torch" not in cell.metadata.get("tags", [])]
    loop = "for one in weights[:3]:\n    page = attnscope.show(one, tokens)"
    notebook.cells += [new_code_cell(loop), new_code_cell("page")]
    return execute(notebook, tmp_path_factory.mktemp("notebook"))


def test_each_call_shows_one_page_and_nothing_else(outputs):
    assert [len(pages(cell)) for cell in outputs] == [1, 1, 0, 3, 1]
    assert [len(cell) for cell in outputs] == [1, 1, 1, 3, 1]
    assert printed(outputs[2]).startswith("Head 1.0 adds 1.35 ")


def test_two_pages_share_a_notebook_in_chromium(outputs, tmp_path):
    host = tmp_path / "host.html"
    host.write_text(HOST % json.dumps(pages(outputs[0] + outputs[1])).replace("<", r"\u003c"), "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += [f"--user-data-dir={tmp_path}/profile", "--dump-dom"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [os.environ.get("CHROMIUM", "chromium"), *flags, host.as_uri()]
    document = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    title, first, second = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", document)[1]))
    assert title == "Notes" and first["width"] == second["width"] == 900
    assert (first["head"], second["head"]) == ("Layer 1, head 1", "Layer 0, head 1")
    assert "dog scared the cat" in first["text"] and second["text"] == "the cat sat on the mat"
