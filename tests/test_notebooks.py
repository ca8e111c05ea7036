import nbformat
from nbclient import NotebookClient

from tests.reviews import ROOT


def test_the_first_look_runs_as_written():
    notebook = nbformat.read(ROOT / "notebooks/first_look.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": ROOT / "notebooks"}}).execute()
    assert "rating_histogram" in notebook.cells[-1].outputs[0].data["text/plain"]
