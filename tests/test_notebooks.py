import nbformat
from nbclient import NotebookClient

from tests.reviews import ROOT


def last_output(notebook):
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": ROOT / "notebooks"}}).execute()
    return notebook.cells[-1].outputs[-1].data["text/plain"]


def test_the_first_look_runs_as_written():
    assert "rating_histogram" in last_output(nbformat.read(ROOT / "notebooks/first_look.ipynb", as_version=4))


def test_the_catalogue_notebook_runs_as_written():
    notebook = nbformat.read(ROOT / "notebooks/explore_a_catalogue.ipynb", as_version=4)
    assert "rating_change" in last_output(notebook)
    assert "fire_or_shock" in notebook.cells[5].outputs[0].data["text/plain"]


def test_the_training_walkthrough_runs_on_a_tiny_base(tiny_base):
    notebook = nbformat.read(ROOT / "notebooks/train_for_your_own_domain.ipynb", as_version=4)
    notebook.cells[1].source = f"BASE = '{tiny_base}'"
    assert "status='ok'" in last_output(notebook)


def test_the_attention_notebook_draws_the_shipped_graph_model():
    notebook = nbformat.read(ROOT / "notebooks/attention_over_a_graph.ipynb", as_version=4)
    notebook.cells[1].source = "MODELS = {'One': 'graph', 'The same': 'graph'}"
    assert "4 Axes" in last_output(notebook)
