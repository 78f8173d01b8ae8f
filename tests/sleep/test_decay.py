import pytest

from spindle import Memory, NotFound, Settings


def test_each_kind_loses_what_the_settings_say(timed, live):
    kinds = {
        "fact": 99.4,
        "preference": 78,
        "project": 70,
        "task": 80,
        "episode": 10,
        "solution": 42,
    }
    notes = {kind: timed.remember(f"A {kind} about Rope{n}.", kind) for n, kind in enumerate(kinds)}
    live(20)
    assert {kind: timed.get(note.id).energy for kind, note in notes.items()} == kinds


def test_a_rate_can_be_set_alone(store, clock):
    memory = Memory(store, settings=Settings(energy={"episode": {"loss": 4}}), clock=clock)
    note = memory.remember("The pump stalled.", "episode")
    clock.advance(days=5)
    memory.sleep()
    assert memory.get(note.id).energy == 10


def test_what_is_recalled_or_pinned_outlives_what_is_not(timed, live):
    said = ("A heron landed.", "The pump stalled.", "Fog closed the strait.", "Lan baked bread.")
    recalled, pinned, peeked, left = (timed.remember(text, "episode") for text in said)
    timed.update(pinned.id, pinned=True)
    live(20)
    timed.recall("heron", 1), timed.recall("fog", 1, reinforce=False)
    live(20)
    assert [item.id for item in timed.items(status="archived")] == [peeked.id, left.id]
    assert timed.get(recalled.id).energy == 10
    assert not timed.recall("bread") and timed.recall("bread", deep=True)[0].id == left.id
    assert timed.update(left.id).energy == 30 and timed.recall("bread")


def test_an_unused_association_fades_and_a_users_link_does_not(timed, live):
    said = ("The Heron sails at dawn.", "Diesel invoices go to accounts.", "Cats sleep a lot.")
    here, tied, linked = map(timed.remember, said)
    timed.confirm(tied.id, origin=here.id)
    timed.link(here.id, "related_to", linked.id)

    def activations():
        hits = timed.recall("When does the Heron sail?", min_score=0, reinforce=False)
        return {hit.id: hit.activation for hit in hits}

    fresh = activations()
    live(80)
    assert activations()[tied.id] == pytest.approx(fresh[tied.id] / 2, rel=0.05)
    assert live(85).counts["unlinked"] == 1
    assert activations()[tied.id] < 0.05 and activations()[linked.id] == pytest.approx(
        fresh[linked.id], rel=0.01
    )


def test_an_association_that_recall_walks_is_renewed(timed, live):
    here, tied = map(
        timed.remember, ("The Heron sails at dawn.", "Diesel invoices go to accounts.")
    )
    timed.confirm(tied.id, origin=here.id)
    for _ in range(6):
        assert tied.id in [hit.id for hit in timed.recall("When does the Heron sail?")]
        live(30)
    assert tied.id in {step.id for step in timed.get(here.id).links}


def test_an_orphan_is_archived_sooner(timed, live):
    orphan = timed.remember("clear the cache when it hangs", "solution")
    timed.remember("Bleed the fuel line on the Heron.", "solution")
    timed.remember("no meetings before ten", "preference")
    live(95)
    assert [item.id for item in timed.items(status="archived")] == [orphan.id]


def test_a_year_in_the_archive_deletes_only_what_was_merely_observed(
    timed, live, store, clock, traces
):
    seen = timed.observe("Saw a cassowary this morning.").items[0]
    meant = timed.remember("Saw a heron.", "episode")
    live(35)
    night = live(370)
    assert [item.id for item in timed.items()] == [meant.id]
    with pytest.raises(NotFound):
        timed.get(seen.id)
    timed.undo(night.run)
    assert timed.get(seen.id).status == "archived"
    live(1), live(35)
    assert traces("cassowary") == []

    brief = Memory(store, settings=Settings(night={"retention_days": 400}), clock=clock)
    brief.sleep()
    assert brief.items() == []
