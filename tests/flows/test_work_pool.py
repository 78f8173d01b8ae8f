import os

import pytest

from spindle import Memory, project


@pytest.mark.skipif(os.name == "nt", reason="prefect.yaml takes its folder from $PWD")
def test_the_deployments_run_on_a_worker(prefect, store, write, docs):
    def command(*arguments):
        here = {"cwd": project.ROOT, "env": {"PWD": str(project.ROOT), "TZ": "Asia/Ho_Chi_Minh"}}
        done = prefect.run("-m", "prefect", "--no-prompt", *arguments, **here)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(flow, **parameters):
        [deployment] = prefect.find("deployments", deployments={"name": {"any_": [flow]}})
        prefect.post(f"deployments/{deployment['id']}/create_flow_run", parameters=parameters)
        return deployment

    write("a.md", "Sea otters wrap themselves in kelp.")
    Memory(store, scope="folders").ingest(docs)
    added = write("b.md", "Puffins nest in burrows.")
    command("work-pool", "create", "spindle", "--type", "process")
    command("deploy", "--all")
    start("ingest", paths=[str(added)], store=str(store))
    nightly = start("nightly", store=str(store), scope="folders")
    command("worker", "start", "--pool", "spindle", "--run-once")

    assert [item.text for item in Memory(store).items()] == ["Puffins nest in burrows."]
    assert len(Memory(store, scope="folders").items()) == 2
    runs = prefect.find("flow_runs", deployments={"id": {"any_": [nightly["id"]]}})
    assert [run["state_type"] for run in runs if not run["auto_scheduled"]] == ["COMPLETED"]
    assert nightly["global_concurrency_limit"]["limit"] == 1
    schedule = nightly["schedules"][0]["schedule"]
    assert (schedule["cron"], schedule["timezone"]) == ("0 3 * * *", "Asia/Ho_Chi_Minh")
