"""Write a small store in this code's format, and a record of what this code finds in it.

    python -m tools.sample_store

Run it once for each format, before that format is released. Every later version has to open the
store and find the same, so neither file is ever written again.
"""

import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.clock import SetClock
from spindle import Memory
from spindle.project import ROOT
from spindle.store.schemas import FORMAT

SAMPLES = ROOT / "tests" / "store"
_WORKSHOP = Path("/tmp/example")  # a store keeps its files' paths, so they must say nothing of you

_OLD_MEMORY = """# Memory

## Preferences

- 2024-11-02: The purser prefers paper tickets.

## Facts

- 2024-12-09: The fuel barge comes on Tuesdays.
"""
_SECRET = "The safe in the ticket office opens with 7731, turned to the left."
_TALK = (
    "The pier lamps flickered all evening.",
    "The electrician says that the cable under the pier is corroded.",
    "ok thanks",
    "We decided to replace the whole cable under the pier.",
    "TODO: order forty metres of marine cable",
    "The supplier in Hải Phòng can deliver within a week.",
    "The lamps stay off on the north side until then.",
    "Two passengers complained about the dark steps.",
    "A row of lanterns now marks the steps.",
)
# By meaning alone, by words without diacritics, through the graph, and in each kind of memory.
_QUESTIONS = {
    "default": (
        "tre em co phai mua ve khong",
        "Who does the repairs for the night crossing?",
        "Why does the ticket printer jam?",
        "Which radio channel does the harbour use?",
        "When does the fuel barge come?",
        "Which feline sleeps aboard?",
    ),
    "bến phà": ("di ung voi gi",),
}


def contents(memory: Memory) -> Any:
    """All that the public calls tell of a scope, as JSON has it."""
    listed = [*memory.items(), *memory.items(kind="concept")]
    memories = {item.id: asdict(memory.get(item.id)) for item in listed}
    for fields in memories.values():
        links = fields["links"]
        fields["links"] = sorted([s["relation"], s["backward"], s["id"]] for s in links)
    stats = asdict(memory.stats())
    del stats["bytes"]
    stats["gauges"] = [[gauge["share"], gauge["of"]] for gauge in stats["gauges"]]
    return json.loads(
        json.dumps({"stats": stats, "memories": memories}, default=datetime.isoformat)
    )


def statuses(memory: Memory) -> dict[str, str]:
    return {item.id: item.status for item in memory.items()}


def _fill_with_documents(memory: Memory) -> None:
    folder = shutil.copytree(
        ROOT / "examples" / "ferry", _WORKSHOP / "ferry", ignore=shutil.ignore_patterns("*scan*")
    )
    (folder / "office.md").write_text(f"# Office\n\nIt opens at six.\n\n# Safe\n\n{_SECRET}\n")
    (folder / "winter.md").write_text("# Winter hours\n\nThe last boat leaves at dusk.\n")
    (_WORKSHOP / "MEMORY.md").write_text(_OLD_MEMORY)
    memory.ingest(folder)
    (folder / "winter.md").unlink()
    memory.ingest(folder)  # which archives it
    memory.import_from(_WORKSHOP / "MEMORY.md")
    memory.forget(next(item for item in memory.items() if _SECRET in item.text))


def _fill_with_notes(memory: Memory, clock: SetClock) -> dict[str, str]:
    """Returns the id that a night merged away, with its survivor's."""
    memory.remember("The harbour radio is on channel 12.", key="radio.channel")
    memory.remember("The crew takes its coffee black.", kind="preference", pinned=True)
    memory.remember("A ginger cat naps in the wheelhouse.")
    memory.remember(
        "The bilge pump stalled; we cleaned its filter.", "solution", detail="E41 stall"
    )
    refit = memory.remember("The Heron is being refitted.", kind="project")
    paint = memory.remember("Paint the Heron's hull.", kind="task", links=[("part_of", refit.id)])
    rails = memory.remember("Weld the Heron's rails.", kind="task")
    memory.link(rails.id, "blocks", paint.id)
    memory.update(rails.id, status="done")
    memory.update(memory.remember("The kiosk sold ice.").id, status="archived")
    twins = [memory.remember("The purser signs the logbook.").id]
    memory.remember("The mooring fee is 40 euros.")
    for number, text in enumerate(_TALK):
        clock.advance(minutes=1)
        memory.observe(text, "assistant" if number == 1 else "user", conversation="lamps")
    memory.sleep()

    clock.advance(days=3)
    memory.remember("The harbour radio is on channel 14.", key="radio.channel")
    memory.remember("The mooring fee is now 45 euros.")
    twins.append(memory.remember("The logbook is signed by the purser.").id)
    memory.confirm(memory.recall("Who does the repairs for the night crossing?")[1])
    memory.sleep()

    clock.advance(hours=8)
    memory.recall("Who signs the logbook?")
    memory.remember("The gangway was greased.", key="gangway", links=[("part_of", refit.id)])
    memory.observe("Is the new cable here yet?", conversation="lamps")  # both stay in the inbox
    return {id: memory.get(id).id for id in twins if memory.get(id).id != id}


def _printed(store: Path, *arguments: str) -> Any:
    command = [sys.executable, "-m", "spindle", *arguments, "--json", "--store", str(store)]
    return json.loads(subprocess.check_output(command))


def _record(store: Path, clock: SetClock) -> dict[str, Any]:
    """Undoes a night, so give it a copy."""
    record: dict[str, Any] = {"scopes": {}, "answers": {}}
    for scope, questions in _QUESTIONS.items():
        with Memory(store, scope, clock=clock) as memory:
            record["scopes"][scope] = contents(memory)
            record["answers"][scope] = {
                question: memory.recall(question, reinforce=False)[0].id for question in questions
            }
    runs = _printed(store, "list", "runs")
    record["printed"] = {"list runs": runs, "list sources": _printed(store, "list", "sources")}
    record["printed"] |= {f"show {run['run']}": _printed(store, "show", run["run"]) for run in runs}
    with Memory(store, clock=clock) as memory:
        memory.undo()
        return record | {"undone": statuses(memory)}


def _as_lines(value: Any, depth: int = 0) -> str:
    """JSON with a line for each memory."""
    if not isinstance(value, dict) or not value or "text" in value:
        return json.dumps(value, ensure_ascii=False)
    fields = (f"{_as_lines(key)}: {_as_lines(held, depth + 1)}" for key, held in value.items())
    indent = "\n" + " " * depth
    return "{" + ",".join(f"{indent} {field}" for field in fields) + indent + "}"


def main() -> None:
    archive, store, clock = SAMPLES / f"format-{FORMAT}.zip", _WORKSHOP / "store", SetClock()
    if archive.exists():
        sys.exit(f"{archive} stands for the stores that users have. Raise FORMAT for a new one.")
    _WORKSHOP.mkdir()
    try:
        with Memory(store, "default", clock=clock) as memory:
            _fill_with_documents(memory)
            merged = _fill_with_notes(memory, clock)
        with Memory(store, "bến phà", clock=clock) as memory:
            memory.remember("Tôi bị dị ứng với đậu phộng.", key="dị ứng")
        record: dict[str, Any] = {"now": clock().isoformat(), "merged": merged}
        record |= {"forgotten": _SECRET, "imported": _OLD_MEMORY}
        record |= _record(shutil.copytree(store, _WORKSHOP / "copy"), clock)
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
            for path in sorted(store.rglob("*")):
                if path.is_file() and path.suffix != ".lock":
                    packed.write(path, path.relative_to(store))
        archive.with_suffix(".json").write_text(_as_lines(record) + "\n", "utf-8")
    finally:
        shutil.rmtree(_WORKSHOP)


if __name__ == "__main__":
    main()
