"""The benchmark of months runs, and scores cases whose outcome is beyond doubt."""

import json

import pytest
import typer

from benchmarks.months.__main__ import main
from benchmarks.months.simulation import simulation

OLD, NEW = "The ferry's top speed is 12 knots.", "The ferry's top speed is now 14 knots."
PAINT, ROPE = "TODO: paint the gangway", "TODO: order mooring rope"

FILES = {
    "turns/updates": [
        {
            "earlier": OLD,
            "later": NEW,
            "question": "What is the ferry's top speed?",
            "day_earlier": 0,
            "day_later": 1,
        }
    ],
    # Only the first pair is labelled wrongly. The second shows that pairs do not touch each other.
    "turns/both-true": [
        {"earlier": OLD, "later": NEW},
        {"earlier": OLD, "later": "The harbour office is on Quay Street."},
    ],
    # The second task is labelled wrongly.
    "turns/tasks": [
        {"opens": PAINT, "later": "/done paint the gangway", "closed": True},
        {"opens": ROPE, "later": "/done order mooring rope", "closed": False},
    ],
    "turns/orders": [{"user": "thanks", "assistant": "You're welcome."}],
    "turns/profile": [
        {"said": "I prefer window seats.", "direct": "Which seats do I prefer?", "implicit": "Hi"}
    ],
    "months/skipper": [
        {"at": "2025-06-01T08:00:00Z", "conversation": "a", "text": PAINT, "label": "opens"},
        {"at": "2025-06-01T09:00:00Z", "conversation": "b", "text": ROPE, "label": "opens"},
        {
            "at": "2025-06-02T08:00:00Z",
            "conversation": "c",
            "text": "Lovely weather.",
            "label": "closes",
            "closes": ["b"],
        },
    ],
}


@pytest.fixture
def folder(tmp_path):
    for name, rows in FILES.items():
        path = tmp_path / f"{name}.jsonl"
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return tmp_path


@pytest.mark.long
def test_each_part_is_scored_beside_its_target(folder, capsys):
    main(folder, days="2", misses=True)

    printed = capsys.readouterr().out
    cells = [line.strip("| ").split(" | ") for line in printed.splitlines() if line.startswith("|")]
    table = {name: rest for name, *rest in cells}
    assert table["updates, day 2: the new value is first"] == [
        "1 of 1 (100%)",
        "at least 90%",
        "yes",
    ]
    assert table["both true: a side is lost"] == ["1 of 2 (50%)", "at most 1%", "NO"]
    assert table["tasks: right"][0] == "1 of 2 (50%)"
    assert table["tasks: closed wrongly"] == ["1 of 1 (100%)", "none", "NO"]
    assert table["orders: tasks left open, at once"] == ["0 of 1 (0%)", "none", "yes"]
    assert table["months, in all: tasks listed that are open"][0] == "1 of 2 (50%)"
    assert table["months, in all: open tasks that are listed"][0] == "1 of 1 (100%)"
    assert table["profile, day 2: in the context of the direct question"][0] == "1 of 1 (100%)"
    assert f"{OLD} → {NEW}; superseded" in printed


def test_measuring_leaves_the_store_as_it_was():
    with simulation() as life:
        life.say(OLD)

        def contents():
            return {p: p.read_bytes() for p in life.memory.store.rglob("*") if p.is_file()}

        before = contents()
        with life.copy() as memory:
            assert memory.recall("What is the ferry's top speed?")[0].text == OLD
        assert contents() == before


def test_an_unknown_part_is_refused_with_the_known_ones(folder):
    with pytest.raises(typer.BadParameter, match="It has updates, both-true"):
        main(folder, only="update")
