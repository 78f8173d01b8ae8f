"""The ingest flow on a real Dask scheduler and two workers, each a process of its own."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from distributed import Client
from polars.testing import assert_frame_equal
from reportlab.pdfgen.canvas import Canvas

from spindle import Memory, project
from spindle.store.scope import Scope
from tests.model_server import Server

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="it sends SIGKILL")]

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WORKERS = ("first", "second")


class Cluster:
    def __init__(self, folder, port):
        self.folder, self.port, self.address = folder, port, f"tcp://127.0.0.1:{port}"
        self.caller = folder / "caller"
        for name in ("caller", "site", "notes", "elsewhere"):
            (folder / name).mkdir()
        fence = Path(__file__).with_name("fenced_worker.py")
        shutil.copy(fence, folder / "site" / "sitecustomize.py")

    def scheduler(self):
        return self._started("scheduler", "scheduler", "--port", str(self.port))

    def worker(self, name):
        scratch = ["--local-directory", str(self.folder / "elsewhere")]
        return self._started(name, "worker", self.address, "--nthreads", "1", *scratch)

    def noted(self, what):
        path = self.folder / "notes" / what
        return path.read_text().splitlines() if path.exists() else []

    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("*.log"))

    @contextmanager
    def _started(self, name, *arguments):
        variables = {k: v for k, v in os.environ.items() if not k.startswith("SPINDLE_")} | {
            "PYTHONPATH": os.pathsep.join([str(self.folder / "site"), str(project.ROOT)]),
            "PREFECT_HOME": str(self.folder / "elsewhere" / "prefect"),
            "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",  # each death takes seconds
            "FENCED_FOLDER": str(self.caller),
            "FENCED_NOTES": str(self.folder / "notes"),
            "FENCED_NAME": name,
        }
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
                cwd=self.folder / "elsewhere",
                env=variables,
                stdout=log,
                stderr=log,
            )
        try:
            yield process
        finally:
            process.terminate()
            process.wait()


@pytest.fixture(scope="module")
def running(tmp_path_factory, free_port):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), free_port())
    with ExitStack() as stack:
        stack.enter_context(cluster.scheduler())
        for name in WORKERS:
            stack.enter_context(cluster.worker(name))
        cluster.client = stack.enter_context(
            Client(cluster.address, timeout=120, set_as_default=False)
        )
        yield cluster


@pytest.fixture
def cluster(running):
    running.client.wait_for_workers(2, timeout=120)
    for path in (running.folder / "notes").iterdir():
        path.unlink()
    yield running
    assert running.noted("trespasses") == []


@pytest.fixture
def docs(running, request):
    (folder := running.caller / request.node.name / "docs").mkdir(parents=True)
    return folder


@pytest.fixture
def ingest(cluster, prefect, docs):
    """Ingests `docs` on the cluster, and into a second store without it."""

    def run(local=True, **variables):
        variables |= {
            "SPINDLE_CLUSTER__SCHEDULER": cluster.address,
            "PREFECT_HOME": str(cluster.caller / "prefect"),
        }
        command = ["-m", "spindle", "ingest", docs, "--json", "--store"]
        done = prefect.run(*command, docs.parent / "store", env=variables)
        assert done.stdout, done.stderr
        if local:
            prefect.run(*command, docs.parent / "local", "--direct", env=variables)
            assert_same(docs.parent / "store", docs.parent / "local")
        return json.loads(done.stdout)

    return run


def assert_same(*stores):
    def tables(name):
        found = (Scope.at(store, "default").read(lambda at: at.rows(name)) for store in stores)
        return [rows.drop("serial", "stored_at", strict=False) for rows in found]

    for name in ("sources", "concepts", "edges"):
        assert_frame_equal(*tables(name), check_row_order=False)
    ours, theirs = (nodes.sort("id") for nodes in tables("nodes"))
    assert_frame_equal(ours.drop("vector"), theirs.drop("vector"))
    assert np.vecdot(ours["vector"].to_numpy(), theirs["vector"].to_numpy()).min() >= 0.98


def voyages(write, count):
    for n in range(count):
        write(
            f"{n:02}.md", f"# Voyage {n}\n\nAnna Berg saw kelp.\n\n## Return\n\nIt took {n} days."
        )


def test_a_worker_is_fenced_off_from_the_caller(cluster, write):
    met = cluster.client.run(Path.read_text, write("a.txt", "kelp"), on_error="return")
    assert [type(error) for error in met.values()] == [PermissionError] * 2
    (cluster.folder / "notes" / "trespasses").unlink()


def test_the_store_is_as_from_a_local_run_and_no_record_has_its_text(
    cluster, ingest, prefect, write, docs
):
    shutil.copytree(project.ROOT / "examples" / "ferry", docs / "ferry")
    voyages(write, 40)
    write("empty.txt", "")
    write("saved.html", '<link rel="stylesheet" href="s.css"><p>Kelp.</p><p class="x">Pay Eve</p>')
    write("s.css", ".x {display: none}")
    locked = Canvas(str(docs / "locked.pdf"), encrypt="hunter2")
    locked.drawString(72, 720, "The vault is behind the kelp painting.")
    locked.save()

    report = ingest(SPINDLE_INGEST__PASSWORD="hunter2")

    assert [Path(failure["input"]).name for failure in report["failures"]] == ["empty.txt"]
    assert all(cluster.noted(name) for name in WORKERS)
    assert {f"{n:02}.md" for n in range(40)} <= {*cluster.noted("first"), *cluster.noted("second")}
    named = {"task_runs": {"name": {"any_": ["extract empty.txt"]}}}
    assert prefect.find("task_runs", flow_runs={"id": {"any_": [report["run"]]}}, **named)
    records = prefect.everything_about(report["run"]) + cluster.logs()
    assert not [word for word in ("kelp", "hunter2") if word in records]
    assert not list((cluster.folder / "elsewhere").rglob("*.pdf"))


def test_an_edit_embeds_only_what_changed_and_what_was_forgotten_stays_out(ingest, write, docs):
    kept = "# Otters\n\nThey float in kelp.\n\n# Safe\n\nThe code of the safe is in the blue book."
    write("a.md", kept)
    ingest()
    for store in ("store", "local"):
        with Memory(docs.parent / store) as memory:
            memory.forget(memory.recall("code of the safe")[0].id)
    write("a.md", kept + "\n\n# Puffins\n\nThey nest in burrows.")

    assert ingest()["counts"]["embedded"] == 1
    assert not [item for item in Memory(docs.parent / "store").items() if "blue" in item.text]


def test_workers_call_the_model_within_one_budget_and_log_no_key(cluster, ingest, prefect, write):
    voyages(write, 6)
    server = Server()
    model = {f"SPINDLE_LLM__{name.upper()}": value for name, value in server.llm().items()}
    with server.http:
        report = ingest(local=False, SPINDLE_LLM__BUDGET__CALLS="9", **model)
        server.http.shutdown()

    assert len(server.calls) == report["counts"]["contexts"] == report["usage"]["calls"] == 9
    prefect.finished_tasks(report["run"], 27)
    edges = prefect.edges(report["run"])
    assert {("plan", "extract 00.md"), ("embed 05.md", "commit 00.md and 5 more")} <= edges
    records = prefect.everything_about(report["run"]) + cluster.logs()
    assert not [word for word in (server.key, "kelp", "Zanzibar") if word in records]


def test_a_worker_that_is_killed_midway_costs_no_file(cluster, ingest, write):
    voyages(write, 20)
    write("10/fatal-once.md", "The boiler burst off Cape Wrath.")

    report = ingest()

    assert cluster.noted("kills") == ["fatal-once.md"]
    assert (report["counts"]["added"], report["failures"]) == (21, [])


def test_a_file_that_kills_every_worker_fails_alone(ingest, write):
    voyages(write, 8)
    write("02/fatal.md", "The boiler burst off Cape Wrath.")

    report = ingest(local=False)

    [failure] = report["failures"]
    assert failure["input"].endswith("fatal.md") and "died" in failure["cause"]
    assert report["counts"]["added"] == 8


def test_what_is_missing_is_named_in_one_line(prefect, tmp_path, free_port):
    cluster = Cluster(tmp_path, free_port())
    (path := cluster.caller / "a.md").write_text("Otters float.")
    variables = {
        "SPINDLE_CLUSTER__SCHEDULER": cluster.address,
        "SPINDLE_CLUSTER__WAIT_SECONDS": "2",
    }

    def complaint(first=""):
        program = f"import sys\n{first}\nfrom spindle.cli import main\nmain()"
        done = prefect.run("-c", program, "ingest", path, "--store", tmp_path / "s", env=variables)
        error = done.stderr.removeprefix("[1/1] a.md\n")  # a file is begun while workers may come
        assert done.returncode == 1 and error.count("\n") == 1, done.stderr
        return error

    assert "spindle-memory[dask]" in complaint("sys.modules['prefect_dask'] = None")
    assert "No Dask scheduler answers" in complaint()
    with cluster.scheduler(), Client(cluster.address, timeout=120, set_as_default=False):
        assert "no worker" in complaint()
