"""A store of each format, as that format's code wrote it, opens whole.

tools/sample_store.py writes them, each with a record of what it held. format-1.zip has no record:
it is one file of three passages, of which the one about fares was then forgotten.
"""

import json
import shutil
from datetime import datetime

import pytest

from spindle import Memory, SpindleError
from spindle.store import writer
from spindle.store.commit import read_commit
from spindle.store.schemas import FORMAT
from spindle.store.scope import Scope
from tests.trust.children import Child, obey_permissions
from tools.sample_store import SAMPLES, contents, statuses

PASSAGES = [
    "Night crossing\n\nThe Kingfisher sails it.",
    "Yard\n\nRed Crane repairs the Kingfisher.",
]


def unpack(format, store):
    shutil.unpack_archive(SAMPLES / f"format-{format}.zip", store)
    store.chmod(0o700)


def read_record(format):
    return json.loads((SAMPLES / f"format-{format}.json").read_text("utf-8"))


def as_recorded(found, recorded):
    """Without the fields that a later version has added."""
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {key: as_recorded(found[key], recorded[key]) for key in recorded if key in found}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return [as_recorded(*pair) for pair in zip(found, recorded, strict=True)]
    return found


def assert_whole(store, record):
    for scope, recorded in record["scopes"].items():
        with Memory(store, scope) as memory:
            found = contents(memory)
            assert found["memories"].keys() == recorded["memories"].keys()
            assert as_recorded(found, recorded) == recorded
            for question, id in record["answers"][scope].items():
                assert id in [hit.id for hit in memory.recall(question, 2)], question


@pytest.fixture(params=range(2, FORMAT + 1), ids="format-{}".format)
def record(request, store, clock):
    """Unpacks a sample as `store`, and sets `clock` to when it was last written to."""
    unpack(request.param, store)
    record = read_record(request.param)
    clock.now = datetime.fromisoformat(record["now"])
    return record


@pytest.fixture
def old(record, store, clock):
    with Memory(store, clock=clock) as memory:
        yield memory


def test_todays_format_has_a_committed_store():
    assert (SAMPLES / f"format-{FORMAT}.zip").is_file(), (
        f"Format {FORMAT} needs a step in spindle/store/migrations.py, and a sample: "
        "run `python -m tools.sample_store` and commit its two files."
    )


def test_every_memory_link_night_and_source_is_as_recorded(record, store, old, spindle):
    assert_whole(store, record)
    assert {id: old.get(id).id for id in record["merged"]} == record["merged"]
    for command, recorded in record["printed"].items():
        printed = json.loads(spindle(*command.split(), "--json").stdout)
        assert as_recorded(printed, recorded) == recorded, command
    findings = json.loads(spindle("doctor", "--json").stdout)
    assert {finding["level"] for finding in findings if finding["check"] == "store"} == {"ok"}


def test_its_last_night_can_be_undone(record, old):
    assert statuses(old) != record["undone"]
    assert not old.undo().warnings
    assert statuses(old) == record["undone"]


def test_it_takes_notes_files_and_a_night(record, old, clock, write):
    clock.advance(days=1)
    note = old.remember("The gangway was replaced.", key="gangway")  # the key waits in the inbox
    assert {step.relation for step in old.get(note.id).links} >= {"supersedes", "part_of"}
    fee = old.remember("The mooring fee is now 50 euros.")
    assert old.ingest(write("tides.md", "Spring tides flood the slipway.")).counts["added"] == 1
    before = statuses(old)

    assert old.sleep().counts["superseded"] == 1 and old.stats().waiting == 0
    assert [i.id for i in old.items(status="active") if "mooring" in i.text] == [fee.id]
    assert "slipway" in old.recall("What do spring tides flood?")[0].text
    old.undo()
    assert statuses(old) == before


def test_what_it_forgot_stays_out_and_what_it_imported_is_not_doubled(record, old, write):
    before = statuses(old)
    assert "forgotten" in old.ingest(write("safe.md", record["forgotten"])).warnings[0]
    counts = old.import_from(write("MEMORY.md", record["imported"])).counts
    assert counts["already_there"] == counts["entries"] > 0
    assert statuses(old) == before


def _read_without_leave_to_write(line, store, format):
    obey_permissions()
    assert_whole(store, read_record(format))
    with pytest.raises(SpindleError, match="Permission denied"):
        Memory(store).remember("The pier is closed.")
    line.send("whole")


@pytest.mark.slow
@pytest.mark.parametrize("format", range(2, FORMAT + 1))
def test_it_opens_read_only(store, format):
    unpack(format, store)
    paths = [store, *store.rglob("*")]
    for path in paths:
        path.chmod(0o500 if path.is_dir() else 0o400)
    try:
        with Child(_read_without_leave_to_write, store, format) as child:
            assert child.last_words() == ["whole"]
    finally:
        for path in paths:
            path.chmod(0o700)


def test_a_scope_has_a_cache_only_in_a_format_that_knows_of_one(store, write):
    def state():
        folder = Scope.at(store, "default").folder
        return read_commit(folder).format, (folder / "cache").exists()

    unpack(2, store)
    assert Memory(store).recall("pier") and state() == (2, False)
    Memory(store).ingest(write("tides.md", "Spring tides flood the slipway."))
    assert state() == (FORMAT, True)


def test_format_1_opens_whole_and_takes_notes_and_nights(store, write):
    unpack(1, store)
    memory = Memory(store)
    assert [item.text for item in memory.items()] == PASSAGES
    assert memory.recall("Who repairs the night crossing?")[1].path
    note = memory.remember("The Kingfisher is green.", links=[("part_of", memory.items()[0].id)])
    assert memory.sleep().counts["added"] == 1 and memory.recall("green")[0].id == note.id
    assert (
        "forgotten"
        in memory.ingest(write("a.md", "# Fares\n\nCash only, paid on board.")).warnings[0]
    )


def test_an_upgrade_that_is_cut_short_starts_again(store, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    unpack(1, store)
    with monkeypatch.context() as patch:
        patch.setattr(writer, "write_commit", full_disk)
        with pytest.raises(SpindleError, match="No space"):
            Memory(store)
    assert [item.text for item in Memory(store).items()] == PASSAGES
