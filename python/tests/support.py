"""What the tests share."""

import json
import re
from pathlib import Path

import nbformat
import numpy as np
from nbclient import NotebookClient

import attnscope

HERE = Path(__file__).parent
FIXTURES = HERE.parent.parent / "tests/fixtures"


def weights(*shape, causal=False, seed=0):
    """Random rows that sum to 1."""
    values = np.random.default_rng(seed).uniform(0.1, 1, shape).astype(np.float32)
    values = np.tril(values) if causal else values
    return values / values.sum(-1, keepdims=True)


def data(page):
    """All that a page draws."""
    return json.loads(re.search('<script type="application/json">(.*?)</script>', page.html)[1])


def page_of(maps, tokens=None, **keywords):
    """The data of the page for plain [layers, heads, queries, keys], which the module only passes on."""
    return data(attnscope.show(np.asarray(maps)[:, None], tokens, **keywords))


def execute(notebook, folder):
    """Runs a notebook in a real kernel, and returns the outputs of each cell of code."""
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": folder}}).execute()
    return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]


def example_notebook():
    return nbformat.read(HERE.parent / "example.ipynb", as_version=4)


def pages(outputs):
    return [output.data["text/html"] for output in outputs if "text/html" in output.get("data", {})]


def printed(outputs):
    return "".join(output.text for output in outputs if output.get("name") == "stdout")
