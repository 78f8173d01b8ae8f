"""What a large scope does differently, with the thresholds brought down to a few hundred rows."""

import random
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from spindle import Memory
from spindle.recall import shortlist
from spindle.store import packs, vector_index
from spindle.store.scope import Scope
from tests.conftest import EXAMPLES

THINGS = [
    "anchor",
    "barge",
    "cable",
    "dinghy",
    "engine",
    "flag",
    "galley",
    "hatch",
    "jetty",
    "keel",
    "ladder",
    "mast",
]
DEEDS = ["painted", "repaired", "sold", "inspected", "moved", "cleaned", "ordered", "measured"]
QUESTIONS = [
    "When does the night crossing leave?",
    "Who repaired the mast at Port Kelm 7?",
    "Which engine was inspected?",
    "What does the Kingfisher carry?",
]


def chores(count, seed=0):
    draw = random.Random(seed).choice
    return [
        {"text": f"The {draw(THINGS)} was {draw(DEEDS)} by the {draw(THINGS)} at Port Kelm {n}."}
        for n in range(seed * 1000, seed * 1000 + count)
    ]


@pytest.fixture
def large(monkeypatch, memory, write):
    monkeypatch.setattr(shortlist, "LARGE", 100)
    monkeypatch.setattr(shortlist, "_LENGTH", 40)
    monkeypatch.setattr(shortlist, "_POSTINGS", 300)
    monkeypatch.setattr(packs, "_LOOSE_ROWS", 50)
    monkeypatch.setattr(packs, "_MOST_ROWS", 256)
    memory.ingest(EXAMPLES, write("chores.jsonl", chores(600)))
    return memory


@pytest.fixture
def indexed(large, monkeypatch, write):
    monkeypatch.setattr(vector_index, "FROM_ROWS", 650)
    monkeypatch.setattr(shortlist, "_SCANNED", 40)
    monkeypatch.setattr(shortlist, "_BY_WORDS", 20)
    large.recall("an open index is carried over the threshold")
    assert large._engine.index.finder is None
    large.ingest(write("more.jsonl", chores(100, 1)))
    return large


def best(memory, question, count=3, **options):
    return [hit.id for hit in memory.recall(question, count, min_score=0, **options)]


def in_full(memory, question, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shortlist, "LARGE", 10**9)
        return best(Memory(memory.store), question, **options)


def cached(memory, pattern):
    return sorted(memory.store.glob(f"scopes/*/cache/{pattern}"))


def lance_indices(memory):
    return Scope.at(memory.store, memory.scope).read(lambda s: s.table("nodes").list_indices())


def test_a_shortlist_has_the_best_that_scoring_everything_finds(large):
    for question in QUESTIONS:
        assert in_full(large, question, count=1)[0] in best(large, question)
    assert len(large.recall("painted", 300, min_score=0)) == 300


@pytest.mark.parametrize("scope", ["large", "indexed"])
def test_a_large_scope_keeps_filters_updates_and_cues(scope, request):
    memory = request.getfixturevalue(scope)
    then = datetime.now(UTC) - timedelta(days=1)
    old = memory.remember("The spare key hangs behind the galley door.", at=then)
    new = memory.remember("Ask the harbour office.", replaces=old.id)
    task = memory.remember("Renew the insurance.", kind="task")
    for _ in range(2):  # in the inbox, and then filed
        assert best(memory, "Where does the spare key hang?", 2) == [new.id, old.id]
        assert best(memory, "Which mast was painted?", kind="task") == [task.id]
        assert old.id in best(memory, "What happened yesterday?")
        hits = memory.recall("night crossing", source="chores.jsonl", min_score=0)
        assert hits and all("Port Kelm" in hit.text for hit in hits)
        memory.sleep()


def test_a_vector_index_takes_over_and_finds_what_it_does_not_have_yet(indexed, write, monkeypatch):
    asked, nearest = [], vector_index.Finder.nearest
    monkeypatch.setattr(vector_index.Finder, "nearest", lambda *a: asked.append(1) or nearest(*a))
    for question in QUESTIONS:
        assert in_full(indexed, question, count=1)[0] in best(indexed, question)
    assert len(asked) == len(QUESTIONS)
    other = Memory(indexed.store)
    other.ingest(write("garden.md", "The keeper grows tomatoes."))
    other.remember("Our dog is afraid of thunder.")
    # No word is shared, so only the vectors can find them.
    assert "tomatoes" in indexed.recall("vegetable gardening", min_score=0)[0].text
    assert "thunder" in indexed.recall("puppy scared by storms", min_score=0)[0].text
    assert lance_indices(indexed)[0].num_unindexed_rows == 1
    other.sleep()
    assert lance_indices(indexed)[0].num_unindexed_rows == 0
    assert "tomatoes" in indexed.recall("vegetable gardening", min_score=0)[0].text


def test_the_vector_index_follows_the_scope_up_and_down(indexed, write):
    (first,) = lance_indices(indexed)
    indexed.ingest(write("double.jsonl", chores(800, 2)))
    (second,) = lance_indices(indexed)
    assert second.name != first.name and second.num_unindexed_rows == 0
    indexed.forget(source="double.jsonl")
    (left,) = lance_indices(indexed)
    assert left.num_indexed_rows == indexed.stats().memories
    assert len(list(indexed.store.glob("scopes/*/tables/nodes.lance/_indices/*/*.idx"))) <= 2
    indexed.forget(source="chores.jsonl")
    assert not lance_indices(indexed)
    assert "22:15" in indexed.recall("night crossing")[0].text


def test_recall_outlives_the_version_that_the_vector_index_was_opened_at(indexed):
    expected = best(indexed, QUESTIONS[0])
    for path in indexed.store.glob("scopes/*/tables/nodes.lance/data/*"):
        path.unlink()
    assert best(indexed, QUESTIONS[0]) == expected


@pytest.mark.parametrize("harm", ["delete", "cut", "flip", "stray"])
def test_the_cache_holds_nothing_of_its_own_and_a_night_mends_it(large, harm):
    before = large.items(), [best(large, question) for question in QUESTIONS]
    files = cached(large, "*.pack")
    whole = [path.read_bytes() for path in files]
    assert len(files) == 3
    for path in cached(large, "*"):
        content = path.read_bytes()
        if harm == "delete":
            path.unlink()
        elif harm == "stray":
            path.with_stem(f"{path.stem} (copy)").write_bytes(b"x")
        else:
            path.write_bytes(content[:-9] if harm == "cut" else content[:40] + b"\0" + content[41:])
    fresh = Memory(large.store)
    assert (fresh.items(), [best(fresh, question) for question in QUESTIONS]) == before
    fresh.sleep()
    assert [path.read_bytes() for path in files[:2]] == whole[:2]


def test_a_cache_from_another_history_is_passed_over(large, write, tmp_path):
    copy = Memory(shutil.copytree(large.store, tmp_path / "copy"))
    large.ingest(write("ours.jsonl", chores(80, 3)))
    copy.ingest(write("theirs.jsonl", chores(80, 4)))
    expected = copy.items()
    (folder,) = copy.store.glob("scopes/*/cache")
    shutil.rmtree(folder)
    shutil.copytree(cached(large, "*")[0].parent, folder)
    assert Memory(copy.store).items() == expected


def test_forget_reaches_the_cache(large, write, traces):
    large.ingest(write("late.jsonl", [{"text": "Zanzibar quokka"}, *chores(60, 5)]))
    for pattern in ("*.pack", "*.recent"):
        assert any(b"quokka" in path.read_bytes() for path in cached(large, pattern))
    watcher = Memory(large.store)
    large.forget(watcher.recall("Zanzibar quokka")[0].id)
    assert not traces("quokka") and cached(large, "*.pack")
    assert "Zanzibar quokka" not in [item.text for item in watcher.items()]
