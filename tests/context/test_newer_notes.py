"""What stands beside a memory in a context: the newer note, and the doubt."""

import re

import pytest

from spindle.store.edges import MAY_CLOSE, MAY_REPEAT
from tests.doubts import doubt

NEWER = "Zanzibar, going by yesterday's call with the people upstairs."


def ids(context):
    return [item.id for item in context.items if item.kind != "concept"]


def doubts(context):
    return re.findall(r"(?m)^- doubt (\w+):", context.text)


@pytest.mark.parametrize(
    "older", ["The offsite is in Lisbon.", "I live in Lisbon.", "TODO: book the Lisbon offsite"]
)
@pytest.mark.long
def test_an_older_note_is_never_shown_without_the_newer_at_any_budget(timed, clock, older):
    old = timed.remember(older)
    clock.advance(days=3)
    new = timed.remember(NEWER, kind="episode")
    doubt(timed, new, old, 0.05)
    for question in ("Lisbon offsite", None):
        for budget in range(0, 200, 3):
            context = timed.context(question, budget, reinforce=False)
            assert ids(context) in ([], [new.id], [new.id, old.id])
            assert old.id not in context.text or NEWER in context.text
        assert ids(context) == [new.id, old.id] and not doubts(context)


def test_the_newer_note_is_followed_to_its_successor(timed, clock):
    old = timed.remember("The offsite is in Lisbon.")
    clock.advance(days=3)
    new = timed.remember(NEWER)
    doubt(timed, new, old)
    last = timed.remember("Tromsø.", replaces=new.id)
    context = timed.context("Where is the offsite?")
    assert ids(context)[:2] == [last.id, old.id]
    assert f"may be outdated by [{last.id}]" in context.text
    answer = timed.ask("Where is the offsite?")
    assert re.fullmatch(r"[\d-]{10}: Tromsø.*\n\n[\d-]{10}: The offsite.*", answer.text)


def test_a_turn_is_not_shown_without_what_replaced_a_part_of_it(memory):
    turn, port, _ = memory.observe("The ferry port is 5432. TODO: oil the winch").items
    new = memory.remember(NEWER, replaces=port.id)
    context = memory.context(turn.text)
    assert "5432" in context.text and context.text.index(new.id) < context.text.index("5432")


def test_a_newer_note_outside_the_tags_comes_with_the_older_unless_it_is_archived(memory):
    old = memory.remember("The offsite is in Lisbon.", tags="team")
    new = memory.remember(NEWER)
    doubt(memory, new, old)
    assert ids(memory.context("Where is the offsite?", tags="team")) == [new.id, old.id]
    memory.update(new.id, status="archived")
    assert ids(memory.context("Where is the offsite?")) == [old.id]


def test_a_note_with_other_tags_does_not_keep_a_note_out_of_its_own(memory):
    old = memory.remember("The offsite is in Lisbon.", tags="sales")
    doubt(memory, memory.remember(NEWER, tags="design"), old)
    assert ids(memory.context("Where is the offsite?", tags="sales")) == [old.id]


def test_a_doubt_has_a_line_whose_id_settles_it(memory):
    old = memory.remember("The offsite is in Lisbon.")
    new = memory.remember(NEWER)
    doubt(memory, new, old)
    assert "Lisbon" in memory.context("Zanzibar").text  # the line quotes the other end
    [id] = doubts(memory.context("Where is the offsite?"))
    memory.settle(id, False)
    context = memory.context("Where is the offsite?")
    assert not doubts(context) and "outdated" not in context.text


def test_a_few_doubts_are_told_within_the_budget_and_those_of_the_answer_first(memory):
    for place in ("deck", "galley", "bilge", "mast"):
        task = memory.remember(f"TODO: paint the {place}")
        doubt(memory, memory.remember(f"Worked on the {place}."), task, 0.9, MAY_CLOSE)
    fact = memory.remember("Lan signs the release notes.")
    doubt(memory, memory.remember("Changelogs bear her name."), fact, 0.6, MAY_REPEAT)
    context = memory.context("Who signs the release notes?")
    assert len(doubts(context)) == 3
    assert f"repeat [{fact.id}]" in context.text.partition("# Doubts")[2].splitlines()[1]
    for budget in range(60, context.tokens, 10):
        small = memory.context("Who signs the release notes?", budget, reinforce=False)
        assert small.tokens <= budget and fact.id in ids(small)


@pytest.mark.long
def test_secrets_are_masked_in_every_context_and_answer(memory):
    filler = "Keep the deck clear of ropes and buckets at all times. " * 10
    token = "ghp_" + "16C7e42F292c6912E7710c838347Ae178B4a"
    kept = memory.remember("The wifi password is KestrelBay2291", pinned=True)
    memory.remember("TODO: change the router, whose password is OspreyCove7743")
    memory.remember(f"{filler}The deploy token is {token}", detail=f"export GH_TOKEN={token}")
    memory.sleep()
    found = [memory.context(), memory.observe("what is the wifi password?").context]
    found += [memory.context("deploy token", budget) for budget in range(60, 400, 20)]
    found += [memory.ask("deploy token"), memory.ask("wifi password")]
    for each in found:
        assert not re.search("Kestrel|Osprey|ghp_", repr(each))
    assert "[secret]" in found[0].text and "Kestrel" in memory.get(kept.id).text


def test_a_replaced_value_does_not_come_back_when_its_successor_is_archived(memory):
    memory.remember("The gate code is 4411.", key="gate")
    memory.update(memory.remember("The gate code is 9020.", key="gate").id, status="archived")
    assert "4411" not in memory.context("gate code").text


@pytest.mark.parametrize(
    ("earlier", "later", "question"),
    [
        ("my weekly reading goal is 120 pages", "reading goal: 200", "what's my reading goal?"),
        (
            "Mara chairs the rowing club",
            "Tunde was elected chair of the rowing club",
            "who chairs the rowing club?",
        ),
    ],
)
def test_a_later_answer_comes_first_without_a_word_of_change(
    timed, clock, earlier, later, question
):
    old = timed.remember(earlier)
    clock.advance(days=3)
    new = timed.remember(later)
    assert [hit.id for hit in timed.recall(question)] == [new.id, old.id]


def test_a_note_that_goes_on_about_the_answer_stays_behind_it(timed, clock):
    old = timed.remember("The portal calls the billing service.")
    clock.advance(days=3)
    timed.remember("The billing service calls the tax engine.")
    assert timed.recall("What does the portal call?")[0].id == old.id


@pytest.mark.long
def test_a_reversal_in_any_words_lasts_as_long_as_the_note_that_it_reverses(timed, clock):
    old = timed.remember("no bikes allowed in the reading room", kind="fact")
    clock.advance(days=3)
    new = timed.remember(
        "we reversed the ban, bikes are welcome in the reading room", kind="episode"
    )
    for _ in range(10):
        clock.advance(days=7)
        timed.remember("Another quiet week.", kind="episode")
        timed.sleep()
    assert not timed.get(new.id).faded
    assert ids(timed.context("are bikes allowed in the reading room?"))[:2] == [new.id, old.id]
