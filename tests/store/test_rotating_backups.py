"""The backups that a night keeps, and what `forget` does to them."""

import os
import shutil
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from spindle import Memory, NotFound, Settings, SpindleError
from spindle.errors import InvalidInput
from spindle.health.doctor import check_store
from spindle.health.repair import repair_scope
from spindle.store.backups import rotation
from spindle.store.scope import Scope

SECRET = "The harbour vault opens with the word zebraquartz."


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "disk" / "backups"


@pytest.fixture
def settings(folder):
    return Settings(backup={"folder": folder, "keep": 2})


@pytest.fixture
def memory(store, settings, clock):
    return Memory(store, settings=settings, clock=clock)


@pytest.fixture
def backups(folder):
    return lambda: sorted(folder.glob("*/*.jsonl"))


@pytest.fixture
def leaks(tmp_path):
    """The files on the backups' disk that hold a word."""
    return lambda word=b"zebraquartz": [
        path for path in tmp_path.glob("disk*/**/*") if path.is_file() and word in path.read_bytes()
    ]


@pytest.fixture
def restored(tmp_path):
    """Restores a backup into a new store, which must be whole."""
    numbers = count()

    def restore(path):
        copy = Memory(tmp_path / f"copy{next(numbers)}")
        assert not copy.import_from(path).failures
        assert {each.level for each in check_store(Scope.at(copy.store, "default"))} == {"ok"}
        return copy

    return restore


def texts(memory):
    return [item.text for item in memory.items()]


@pytest.mark.long
def test_the_latest_days_are_kept_whatever_the_clock_said(memory, clock, backups, restored):
    for number, days in enumerate([0, 9000, -8999, 1, 0]):
        clock.advance(days=days)
        memory.remember(f"Boat {number} sailed.", key=f"boat{number}")
        assert memory.sleep(stages=["backup"]).counts["backups"] == 1
    memory.sleep(dry_run=True)
    assert [len(texts(restored(path))) for path in backups()] == [3, 5]
    assert not backups()[0].stat().st_mode & 0o077


@pytest.mark.long
def test_forget_rewrites_each_backup_and_leaves_the_rest(
    memory, store, clock, write, backups, leaks, restored
):
    old = memory.remember("The vault has no word yet.", key="vault")
    secret = memory.remember(SECRET, key="vault", detail="zebraquartz again")
    memory.observe("We saw 3 okapis at Lake Zorblat.", conversation="c1")
    memory.observe("We decided to repaint the boat.", conversation="c1")
    memory.ingest(path := write("old.md", "The first draft named a narwhal."))
    assert memory.sleep().counts["summarized"]
    clock.advance(days=1)
    memory.ingest(write("old.md", "The second draft names nobody."))
    later = memory.remember("Tea is served at nine.")
    memory.sleep()
    (backups()[0].parent / ".spindle-killed.tmp").write_text(SECRET)

    unconfigured = Memory(store)
    unconfigured.forget(secret)
    assert not leaks() and leaks(b"okapi") and leaks(b"narwhal")
    unconfigured.forget(source="c1")
    unconfigured.forget(source=path)
    assert leaks(b"okapi") == leaks(b"Zorblat") == leaks(b"narwhal") == leaks(b"old.md") == []
    first, second = map(restored, backups())
    assert (texts(first), texts(second)) == ([old.text], [old.text, later.text])
    assert first.get(old.id).status == "active"
    first.ingest(path)
    assert texts(first) == [old.text]  # it has the tombstones too


@pytest.mark.long
def test_a_removed_link_leaves_the_backups_unless_it_is_made_again(
    memory, clock, backups, restored
):
    first, second = (memory.remember(text).id for text in ("Lan signs.", "The ferry is late."))
    for relation in ("blocks", "follows"):
        memory.link(first, relation, second)
    memory.sleep()
    for relation in ("blocks", "follows"):
        memory.unlink(first, relation, second)
    memory.link(first, "follows", second)
    clock.advance(days=1)
    memory.sleep()
    assert [step.relation for step in restored(backups()[0]).get(second).links] == ["follows"]


@pytest.mark.long
def test_forgetting_a_scope_deletes_its_backups_alone(memory, store, settings, folder, backups):
    for each in (memory, Memory(store, "other", settings)):
        each.remember(SECRET)
        each.sleep()
    memory.forget(everything=True)
    assert [path.name.partition("-")[0] for path in folder.iterdir()] == ["other"]
    assert len(backups()) == 1


@pytest.mark.parametrize("everything", [False, True])
@pytest.mark.long
def test_an_unplugged_disk_is_an_error_until_a_night_finishes_the_erasure(
    memory, folder, leaks, traces, everything
):
    secret = memory.remember(SECRET)
    memory.sleep()
    away = folder.parent.rename(folder.parent.with_name("disk away"))
    folder.mkdir(parents=True)  # the mount point
    with pytest.raises(SpindleError, match="erased from the store, but not yet from the backups"):
        memory.forget(everything=True) if everything else memory.forget(secret)
    assert traces("zebraquartz") == [] and leaks()
    with pytest.raises(SpindleError, match=r"no backup was made\. Cannot reach"):
        memory.sleep()
    assert not list(folder.iterdir())

    shutil.rmtree(folder.parent)
    away.rename(folder.parent)
    memory.sleep()
    assert not leaks()


def test_repeating_a_forget_that_was_cut_short_finishes_it(memory, leaks, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    secret = memory.remember(SECRET)
    memory.sleep()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(rotation, "write_saved_scope", interrupted)
        memory.forget(secret)
    assert leaks()
    with pytest.raises(NotFound):
        memory.forget(secret)
    assert not leaks()


def test_a_damaged_backup_is_deleted_and_other_files_are_not(memory, backups, leaks):
    secret = memory.remember(SECRET)
    memory.sleep()
    [path] = backups()
    path.write_bytes(path.read_bytes()[:-50])
    (mine := path.with_name("notes.txt")).write_text("Mine.")
    assert "was damaged" in memory.forget(secret).warnings[0]
    assert not leaks() and mine.exists()


@pytest.mark.long
def test_only_a_scope_that_replaces_a_lost_one_takes_over_its_backups(
    memory, store, settings, backups, leaks, restored
):
    secret = memory.remember(SECRET)
    memory.sleep()
    [path] = backups()
    restored(path).forget(everything=True)  # a trial
    shutil.rmtree(store)
    fresh = Memory(store, settings=settings)
    fresh.remember("A new start.")
    fresh.sleep()
    assert leaks() == [path]

    fresh.import_from(path)
    fresh.forget(secret.id)
    assert not leaks() and len(backups()) == 2


@pytest.mark.long
def test_a_copy_of_the_store_leaves_the_backups_of_the_original_alone(
    memory, store, settings, clock, tmp_path, backups, leaks
):
    secret = memory.remember(SECRET)
    memory.remember("The pier is closed.")
    shutil.copytree(store, tmp_path / "early")  # it has no list of backups yet
    memory.sleep(stages=["backup"])
    shutil.copytree(store, tmp_path / "late")
    [path] = backups()
    content = path.read_bytes()
    for name in ("early", "late"):
        copy = Memory(tmp_path / name, settings=settings, clock=clock)
        copy.sleep(stages=["backup"])
        copy.sleep(stages=["backup"])
        assert len(leaks()) == len(backups()) == 2
        copy.forget(secret.id)
        assert leaks() == [path]
        copy.forget(everything=True)
        assert backups() == [path] and path.read_bytes() == content


@pytest.mark.parametrize("is_used_beside_the_original", [False, True])
@pytest.mark.long
def test_a_moved_store_keeps_its_backups(
    memory, store, settings, clock, tmp_path, leaks, is_used_beside_the_original
):
    secret = memory.remember(SECRET)
    memory.sleep(stages=["backup"])
    moved = Memory(shutil.copytree(store, tmp_path / "moved"), settings=settings, clock=clock)
    if is_used_beside_the_original:
        moved.sleep(stages=["backup"])
    shutil.rmtree(store)
    moved.forget(secret.id)
    assert not leaks()


@pytest.mark.parametrize("way", ["copied", "copied to the same path", "restored"])
@pytest.mark.long
def test_a_copy_that_cannot_see_its_original_deletes_none_of_its_backups(
    memory, store, settings, clock, tmp_path, backups, leaks, way
):
    secret, pier = memory.remember(SECRET), memory.remember("The pier is closed.")
    memory.sleep(stages=["backup"])
    [path] = backups()
    hidden = store.rename(tmp_path / "another machine")
    place = store if way == "copied to the same path" else tmp_path / "copy"
    if way == "restored":
        Memory(place).import_from(path)
    else:
        shutil.copytree(hidden, place)
    copy = Memory(place, settings=settings, clock=clock)
    copy.forget(pier.id)
    for _ in range(2):
        clock.advance(days=1)
        copy.sleep(stages=["backup"])
    assert path in leaks() and len(backups()) == 3
    [warning] = copy.forget(everything=True).warnings
    assert str(path.parent) in warning and leaks() == [path]

    shutil.rmtree(place)
    Memory(hidden.rename(store)).forget(secret.id)
    assert not leaks()


def test_a_renamed_store_goes_on_rotating_its_backups(memory, store, settings, clock, backups):
    memory.remember(SECRET)
    memory.sleep(stages=["backup"])
    renamed = Memory(store.rename(store.with_name("renamed")), settings=settings, clock=clock)
    renamed.sleep(stages=["backup"])
    assert [path.name[:4] for path in backups()] == ["0002"]


def test_forget_finds_the_backups_though_their_list_is_damaged(memory, store, leaks):
    secret = memory.remember(SECRET)
    memory.sleep(stages=["backup"])
    (Scope.at(store, "default").folder / "backups.json").write_text("")
    Memory(store).forget(secret.id)  # its settings name no folder
    assert not leaks()


@pytest.fixture
def lost(memory, store, clock):
    """A note that is in a backup, and that a repair has since lost."""
    memory.remember("The pier is closed.")
    secret = memory.remember(SECRET)
    memory.sleep()
    for path in Scope.at(store, "default").folder.rglob("*"):
        if path.is_file() and b"zebraquartz" in (content := path.read_bytes()):
            path.write_bytes(content.replace(b"zebraquartz", b"zebraquarts"))
    assert [each.id for each in repair_scope(Settings(store=store), clock()).lost] == [secret.id]
    return secret


@pytest.mark.long
def test_forget_reaches_a_lost_memory_that_only_a_backup_has(memory, lost, leaks):
    memory.forget(*memory.items())  # this deletes the repair's list of losses
    memory.forget(lost.id)
    assert not leaks()
    with pytest.raises(NotFound):
        memory.forget(lost.id)


@pytest.mark.long
def test_the_backup_from_before_a_repair_stays_until_it_is_imported(memory, lost, clock, backups):
    [before] = backups()
    for _ in range(3):
        memory.sleep(stages=["backup"])
        clock.advance(days=1)
    memory.import_from(before)
    assert SECRET in texts(memory)
    memory.sleep(stages=["backup"])
    assert len(backups()) == 2 and not before.exists()


def test_a_folder_that_would_not_do_is_refused(store):
    with pytest.raises(InvalidInput, match="full path"):
        Settings(backup={"folder": "backups"})
    memory = Memory(store, settings=Settings(backup={"folder": store / "backups"}))
    memory.remember("The pier is closed.")
    with pytest.raises(SpindleError, match="inside the store"):
        memory.sleep()
    with pytest.raises(InvalidInput, match="No folder is set"):
        Memory(store).sleep(stages=["backup"])


def test_no_scope_ingests_the_backups_that_lie_in_its_folder(memory, store, folder):
    memory.remember(SECRET)
    memory.sleep(stages=["backup"])
    (folder / "boats.md").write_text("The ferry is blue.")
    other = Memory(store, "other")
    assert not other.ingest(folder.parent).failures
    assert texts(other) == ["The ferry is blue."]


@pytest.fixture
def remount(monkeypatch):
    """Gives every file another inode and device number, as some disks do at each mount."""
    stat, mounts = Path.stat, count(1)

    def mount():
        shift = next(mounts) << 40

        def shifted(path, **options):
            real = stat(path, **options)
            fields = {name: getattr(real, name) for name in dir(real) if name.startswith("st_")}
            moved = {"st_ino": real.st_ino + shift, "st_dev": real.st_dev + shift}
            return SimpleNamespace(**fields | moved)

        monkeypatch.setattr(Path, "stat", shifted)

    return mount


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of a file's last change")
def test_backups_rotate_on_a_disk_whose_inodes_change(memory, clock, backups, remount):
    memory.remember(SECRET)
    for _ in range(4):
        memory.sleep(stages=["backup"])
        clock.advance(days=1)
        remount()
    assert [path.name[:4] for path in backups()] == ["0003", "0004"]
    assert not memory.forget(everything=True).warnings and backups() == []


@pytest.mark.long
def test_the_name_of_a_link_goes_with_either_of_its_memories(memory, traces, leaks):
    harbour = memory.remember("The harbour master is called Oddvar.")
    first = memory.remember("The ferry leaves at nine.")
    tea = memory.remember("Tea is served in the lounge.")
    copy = memory.remember("The ferry leaves at nine.")
    memory.link(copy.id, "bribed_zebraquartz", harbour.id)
    memory.link(first.id, "owes_zebraquartz", harbour.id)
    memory.link(copy.id, "offers", tea.id)
    assert memory.sleep().counts["merged"] == 1
    memory.recall("Who is the harbour master?")
    memory.sleep(stages=["backup"])
    assert all(
        any(place in trace for trace in traces("zebraquartz")) for place in ("journal", "usage")
    )

    memory.forget(harbour)
    assert traces("zebraquartz") == leaks() == []
    assert memory.undo().counts["merged"] == 1
    assert [step.id for step in memory.get(tea.id).links if step.relation == "offers"] == [copy.id]
