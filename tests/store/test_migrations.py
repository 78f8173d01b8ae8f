"""format-1.zip is a store as that format's code wrote it: one file of three passages, of which the
one about fares was then forgotten."""

import shutil
from pathlib import Path

import pytest

from spindle import Memory, SpindleError
from spindle.store import writer

PASSAGES = [
    "Night crossing\n\nThe Kingfisher sails it.",
    "Yard\n\nRed Crane repairs the Kingfisher.",
]


@pytest.fixture(autouse=True)
def old_store(store):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), store)


def test_format_1_opens_whole_and_takes_notes_and_nights(memory, write):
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

    with monkeypatch.context() as patch:
        patch.setattr(writer, "write_commit", full_disk)
        with pytest.raises(SpindleError, match="No space"):
            Memory(store)
    assert [item.text for item in Memory(store).items()] == PASSAGES
