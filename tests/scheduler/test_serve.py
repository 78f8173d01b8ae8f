"""`spindle serve` as a real process."""

import json
import os
import socket
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import httpx
import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from spindle import Memory
from spindle.api.address import running
from spindle.scheduler import lockfile
from spindle.scheduler.own_server import home_folder, password_file
from spindle.store import night_status
from spindle.store.scope import Scope
from tests.api.servers import client_of

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")

SPINDLE = [sys.executable, "-P", "-m", "spindle"]  # -P, as the installed command behaves
ZONE = ZoneInfo("Asia/Ho_Chi_Minh")


def until(condition):
    for _ in range(900):
        if result := condition():
            return result
        time.sleep(0.2)
    pytest.fail("it never happened")


class Serve:
    """Started in the store's parent folder, and given the store by a relative path."""

    def __init__(self, store, *arguments, **env):
        self._output = store.parent / f"serve-{time.monotonic_ns()}.txt"
        command = [*SPINDLE, "serve", "--store", store.name, "--api-port=0", *arguments]
        with self._output.open("w") as output:
            self.process = subprocess.Popen(
                command, cwd=store.parent, env=os.environ | env, stdout=output, stderr=output
            )

    @property
    def said(self):
        return self._output.read_text(encoding="utf-8")

    def says(self, words, times=1):
        until(lambda: self.said.count(words) >= times or self.process.poll() is not None)
        assert self.said.count(words) >= times, self.said

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, module):
        [found] = [
            each for each in psutil.Process(self.process.pid).children() if module in each.cmdline()
        ]
        return found

    def stop(self):
        self.process.terminate()
        return self.process.wait(120)


@pytest.fixture
def serve(store):
    started = []

    def start(*arguments, **env):
        started.append(Serve(store, *map(str, arguments), **env))
        return started[-1]

    yield start
    for one in started:
        one.stop()


def all_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE  # a container may have no reaper
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


def nightly_of(store):
    return {"name": {"any_": [f"nightly-{lockfile.store_label(store)}"]}}


def nights(prefect, store, *states):
    deployment = nightly_of(store)
    state = {"state": {"type": {"any_": states}}}
    return prefect.post(
        "flow_runs/filter", deployments=deployment, flow_runs=state, sort="EXPECTED_START_TIME_ASC"
    )


def alert_on_completed_runs(prefect, url):
    of_webhooks = {"block_types": {"slug": {"any_": ["webhook"]}}}
    [block_type] = prefect.find("block_types", **of_webhooks)
    schemas = {"block_type_id": {"any_": [block_type["id"]]}}
    block = prefect.post(
        "block_documents/",
        name="alert",
        data={"url": url},
        block_type_id=block_type["id"],
        block_schema_id=prefect.find("block_schemas", block_schemas=schemas)[0]["id"],
    )
    prefect.post(
        "automations/",
        name="alert",
        trigger={"type": "event", "posture": "Reactive", "expect": ["prefect.flow-run.Completed"]},
        actions=[{"type": "call-webhook", "block_document_id": block["id"]}],
    )


def test_the_scheduled_night_and_an_early_one(prefect, serve, store, write, docs):
    write("otters.md", "Sea otters wrap themselves in kelp.")
    home, work = Memory(store, scope="home"), Memory(store, scope="work")
    home.ingest(docs)
    home.sleep()  # so that no night has been missed
    write("puffins.md", "Puffins nest in burrows.")
    (store.parent / "mine.toml").write_text("[ingest]\npassword = 'hunter2'")
    (store.parent / "tasks.py").write_text("")  # the user's own, in the current folder

    for lead in (25, 60, 180):  # on a busy machine, the time may pass before `serve` is up
        at = (datetime.now(ZONE) + timedelta(seconds=lead)).replace(microsecond=0)
        settings = {"SPINDLE_NIGHT__AT": str(at.time()), "SPINDLE_EMBEDDER__API_KEY": "sesame"}
        served = serve("--config=mine.toml", PREFECT_API_URL=prefect.api, TZ=ZONE.key, **settings)
        served.says("Next night")
        if datetime.now(ZONE) < at - timedelta(seconds=2):
            break
        served.stop()
        for missed in prefect.post("flow_runs/filter", deployments=nightly_of(store)):
            httpx.delete(f"{prefect.api}/flow_runs/{missed['id']}", timeout=60)  # or it runs late
    work.remember("The ferry leaves at nine.")  # a scope that is newer than `serve`
    assert f"{at:%Y-%m-%d %H:%M} ({ZONE.key})" in served.said
    served.says("nightly completed")

    [night] = nights(prefect, store, "COMPLETED")
    assert night["auto_scheduled"] and datetime.fromisoformat(night["expected_start_time"]) == at
    assert night["parameters"] == {"store": str(store), "config": str(store.parent / "mine.toml")}
    subflows = prefect.subflows(night["id"])
    assert sorted(run["name"] for run in subflows) == [
        "folders of scope home",
        "scope home",
        "scope work",
    ]
    assert "burrows" in home.recall("puffins")[0].text

    work.remember("The ferry is launched.", kind="milestone")
    served.says("nightly completed", times=2)
    early = nights(prefect, store, "COMPLETED")[1]
    assert "early" in early["tags"] and early["parameters"]["scope"] == "work"

    everything = prefect.everything_about(*(run["id"] for run in [night, early, *subflows]))
    everything += json.dumps(prefect.find("deployments"))
    assert not [word for word in ("burrows", "nine", "hunter2", "sesame") if word in everything]
    assert served.stop() == 0
    assert not nights(prefect, store, "SCHEDULED")


def test_late_nights_become_one_and_a_killed_run_blocks_no_other(prefect, serve, memory, spindle):
    memory.remember("The ferry leaves at nine.")
    store = memory.store
    # While this is held, a night waits, so that there is one in progress to kill.
    with night_status.night_lock(Scope.at(store, "default").folder):
        served = serve(PREFECT_API_URL=prefect.api)
        served.says("nightly started")
        [killed] = nights(prefect, store, "PENDING", "RUNNING")
        assert "catch-up" in killed["tags"]
        served.child("spindle.scheduler.run_process").kill()
        served.says("nightly crashed")
    assert "Its process died" in spindle("list").stderr

    now = datetime.now(UTC)
    slept_through = {"start_time": str(now - timedelta(days=3)), "end_time": str(now)}
    prefect.post(f"deployments/{killed['deployment_id']}/schedule", **slept_through)
    served.says("nightly completed")
    assert [len(nights(prefect, store, end)) for end in ("CANCELLED", "COMPLETED")] == [2, 1]
    assert "failed" not in spindle("list").stderr


def test_it_announces_only_a_night_that_will_run(prefect, serve, memory):
    memory.remember("The ferry leaves at nine.")
    memory.sleep()
    served = serve(PREFECT_API_URL=prefect.api)
    served.says("Next night")
    assert f"{prefect.api} (from PREFECT_API_URL)" in served.said
    tonight, tomorrow, *_ = nights(prefect, memory.store, "SCHEDULED")

    def announcement(run):
        return f"Next night  {datetime.fromisoformat(run['expected_start_time']):%a %Y-%m-%d %H:%M}"

    assert announcement(tonight) in served.said
    prefect.post(f"flow_runs/{tonight['id']}/set_state", state={"type": "CANCELLED"})
    served.says(announcement(tomorrow))

    deployment = f"{prefect.api}/deployments/{tonight['deployment_id']}"
    [schedule] = httpx.get(f"{deployment}/schedules", timeout=60).json()
    httpx.patch(f"{deployment}/schedules/{schedule['id']}", json={"active": False}, timeout=60)
    served.says("No night will run")
    served.stop()
    memory.remember("The ferry is launched.", kind="milestone")
    served = serve(PREFECT_API_URL=prefect.api)
    served.says("No night will run")
    assert "Next night" not in served.said

    # What the server's scheduler leaves behind when it has run under a wrong clock.
    [schedule] = httpx.get(f"{deployment}/schedules", timeout=60).json()
    psutil.Process(served.process.pid).suspend()
    httpx.patch(f"{deployment}/schedules/{schedule['id']}", json={"active": True}, timeout=60)
    prefect.post(f"deployments/{tonight['deployment_id']}/schedule", start_time="2099-01-01T00:00Z")
    psutil.Process(served.process.pid).resume()
    served.says(announcement(tonight))

    httpx.delete(deployment, timeout=60)
    assert served.process.wait(120) == 1 and "A deployment was deleted" in served.said


def test_short_runs_do_not_wait_behind_the_full_night(prefect, serve, store, write, docs):
    write("otters.md", "Sea otters wrap themselves in kelp.")
    for name in ("slow", "quick"):
        Memory(store, name).remember("The ferry leaves at nine.")

    def start(flow, **parameters):
        name = {"name": {"any_": [f"{flow}-{lockfile.store_label(store)}"]}}
        [deployment] = prefect.find("deployments", deployments=name)
        prefect.post(f"deployments/{deployment['id']}/create_flow_run", parameters=parameters)

    with night_status.night_lock(Scope.at(store, "slow").folder):
        served = serve(PREFECT_API_URL=prefect.api)
        served.says("nightly started")
        until(Memory(store, "quick").nights)
        start("ingest", paths=[docs.name, "missing.md"], scope="quick")
        served.says("ingest failed")
        Memory(store, "later").remember("The ferry leaves at ten.")
        start("nightly", scope="later")
        served.says("nightly completed")
        [full] = nights(prefect, store, "PENDING", "RUNNING")
    served.says("nightly completed", times=2)
    assert "catch-up" in full["tags"] and served.said.count("nightly started") == 2
    assert "Error" not in served.said and "exception" not in served.said
    assert "kelp" in Memory(store, "quick").recall("otters")[0].text


def test_its_own_server_is_private_serves_the_commands_and_ends_with_it(
    serve, memory, free_port, prefect_at, tmp_path, hostile
):
    memory.remember("The ferry leaves at nine.")
    memory.sleep()
    memory.remember("The ferry leaves at nine")
    port, store = free_port(), memory.store
    root = f"http://127.0.0.1:{port}"
    hostile.fill(store.parent)
    served = serve("--port", port)
    served.says("Next night")
    server, api = map(served.child, ("spindle.scheduler.server_process", "spindle.api.child"))
    for each in (server, api):
        assert {c.laddr.ip for c in each.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
    with client_of(address := running(store)) as client:
        assert client.get("/v1/session").json()["prefect_ui"].startswith(root)
    served.says(f"{address.url}/#code=")

    file = password_file(home_folder(store))
    password = file.read_text()
    assert str(file) in served.said and file.stat().st_mode & 0o777 == 0o600
    prefect = prefect_at(f"http://{password}@127.0.0.1:{port}/api")

    credentials = tuple(password.split(":"))

    def status(auth=credentials, **headers):
        return httpx.post(f"{root}/api/flows/filter", auth=auth, headers=headers).status_code

    assert [status(), status(Origin=root), status(Host="localhost:8000")] == [200] * 3
    assert [status(None), status(("spindle", "guess"))] == [401] * 2
    strangers = ["https://example.org", "http://127.0.0.1:1", "null"]
    assert {status(Origin=origin) for origin in strangers} == {403}
    assert {status(Host=host) for host in (f"example.org:{port}", "[")} == {403}
    events = f"ws://127.0.0.1:{port}/api/events/out"
    with connect(events, origin=root, subprotocols=["prefect"]) as own_page:
        own_page.send(json.dumps({"type": "auth", "token": password}))
        assert json.loads(own_page.recv())["type"] == "auth_success"
    with pytest.raises(InvalidStatus, match="403"):
        connect(events, origin=strangers[0], subprotocols=["prefect"]).__enter__()

    second = serve()
    assert second.process.wait(120) == 1 and f"127.0.0.1:{port}" in second.said
    sleep = [*SPINDLE, "sleep", "--store", store]
    by_name = os.environ | {"PREFECT_API_URL": f"http://localhost:{port}/api"}
    done = subprocess.run(sleep, capture_output=True, text=True, check=True, env=by_name)
    url = done.stdout.split()[-1]
    assert url.startswith(f"{root}/")
    run = url.rpartition("/")[2]
    assert prefect.of_run("task_runs", run) and "ferry" not in prefect.everything_about(run)

    [decay] = prefect.find("deployments", flows={"name": {"any_": ["decay"]}})
    with socket.create_server(("127.0.0.1", 0)) as webhook:
        alert_on_completed_runs(prefect, f"http://127.0.0.1:{webhook.getsockname()[1]}/alert")
        prefect.post(f"deployments/{decay['id']}/create_flow_run")
        served.says("decay completed")
        webhook.settimeout(120)
        with webhook.accept()[0] as call:
            assert call.recv(100).startswith(b"POST /alert")
    prefect.post(f"deployments/{decay['id']}/create_flow_run")
    served.says("decay started", times=2)
    children = served.children()
    shown = [served.said, (home_folder(store) / "serve.log").read_text()]
    assert password not in " ".join(shown + [word for c in children for word in c.cmdline()])
    served.process.kill()
    until(lambda: all_gone(children))
    assert lockfile.running_server(store) is None

    served = serve("--port", port)
    served.says("Next night")
    prefect.post(f"deployments/{decay['id']}/create_flow_run")
    served.says("decay started")
    runs = prefect.find("flow_runs", deployments={"id": {"any_": [decay["id"]]}})
    assert "CRASHED" in [run["state_type"] for run in runs]
    children = served.children()
    assert served.stop() == 0 and all_gone(children)
    assert hostile.had_no_effect()


def test_a_port_in_use_is_one_line(serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        served = serve("--port", taken.getsockname()[1])
        assert served.process.wait(120) == 1
    assert served.said.count("\n") == 1 and "Give another --port" in served.said


def test_a_server_that_does_not_answer_is_one_line(serve, free_port):
    served = serve(PREFECT_API_URL=f"http://127.0.0.1:{free_port()}/api")
    assert served.process.wait(120) == 1
    assert served.said.count("\n") == 1 and "No Prefect server answers" in served.said


def test_the_log_is_kept_outside_the_store(serve, store, free_port):
    (old := lockfile.serve_folder(store) / "prefect.log").parent.mkdir(parents=True)
    old.write_text("Finished: sleep lan@example.org")
    serve(PREFECT_API_URL=f"http://127.0.0.1:{free_port()}/api").process.wait(120)
    assert not list(store.rglob("*.log"))
    assert [path.name for path in home_folder(store).iterdir()] == ["serve.log"]
