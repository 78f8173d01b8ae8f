import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from spindle.project import ROOT

pytestmark = pytest.mark.slow


def test_the_first_command_needs_no_server_and_prints_what_the_readme_shows(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    demo = [sys.executable, ROOT / "examples" / "demo.py"]
    done = subprocess.run(demo, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and all(
        line.startswith("[") for line in done.stderr.splitlines()
    ), done.stderr
    for shown in (
        "Files: 5 added",
        "workshop.pdf, page 3",
        "Red Crane Shipyard",
        "found by the graph",
    ):
        assert shown in done.stdout and shown in (ROOT / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    "path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.name
)
def test_a_notebook_runs(path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": path.parent}}).execute()
    assert all(cell.outputs for cell in notebook.cells if cell.cell_type == "code")
