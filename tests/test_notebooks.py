from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

LAST_OUTPUTS = {
    "first_comparison": ("image/svg+xml", "accuracy against vanilla"),
    "exploring_difficulty": ("text/plain", "Figure"),
    "own_lightning_code": ("text/plain", "{0: 599, 1: 599, 2: 1198, 3: 1198, 4: 1797, 5: 1797}"),
}


@pytest.mark.parametrize(
    "file", sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb")), ids=lambda file: file.stem
)
def test_a_notebook_runs_to_its_result(file, tmp_path):
    notebook = NotebookClient(nbformat.read(file, 4), resources={"metadata": {"path": tmp_path}}).execute()
    kind, expected = LAST_OUTPUTS[file.stem]
    assert expected in notebook.cells[-1].outputs[-1].data[kind]
