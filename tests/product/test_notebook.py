"""The manual's notebook runs from top to bottom, and shows its results."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "docs/tutorial.ipynb"


def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    cells = [each for each in notebook.cells if each.cell_type == "code"]
    assert not any(each.outputs for each in cells), "clear its outputs before you commit it"

    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    ideal, nominal, measured = (each.outputs[-1].data for each in cells)
    assert "<svg" in ideal["text/html"] and "PASSED" in nominal["text/html"]
    assert "image/png" in measured
