import pytest

PAIRS = {
    "update": ("The harbour gate code is 4411.", "The harbour gate code is now 9020."),
    "same": ("I prefer window seats on the ferry.", "On the ferry I prefer window seats."),
    "different": ("Crate 17 went to Huế.", "Crate 18 went to Huế."),
}


@pytest.fixture
def pair(timed, clock):
    def store(earlier, later, how=None):
        how = how or timed.remember
        first = how(earlier)
        clock.advance(days=2)
        return first, how(later)

    return store


def actions(report):
    return {(entry.action, entry.id, entry.other) for entry in report.journal}


def test_an_update_comes_first_before_and_after_the_night_that_supersedes(timed, pair):
    old, new = pair(*PAIRS["update"])
    assert [hit.id for hit in timed.recall("harbour gate code")] == [new.id, old.id]
    assert ("superseded", old.id, new.id) in actions(timed.sleep())
    hits = timed.recall("harbour gate code")
    assert [(hit.id, hit.superseded_by) for hit in hits] == [(new.id, None), (old.id, new.id)]


def test_a_restatement_is_one_hit_that_both_ids_lead_to_with_the_links_of_both(timed, pair):
    first, second = pair(*PAIRS["same"])
    trip = timed.remember("The trip to Sand Island is in June.")
    timed.link(second.id, "part_of", trip.id)
    timed.update(second.id, pinned=True)
    timed.sleep()
    survivor = timed.get(second.id)
    assert (survivor.id, survivor.pinned) == (first.id, True)
    assert trip.id in {step.id for step in survivor.links}
    assert [hit.id for hit in timed.recall(second.text, deep=True)] == [first.id, trip.id]


def test_notes_that_only_look_alike_both_stay(timed, pair):
    notes = pair(*PAIRS["different"])
    timed.sleep()
    assert [item.id for item in timed.items(status="active")] == [note.id for note in notes]


def test_a_value_can_change_back(timed, clock):
    for code in (4411, 9020, 4411):
        last = timed.remember(f"The harbour gate code is {code}.")
        clock.advance(days=1)
        timed.sleep()
    assert [item.id for item in timed.items(status="active")] == [last.id]


def test_keys_details_voices_and_pins_keep_notes_apart(timed, clock):
    timed.remember("The port is 80.", key="web"), timed.remember("The port is 80.", key="proxy")
    timed.remember("Restart it.", detail="log one"), timed.remember("Restart it.", detail="log two")
    timed.observe("I live in Huế.", author="Lan"), timed.observe("I live in Huế.", author="Minh")
    timed.remember(PAIRS["update"][0], pinned=True), timed.remember(PAIRS["update"][1])
    timed.remember("The tide table is in the drawer.")
    timed.observe("The tide table is now in the van.", role="tool")
    timed.sleep()
    assert len(timed.items(status="active")) == 10


def test_the_same_words_on_another_day_are_another_event(timed, clock):
    for hours in (0, 1, 48):
        clock.advance(hours=hours)
        timed.observe("The pump stalled today.")
    assert timed.sleep().counts["merged"] == 1 and len(timed.items("episode")) == 2


def test_a_note_on_purpose_survives_its_observed_twin(timed):
    seen = timed.observe(PAIRS["same"][0]).items[0]
    meant = timed.remember(PAIRS["same"][1])
    timed.sleep()
    assert timed.get(seen.id).id == meant.id


def test_small_talk_is_pruned_but_no_answer_and_no_explicit_note(timed):
    said = [
        timed.observe(t, conversation="c").items[0]
        for t in ("hi!", "Shall I book it?", "yes", "thanks")
    ]
    kept = timed.remember("thanks", kind="episode")
    timed.sleep()
    statuses = [timed.get(item.id).status for item in (*said, kept)]
    assert statuses == ["archived", "active", "active", "archived", "active"]


def test_a_milestone_closes_its_task_and_enables_the_next(timed, clock):
    said = ("TODO: repaint the Heron", "TODO: repaint the Heron cabin ceiling")
    said += ("Finished repainting the Heron.", "TODO: book the launch party")
    paint, ceiling, milestone, party = (timed.observe(t, conversation="c").items[0] for t in said)
    timed.sleep()
    assert [task.id for task in timed.items("task", "active")] == [ceiling.id, party.id]
    links = {(step.relation, step.id) for step in timed.get(milestone.id).links}
    assert links >= {("leads_to", paint.id), ("enables", party.id)}
    [snapshot] = timed.items("summary")
    assert f"Milestones:\n- {milestone.text}" in snapshot.detail


def test_notes_that_share_only_their_shape_are_not_linked(timed, clock):
    timed.remember("I prefer tabs to spaces.")
    clock.advance(days=3)
    timed.remember("We decided to keep Postgres 16 on the new cluster.")
    assert timed.sleep().counts["linked"] == 0


def test_a_name_is_one_concept_in_any_case_and_namesakes_keep_their_facts(timed, clock):
    timed.remember("We owe Red Crane for the hull."), timed.remember("We paid RED  CRANE today.")
    first = timed.remember("Lan Nguyen is a dentist.")
    clock.advance(days=3)
    second = timed.remember("Lan Tran is a pilot.")
    timed.sleep()
    names = [" ".join(item.text.lower().split()) for item in timed.items(kind="concept")]
    assert names.count("red crane") == 1 and {"lan nguyen", "lan tran"} <= set(names)
    assert [timed.get(note.id).status for note in (first, second)] == ["active"] * 2
