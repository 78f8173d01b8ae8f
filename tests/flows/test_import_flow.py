import json

from spindle import Memory


def test_the_run_shows_its_files_and_a_report_but_no_text(prefect, store, write, docs):
    write("MEMORY.md", "## Seaweed\n- Sea otters wrap themselves in kelp.\n")
    write("flat.jsonl", '{"text": "Tide is high.", "at": "marzipan"}\n{"text": nougat\n')
    odd = write("odd.json", [{"The walrus is ill": 1}])

    done = prefect.run("-m", "spindle", "import", docs, odd, "--store", store, "--json")

    report = json.loads(done.stdout)
    assert done.returncode == 1 and report["counts"]["added"] == 2
    assert "kelp" in Memory(store).recall("seaweed")[0].text

    def settled(tasks):
        return len(tasks) == 16 and all(t["state_type"] in ("COMPLETED", "FAILED") for t in tasks)

    tasks = prefect.of_run("task_runs", report["run"], settled)
    states = {task["name"]: task["state_type"] for task in tasks}
    assert (states["commit MEMORY.md"], states["read odd.json"]) == ("COMPLETED", "FAILED")
    [artifact] = [a for a in prefect.of_run("artifacts", report["run"]) if a["key"]]
    assert "| entries added | 2 |" in artifact["data"] and "line 2" in artifact["data"]
    everything = prefect.everything_about(report["run"])
    secrets = ("Seaweed", "kelp", "marzipan", "nougat", "walrus")
    assert not [word for word in secrets if word in everything]
