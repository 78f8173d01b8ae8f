"""Flows that are run with no server: from a command, and from Python."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from spindle import Memory
from spindle.scheduler.own_server import home_folder
from tests.conftest import EXAMPLES

pytestmark = pytest.mark.slow

SPINDLE = [sys.executable, "-P", "-m", "spindle"]  # -P, as the installed command behaves


def recorded(store, query):
    [database] = home_folder(store).glob("prefect-*.db")
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(query).fetchall()


def servers_of(store):
    home = str(home_folder(store))
    return [p for p in psutil.process_iter(["cmdline"]) if home in (p.info["cmdline"] or ())]


def test_two_commands_at_once_in_a_hostile_folder(store, write, docs, hostile, tmp_path):
    write("workshop.pdf", (EXAMPLES / "workshop.pdf").read_bytes())
    note = write("a-folder-with-a-long-name/" * 3 + "otters.md", "Sea otters wrap up in kelp.")
    (tmp_path / "mine.toml").write_text('store = "store"')
    hostile.fill(tmp_path)
    many = [str(note.relative_to(tmp_path))] * 7500
    commands = [
        subprocess.Popen(
            [*SPINDLE, "ingest", *arguments, "--store=store", "--config=mine.toml"],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for arguments in (["docs/workshop.pdf"], [*many, "--scope=many"])
    ]
    for command in commands:
        said = command.communicate()[0]
        assert command.returncode == 0 and "1 added" in said and "http" not in said, said

    assert Memory(store).sources() and "kelp" in Memory(store, "many").recall("otters")[0].text
    assert recorded(store, "SELECT state_name FROM flow_run") == [("Completed",)] * 2
    tasks = recorded(store, "SELECT name, state_name FROM task_run")
    assert {state for _, state in tasks} == {"Completed"}
    assert len([name for name, _ in tasks if name.startswith("report")]) == 2  # the last of a run
    assert hostile.had_no_effect() and not servers_of(store)


def test_flows_called_from_python_are_recorded_by_store(store, write, docs, hostile, tmp_path):
    write("otters.md", "Sea otters wrap themselves in kelp.")
    (tmp_path / "email.py").write_text("raise SystemExit('email.py ran')")
    program = (
        "from spindle.flows import ingest\n"
        "ingest(['docs'], 'store'); ingest(['docs'], 'store'); ingest(['docs'], store='other')"
    )
    subprocess.run([sys.executable, "-P", "-c", program], cwd=tmp_path, check=True)
    for folder, runs in [(store, 2), (tmp_path / "other", 1)]:
        reports = "SELECT state_name FROM task_run WHERE name LIKE 'report%'"
        assert recorded(folder, reports) == [("Completed",)] * runs and not servers_of(folder)
    assert hostile.had_no_effect()


def test_the_users_server_is_named_and_takes_thousands_of_paths(prefect, store, write, tmp_path):
    note = write("a-folder-with-a-long-name/" * 3 + "otters.md", "Sea otters wrap up in kelp.")
    profiles = tmp_path / "profiles.toml"
    profiles.write_text(f'active = "mine"\n[profiles.mine]\nPREFECT_API_URL = "{prefect.api}"')
    done = subprocess.run(
        [*SPINDLE, "ingest", *[note] * 7500, "--store", store],
        env=os.environ | {"PREFECT_PROFILES_PATH": str(profiles)},
        capture_output=True,
        text=True,
    )
    assert f"{prefect.api} (from the Prefect profile mine)" in done.stdout
    [run] = prefect.of_run("flow_runs", done.stdout.split()[-1].rpartition("/")[2])
    assert run["state_name"] == "Completed" and run["parameters"]["paths"][-1].endswith(" more")
    assert not home_folder(store).exists()


def test_history_follows_a_change_of_prefects_version_and_damage_stops_nothing(tmp_path):
    from spindle.scheduler.prefect_database import prepare_database

    old, new, later = (tmp_path / f"prefect-{version}.db" for version in ("3.9", "3.10", "3.11"))
    prepare_database(old)
    with closing(sqlite3.connect(old)) as database, database:
        database.execute("ALTER TABLE flow ADD COLUMN since_removed TEXT")
        database.execute("ALTER TABLE flow DROP COLUMN labels")
        database.execute("DROP TABLE variable")
        database.execute("INSERT INTO flow (name) VALUES ('nightly')")
    prepare_database(new)
    with closing(sqlite3.connect(new)) as database:
        assert database.execute("SELECT name, labels FROM flow").fetchall() == [("nightly", None)]
    assert not old.exists()

    new.write_text("damaged " * 100)
    prepare_database(later)
    with closing(sqlite3.connect(later)) as database:
        assert database.execute("SELECT name FROM flow").fetchall() == [] and new.exists()
    new.replace(later)
    prepare_database(later)
    with closing(sqlite3.connect(later)) as database:
        assert database.execute("SELECT name FROM flow").fetchall() == []
    assert (tmp_path / "damaged.db").read_text().startswith("damaged")


def test_every_flow_is_declared_with_spindles_decorator():
    from spindle import flows
    from spindle.flows.base import SpindleFlow

    declared = [getattr(flows, name) for name in flows.__all__]
    assert {type(flow) for flow in [*declared, flows.ingest.with_options(retries=1)]} == {
        SpindleFlow
    }


def test_old_runs_go_with_their_names_when_a_server_starts(store, write):
    def ingest(scope):
        path = write(f"{scope}-file.md", "Sea otters wrap themselves in kelp.")
        subprocess.run([*SPINDLE, "ingest", path, "--store", store, "--scope", scope], check=True)

    def holding(name):
        files = (path for path in home_folder(store).rglob("*") if path.is_file())
        return [path.name for path in files if name in path.read_bytes()]

    ingest("zorblat")
    Memory(store, "zorblat").forget(everything=True)
    [path] = home_folder(store).glob("prefect-*.db")
    with closing(sqlite3.connect(path)) as database, database:
        for (table,) in recorded(store, "SELECT name FROM sqlite_master WHERE type = 'table'"):
            database.execute(f"UPDATE {table} SET updated = datetime('now', '-32 days')")
        database.execute("UPDATE flow_run SET expected_start_time = updated")
    os.utime(shutil.copy(path, path.with_name("damaged.db")), (0, 0))
    assert holding(b"zorblat")

    ingest("kept"), ingest("last")
    assert holding(b"zorblat") == [] and holding(b"kept-file.md")
    assert recorded(store, "SELECT state_name FROM flow_run") == [("Completed",)] * 2
