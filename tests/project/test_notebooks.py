"""The notebooks run, and show what their text promises."""

import ast
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


@pytest.fixture
def shown_by(tmp_path):
    """Runs a notebook. For each code cell, it returns the last thing shown, by its MIME type."""

    def run(name):
        notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
        NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
        cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
        return [cell.outputs[-1].get("data") if cell.outputs else None for cell in cells]

    return run


def test_first_comparison(shown_by):
    _, result, table, figure, predictions, forests = shown_by("first_comparison")
    assert "data_map_gcl_sawtooth" in result["text/html"]
    assert "detectable" in table["text/plain"]
    assert "accuracy against vanilla" in figure["image/svg+xml"]
    assert "probability_9" in predictions["text/html"]
    assert "Use large_forest" in forests["text/plain"]


def test_exploring_difficulty(shown_by):
    _, digits, chances, _, counts = shown_by("exploring_difficulty")
    assert "image/png" in digits and "image/png" in chances
    found = ast.literal_eval(counts["text/plain"])
    assert 40 <= found["spoiled and flagged"] <= found["flagged"] <= 65


def test_own_lightning_code(shown_by):
    _, _, by_sampler, by_stream, result = shown_by("own_lightning_code")
    assert by_sampler["text/plain"] == "{0: 400, 1: 400, 2: 800, 3: 800, 4: 1200, 5: 1200}"
    assert by_stream["text/plain"] == "{0: 1200, 1: 1200}"
    assert "shuffled_difficulty" in result["text/html"]


def test_no_outputs_are_stored():
    cells = [cell for file in NOTEBOOKS.glob("*.ipynb") for cell in nbformat.read(file, as_version=4).cells]
    assert cells and not any(cell.get("outputs") for cell in cells)
