import os
import time
from datetime import timedelta
from itertools import product

import pytest
from lancedb.table import LanceTable

from spindle import Memory, NotFound, Settings, SpindleError
from spindle.store import upkeep_and_purge
from spindle.store.scope import Scope

SECRET = "The vault phrase of Zanzibar Quokka is xylophone-marzipan."
NOTES = f"# Notes\n\nBuy lemons.\n\n## Vault\n\n{SECRET}\n\n## Garden\n\nWater the ferns in Hue."


@pytest.fixture
def leaks(traces):
    """Where a word of the secret is."""
    return lambda: traces("quokka") + traces("marzipan")


@pytest.fixture
def notes(memory, write, docs, leaks):
    write("other.md", "The ferry leaves Hue at noon.")
    write("notes.md", NOTES.replace("lemons", "limes"))
    memory.ingest(docs)
    path = write("notes.md", NOTES)  # so that an old version holds the secret too
    memory.ingest(docs)
    assert leaks()
    return path


@pytest.mark.parametrize(("how", "left"), [("id", 3), ("source", 1), ("everything", 0)])
@pytest.mark.long
def test_forgotten_text_is_nowhere_and_does_not_come_back(
    memory, notes, store, docs, how, left, leaks
):
    reader = Memory(store)
    [hit, *_] = reader.recall("vault phrase")
    report = memory.forget(**{how: {"id": hit.id, "source": "notes.md", "everything": True}[how]})

    assert report.counts["passages_forgotten"] == 4 - left
    assert leaks() == []
    assert len(reader.recall("vault phrase", limit=9, min_score=0, deep=True)) == left
    with pytest.raises(NotFound):
        reader.get(hit.id)

    memory.ingest(docs)
    assert len(memory.items()) == left
    notes.write_text(f"{NOTES}\n\n## New\n\nCall the plumber.")
    memory.ingest(docs)
    assert len(memory.items()) == left + 1 and leaks() == []


@pytest.mark.long
def test_a_copy_of_a_forgotten_file_is_skipped_with_a_warning_unless_asked_for(
    memory, notes, write
):
    memory.forget(source=notes)
    copy = write("copy.md", NOTES)
    assert "--even-forgotten" in memory.ingest(copy).warnings[0]
    assert memory.recall("vault phrase") == []
    memory.ingest(copy, even_forgotten=True)
    assert SECRET in memory.recall("vault phrase")[0].text


@pytest.mark.long
def test_no_edge_dangles_and_a_concept_lives_while_something_mentions_it(memory, notes, store):
    memory.forget(memory.recall("vault phrase")[0].id)
    memory.forget(source="other.md")
    concepts = memory.items(kind="concept")
    assert "Hue" in [concept.text for concept in concepts]
    edges = Scope.at(store, "default").read(lambda snapshot: snapshot.rows("edges"))
    ids = {item.id for item in memory.items() + concepts}
    assert {*edges["tail"], *edges["head"]} == ids


@pytest.mark.long
def test_the_next_writer_finishes_an_interrupted_purge(memory, notes, docs, monkeypatch, leaks):
    def interrupted(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(upkeep_and_purge, "_compact", interrupted)
        memory.forget(source=notes)
    assert memory.recall("vault phrase") == [] and leaks()
    memory.ingest(docs)
    assert leaks() == []


def test_a_chunk_of_a_record_takes_the_whole_record_with_it(memory, write):
    memory.ingest(
        write("r.jsonl", [{"id": "a", "text": f"{SECRET} " * 60}, {"id": "b", "text": "Hi."}])
    )
    assert memory.forget(memory.items()[1].id).counts["passages_forgotten"] > 2
    assert [item.ref for item in memory.items()] == ["b"]


def test_a_records_source_is_forgotten_and_not_a_folder_of_that_name(
    memory, write, docs, monkeypatch
):
    monkeypatch.chdir(docs.parent)
    memory.ingest(
        write("r.jsonl", [{"source": "docs", "text": SECRET}, {"source": "b", "text": "Hi."}])
    )
    memory.forget(source="docs")
    assert [item.text for item in memory.items()] == ["Hi."]


def test_an_unclear_request_erases_nothing(memory, write, docs):
    write("a/notes.md", "One.")
    write("b/notes.md", "Two.")
    memory.ingest(docs)
    for arguments, message in [
        ({}, "Say what"),
        ({"id": "x", "everything": True}, "Say what"),
        ({"source": "notes.md"}, "2 sources"),
        ({"source": ""}, "path"),
        ({"source": "otes.md"}, "No source"),
        ({"id": "' OR 1=1 --"}, "No memory"),
    ]:
        with pytest.raises(SpindleError, match=message):
            memory.forget(**arguments)
    assert len(memory.items()) == 2


@pytest.mark.long
def test_a_forgotten_passage_stays_out_of_a_copy_and_of_a_reshaped_chunk(
    memory, notes, write, docs, leaks
):
    memory.forget(memory.recall("vault phrase")[0].id)
    write("copy.md", NOTES)
    write("notes.md", NOTES.replace(SECRET, f"Oil the hinge. {SECRET} Lock it."))
    warnings = memory.ingest(docs).warnings
    assert len(warnings) == 2 and leaks() == []
    assert "Oil the hinge. […] Lock it." in memory.recall("hinge")[0].text

    memory.ingest(docs / "copy.md", even_forgotten=True)
    memory.ingest(write("copy.md", f"{NOTES}\n\nMore."))
    assert SECRET in memory.recall("vault phrase", source="copy.md")[0].text


def test_a_file_with_nothing_left_shares_a_commit_with_others(memory, write, docs):
    memory.ingest(write("a.md", SECRET))
    memory.forget(memory.items()[0].id)
    write("b.md", SECRET)
    write("c.md", "Hello.")
    assert not memory.ingest(docs).failures
    assert [item.text for item in memory.items()] == ["Hello."]


@pytest.mark.long
def test_a_forgotten_file_does_not_cripple_its_successor(memory, notes, write):
    memory.forget(source=notes)
    assert not memory.ingest(write("notes-v2.md", f"{NOTES} And the palms.")).warnings
    assert len(memory.items(source="notes-v2.md")) == 3


def test_a_forgotten_conversation_stays_out_of_a_newer_export(memory, write, leaks):
    said = [{"source": "c1", "author": "user", "text": SECRET}]
    memory.ingest(write("may.jsonl", said))
    memory.forget(source="c1")
    memory.ingest(write("june.jsonl", [*said, {"source": "c1", "text": "See you."}]))
    assert [item.text for item in memory.items()] == ["See you."] and leaks() == []


def test_a_folder_takes_with_it_what_its_links_led_to(memory, write, docs):
    write("inside/a.md", "Hello.")
    (docs / "inside" / "link.md").symlink_to(write("elsewhere.md", SECRET))
    memory.ingest(docs / "inside")
    assert memory.forget(source=docs / "inside").counts["sources_forgotten"] == 2


@pytest.mark.long
def test_forget_says_so_when_other_passages_still_hold_part_of_it(memory, write):
    rows = "\n".join(f"| user {n} | PIN {n} |" for n in range(200))
    memory.ingest(write("pins.md", f"| Quokka | PIN 918273 |\n|---|---|\n{rows}"))
    memory.ingest(write("tides.md", "The tide turns at noon."))
    assert not memory.forget(memory.items()[-1].id).warnings
    assert "table header" in memory.forget(memory.items()[0].id).warnings[0]


@pytest.mark.long
def test_one_task_of_a_list_takes_its_turn_and_leaves_the_others(timed, traces):
    task = timed.remember("Renew the passport", kind="task")
    timed.observe("TODO:\n- [ ] Renew the passport\n- [ ] Pay the gas bill\n- [ ] Call the dentist")
    timed.sleep()
    timed.forget(task)
    assert [item.text for item in timed.items(kind="task")] in (
        ["Pay the gas bill", "Call the dentist"],
        ["Call the dentist", "Pay the gas bill"],
    )
    assert traces("passport") == []
    timed.sleep()
    assert timed.recall("gas bill")


def test_a_conversation_takes_what_was_remembered_or_corrected_in_it(timed, traces):
    timed.observe("remember that my bank PIN is okapi4412", conversation="c1")
    [turn] = timed.observe("We saw a tapri.", author="Minh", conversation="c1").items
    corrected = timed.update(turn.id, text="We saw a tapir.")
    assert (corrected.author, corrected.at) == ("Minh", turn.at)
    timed.forget(source="c1")
    assert traces("okapi") == traces("tapir") == []


@pytest.mark.long
def test_a_conversation_takes_the_summaries_that_have_outlived_its_turns(store, clock, traces):
    brief = {"birth": 1, "loss": 1}
    settings = Settings(
        night={"summary_of": 2, "retention_days": 1, "undo_days": 1},
        energy={"episode": brief, "covered_summary": brief},
    )
    memory = Memory(store, settings=settings, clock=clock)
    for talk, text in product(("c1", "c2"), ("We saw {} okapi calves.", "Later {} okapi ran off.")):
        memory.observe(text.format(int(talk[1]) + 4), conversation=talk)
    for _ in range(5):
        memory.sleep()
        clock.advance(days=2)
        memory.recall("zyxwv")
    assert [item.source for item in memory.items()] == [None]
    memory.forget(source="c1")
    assert traces("okapi") == []


def test_a_note_is_forgotten_with_its_earlier_wordings_and_not_its_earlier_values(memory, traces):
    former = memory.remember("The gate code is narwhal.", key="gate")
    misspelt = memory.remember("The gate code is okaapi.", key="gate")
    worse = memory.update(misspelt.id, text="The gate code is okappi.")
    memory.forget(memory.update(worse.id, text="The gate code is okapi.").id)
    assert [(item.id, item.status) for item in memory.items()] == [(former.id, "active")]
    assert traces("okaapi") == traces("okappi") == []


def test_a_typo_that_was_replaced_is_forgotten_with_its_mending(memory, traces):
    typo = memory.remember("The contact is Jonh Smith.")
    memory.forget(memory.remember("The contact is John Smith.", replaces=typo.id))
    assert memory.items() == [] and traces("Jonh") == []


@pytest.mark.long
def test_forget_holds_when_the_clock_has_gone_back(memory, notes, store, leaks, monkeypatch):
    note = memory.remember(SECRET)
    # Lance reads the machine's clock. To one that is a day behind, every file is from tomorrow.
    optimize, tomorrow = LanceTable.optimize, time.time() + 86_400
    monkeypatch.setattr(
        LanceTable,
        "optimize",
        lambda table, **options: optimize(table, **options | {"cleanup_older_than": timedelta(1)}),
    )
    for path in store.rglob("*"):
        os.utime(path, (tomorrow, tomorrow))
    memory.forget(note)
    memory.forget(source=notes)
    assert leaks() == []
    assert [item.text for item in Memory(store).items()] == ["The ferry leaves Hue at noon."]


@pytest.mark.parametrize("said", ["Approved.", "Looks good to me.", "Approved in 2024."])
@pytest.mark.long
def test_forgetting_a_commonplace_note_leaves_other_records_whole(memory, write, said):
    memory.forget(memory.remember(said))
    texts = [said, f"Invoice 7 is from Acme. {said}"]
    assert not memory.ingest(write("invoices.jsonl", [{"text": text} for text in texts])).warnings
    memory.import_from(write("MEMORY.md", f"- The budget went to Lan. {said}"))
    assert [item.text for item in memory.items()] == [*texts, f"The budget went to Lan. {said}"]


def test_a_forgotten_record_does_not_blank_the_next_one_of_its_file(memory, write):
    records = [{"id": "a", "text": "Paid to Acme. Approved."}]
    memory.ingest(write("invoices.jsonl", records))
    memory.forget(memory.items()[0])
    records[0]["text"] += " Filed away."
    memory.ingest(write("invoices.jsonl", [*records, {"id": "b", "text": "For Lan. Approved."}]))
    assert [item.text for item in memory.items()] == ["[…] […] Filed away.", "For Lan. Approved."]


@pytest.mark.parametrize(
    "said", ["My PIN is 4412.", "Mail lan@example.org", "保险箱的钥匙藏在花盆下面。"]
)
@pytest.mark.long
def test_a_short_secret_stays_out_of_every_file(memory, write, said):
    memory.forget(memory.remember(said))
    memory.ingest(write("chat.jsonl", [{"text": said}, {"text": "Hello."}]))
    assert [item.text for item in memory.items()] == ["Hello."]


def test_forget_removes_the_log_that_an_earlier_serve_left_in_the_store(
    memory, store, notes, traces
):
    (log := store / ".serve" / "prefect.log").parent.mkdir()
    log.write_text(f"Finished: extract {notes}")
    memory.forget(source=notes)
    assert traces("notes.md") == []
