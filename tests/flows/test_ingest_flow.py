import base64
import json
import os
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
from reportlab.pdfgen.canvas import Canvas

from spindle import Memory, SpindleError, project

OTTERS = "Sea otters wrap themselves in kelp."


def run(*arguments, api, **options):
    environment = os.environ | {"PREFECT_API_URL": api} | options.pop("env", {})
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, **options)


def records(api, what, flow_run, enough=bool):
    """Prefect's server takes task runs and logs in from a queue, so they may lag."""
    key = {"logs": {"flow_run_id": {"any_": [flow_run]}}}
    body = json.dumps(key if what == "logs" else {"flow_runs": {"id": {"any_": [flow_run]}}})
    request = urllib.request.Request(
        f"{api}/{what}/filter", body.encode(), {"Content-Type": "application/json"}
    )
    for _ in range(150):
        with urllib.request.urlopen(request) as reply:
            if enough(found := json.load(reply)):
                break
        time.sleep(0.2)
    return found


def test_the_run_shows_its_files_and_a_report_but_no_text_or_password(
    prefect_api, store, write, docs
):
    write("otters.md", OTTERS)
    write("empty.txt", "")
    write("log.jsonl", [{"text": "Tide is high."}, {"text": "Tide is low.", "at": "marzipan"}])
    locked = Canvas(str(docs / "locked.pdf"), encrypt="hunter2")
    locked.drawString(72, 720, "The vault is behind the kelp painting.")
    locked.save()

    done = run(
        "-m",
        "spindle",
        "ingest",
        docs,
        "--store",
        store,
        "--password",
        "hunter2",
        "--json",
        api=prefect_api,
    )

    report = json.loads(done.stdout)
    assert done.returncode == 1 and report["counts"]["added"] == 3
    assert all(line.startswith(("[", "failed: ")) for line in done.stderr.splitlines()), done.stderr
    assert "painting" in Memory(store).recall("vault")[0].text

    def settled(tasks):
        return len(tasks) == 16 and all(t["state_type"] in ("COMPLETED", "FAILED") for t in tasks)

    tasks = records(prefect_api, "task_runs", report["run"], settled)
    states = {task["name"]: task["state_type"] for task in tasks}
    assert states["extract empty.txt"] == "FAILED"
    for stage in ("extract", "chunk", "enrich", "embed"):
        assert states[f"{stage} otters.md"] == "COMPLETED"
    [flow_run] = records(prefect_api, "flow_runs", report["run"])
    assert (flow_run["name"], flow_run["state_type"]) == ("docs", "FAILED")
    [artifact] = [a for a in records(prefect_api, "artifacts", report["run"]) if a["key"]]
    assert "| files added | 3 |" in artifact["data"] and "line 2" in artifact["data"]
    everything = json.dumps(
        [flow_run, tasks, artifact, records(prefect_api, "logs", report["run"])]
    )
    for pickled in Path(os.environ["PREFECT_HOME"], "storage").iterdir():
        everything += base64.b64decode(pickled.read_bytes()).decode("latin-1")
    assert not [word for word in ("kelp", "hunter2", "marzipan") if word in everything]


def test_a_server_that_does_not_answer_is_one_line(store, write, free_port):
    api = f"http://127.0.0.1:{free_port()}/api"
    done = run("-m", "spindle", "ingest", write("a.md", OTTERS), "--store", store, api=api)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "--direct" in done.stderr


def test_recall_is_a_task_for_flows_of_ones_own(prefect_api, ferry):
    program = """
import sys
from prefect import flow
from spindle import Memory
from spindle.project import task

print(flow(lambda: task("recall")(Memory(sys.argv[1]), "umbrella")[0].ref, name="mine")())
"""
    assert run("-c", program, ferry.store, api=prefect_api).stdout == "3\n"


@pytest.mark.skipif(os.name == "nt", reason="prefect.yaml takes its folder from $PWD")
def test_the_deployment_runs_on_a_worker(prefect_api, store, write):
    def prefect(*arguments):
        here = {"cwd": project.ROOT, "env": {"PWD": str(project.ROOT)}}
        done = run("-m", "prefect", "--no-prompt", *arguments, api=prefect_api, **here)
        assert done.returncode == 0, done.stdout + done.stderr

    prefect("work-pool", "create", "spindle", "--type", "process")
    prefect("deploy", "--all")
    parameters = {"paths": [str(write("a.md", OTTERS))], "store": str(store)}
    prefect("deployment", "run", "ingest/ingest", "--params", json.dumps(parameters))
    prefect("worker", "start", "--pool", "spindle", "--run-once")
    assert [item.text for item in Memory(store).items()] == [OTTERS]


def test_a_users_own_module_called_tasks_gets_a_clear_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "tasks", json)
    with pytest.raises(SpindleError, match="another name"):
        project.task("recall")
