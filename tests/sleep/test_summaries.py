import pytest

from spindle import Memory, NotFound, Settings

BIRDS = ("heron", "tern", "gull", "puffin", "egret", "stork", "crane", "ibis", "swan")


def covered(memory, summary):
    links = memory.get(summary.id).links
    return [memory.get(s.id) for s in links if s.relation == "summary_of" and not s.backward]


def sightings(memory, birds=BIRDS, conversation="walk"):
    said = (f"Saw a {bird} by the Old Bridge this morning." for bird in birds)
    return [memory.observe(text, conversation=conversation).items[0] for text in said]


def logbook(birds):
    return "".join(
        f"# Day {n}\n\nA {bird} nested on the mast of boat {n}.\n\n" for n, bird in enumerate(birds)
    )


def test_eight_episodes_get_a_summary_that_points_at_them_and_their_concepts(timed):
    episodes = sightings(timed, BIRDS[:7])
    assert timed.sleep().counts["summarized"] == 0
    episodes += sightings(timed, BIRDS[7:])
    timed.sleep()
    [summary] = timed.items("summary")
    assert [item.id for item in covered(timed, summary)] == [item.id for item in episodes[:8]]
    assert "Old Bridge" in {step.label for step in timed.get(summary.id).links}
    assert all(
        line.removeprefix("user: ") in {e.text for e in episodes}
        for line in summary.text.split("\n")
    )


def test_summaries_get_summaries_and_outlive_their_episodes(store, clock):
    memory = Memory(store, settings=Settings(night={"summary_of": 2}), clock=clock)
    episodes = sightings(memory, BIRDS[:8])
    assert memory.sleep().counts["summarized"] == 4 + 2 + 1
    for _ in range(20):
        clock.advance(days=6)
        memory.recall("zyxwv")
    memory.sleep()
    level = [top] = memory.items(status="active")
    for _ in range(3):
        level = [item for summary in level for item in covered(memory, summary)]
    assert {item.id for item in level} == {item.id for item in episodes}
    assert [hit.id for hit in memory.recall("Old Bridge")] == [top.id]


def test_a_summary_does_not_crowd_out_what_it_covers(timed):
    sightings(timed)
    timed.sleep()
    assert {hit.kind for hit in timed.recall("birds by the Old Bridge", 20)} == {"episode"}
    assert timed.recall("birds by the Old Bridge", kind="summary")


def test_a_document_is_summarised_again_only_when_it_changes(timed, write, docs):
    write("log.md", logbook(BIRDS[:8]))
    timed.ingest(docs)
    timed.sleep()
    [first] = timed.items("summary")
    assert not any(timed.sleep().counts.values())

    write("log.md", logbook(BIRDS))
    timed.ingest(docs)
    timed.sleep()
    [second] = timed.items("summary")
    assert second.id != first.id and len(covered(timed, second)) == 9

    write("other.md", "Nothing nests here.")
    (docs / "log.md").unlink()
    timed.ingest(docs)
    assert timed.items("summary") == [] and not timed.recall("mast of the boat")


def test_a_cluster_gets_one_summary_which_follows_a_correction(timed):
    said = (
        "stalled on a wet filter",
        "leaked at the stern gland",
        "overheated in weed",
        "lost its belt",
    )
    notes = [timed.remember(f"Last week the Heron {trouble}.", kind="solution") for trouble in said]
    timed.remember("The Cormorant is fine.", kind="solution")
    timed.sleep()
    [summary] = timed.items("summary")
    assert summary.title == "Heron" and {i.id for i in covered(timed, summary)} == {
        n.id for n in notes
    }
    fixed = timed.update(notes[0].id, text="Last week the Heron stalled on bad fuel.")
    timed.sleep()
    [again] = timed.items("summary")
    assert fixed.id in {item.id for item in covered(timed, again)} and "filter" not in again.text


def test_forgetting_reaches_summaries_copies_the_inbox_and_the_journal(store, clock, traces):
    memory = Memory(store, settings=Settings(night={"summary_of": 2}), clock=clock)
    secret = memory.observe(
        "Met Zanzibrook at the Old Bridge about the pearls.", conversation="walk"
    ).items[0]
    copy = memory.observe(secret.text, conversation="walk").items[0]
    sightings(memory, BIRDS[:4])
    night = memory.sleep()
    fresh = memory.remember("Quillhaven keeps the spare key.")
    assert "Zanzibrook" in " ".join(item.text for item in memory.items("summary")) and traces(
        "Quillhaven"
    )

    memory.forget(copy.id), memory.forget(fresh.id)
    assert traces("Zanzibrook") == traces("Quillhaven") == []
    memory.undo(night.run), memory.sleep()
    assert traces("Zanzibrook") == [] and len(memory.items("summary")) == 3
    with pytest.raises(NotFound):
        memory.get(secret.id)


def test_a_forgotten_summary_stays_away_and_a_conversation_can_be_forgotten(timed):
    sightings(timed)
    timed.sleep()
    timed.forget(timed.items("summary")[0].id)
    assert timed.sleep().counts["summarized"] == 0 and len(timed.items()) == 9
    assert timed.forget(source="walk").counts["notes_forgotten"] == 9
    assert timed.items() == timed.items("concept") == []
