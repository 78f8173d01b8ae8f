"""The pairs in claims_*.jsonl are model-written and model-labelled.

The rules were fitted to them, so they guard against regressions and do not measure accuracy.
"""

import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spindle.language.claims import Verdict, compare, verdicts
from spindle.language.normalise import unaccented

PAIRS = [
    json.loads(line)
    for path in sorted(Path(__file__).parent.glob("claims_*.jsonl"))
    for line in path.read_text("utf-8").splitlines()
]
VOCABULARY = sorted({word for pair in PAIRS for word in pair["later"].split()})
FIXED_VERDICTS = {value for value in vars(verdicts).values() if isinstance(value, Verdict)}


def judged(label):
    pairs = (pair for pair in PAIRS if pair["relation"] == label)
    return {(p["earlier"], p["later"]): compare(p["earlier"], p["later"]).relation for p in pairs}


def share(label, *relations):
    counts = Counter(judged(label).values())
    return sum(counts[relation] for relation in relations) / counts.total()


def test_separate_facts_are_never_merged_or_superseded():
    assert [
        pair for pair, found in judged("different").items() if found in ("same", "update")
    ] == []


def test_an_update_is_never_merged_and_a_restatement_never_supersedes():
    assert share("update", "same") == share("same", "update") == 0


def test_nearly_all_updates_are_noticed_and_the_plain_ones_are_certain():
    assert share("update", "update", "unsure") >= 0.97
    assert share("update", "update") >= 0.45


def test_most_restatements_are_the_same():
    assert share("same", "same") >= 0.9


def test_the_same_is_the_same_in_either_order():
    merged = [pair for pair, found in judged("same").items() if found == "same"]
    assert [pair for pair in merged if compare(*reversed(pair)).relation != "same"] == []


def test_typing_without_diacritics_supersedes_no_separate_fact():
    bare = [tuple(map(unaccented, pair)) for pair in judged("different")]
    assert [pair for pair in bare if compare(*pair).relation == "update"] == []


@pytest.mark.parametrize(
    ("earlier", "later", "verdict"),
    [
        ("Lunch is at noon.", "lunch is at noon", verdicts.SAME_WORDS),
        ("Ada signs the cheques.", "The cheques are signed by Ada.", verdicts.REWORDED),
        ("The quota is 5 GB.", "The quota is 8 GB.", verdicts.NEW_VALUE),
        ("Ada is the team captain.", "Ben is the team captain.", verdicts.NEW_HOLDER),
        ("I play chess.", "I no longer play chess.", verdicts.ENDED),
        ("The lift works.", "The lift doesn't work.", verdicts.OPPOSITE),
        ("I have a dog.", "I have a dog called Rex.", verdicts.MORE_DETAIL),
        ("Tôi nuôi mèo.", "Tôi nuôi mèo ở quê.", verdicts.MORE_DETAIL),
        ("I have a dog called Rex.", "I have a dog.", verdicts.LESS_DETAIL),
        ("I live in York. I keep bees.", "I moved to Bath.", verdicts.PARTLY_CHANGED),
        ("I work at Hooli.", "I joined Initech.", verdicts.MAYBE_CHANGED),
        ("I swam this morning.", "I swam this morning.", verdicts.ANOTHER_DAY),
        ("I speak Thai.", "I speak Greek.", verdicts.SEPARATE),
        ("I live in York.", "Should I move to Bath?", verdicts.SEPARATE),
    ],
)
def test_each_verdict_gives_its_reason(earlier, later, verdict):
    assert compare(earlier, later) == verdict


def test_a_change_in_the_middle_of_talk_supersedes_nothing():
    talk = "Hi Sam! Great to hear from you. I live in Bath now. How are the kids?"
    assert compare("I live in York.", talk).relation == "unsure"


def test_code_is_the_same_only_letter_for_letter():
    assert compare("total = sum(Rows)", "total = sum(Rows)\n").relation == "same"
    assert compare("total = sum(Rows)", "total = sum(rows)").relation == "different"


def test_a_long_text_is_the_same_only_word_for_word():
    text = "The quota is 5 GB. " * 50
    assert compare(text, text.lower()).relation == "same"
    assert compare(text, text.replace("5", "8")).relation == "different"


notes = st.text() | st.lists(st.sampled_from(VOCABULARY), max_size=12).map(" ".join)


@settings(deadline=None)  # the first call reads the word lists
@given(notes, notes)
def test_any_two_texts_get_a_verdict_that_quotes_neither(earlier, later):
    assert compare(earlier, later) in FIXED_VERDICTS


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("My birthday is on 3 May", "His birthday is on 3 May"),
        ("Our office is in Hanoi", "Their office is in Berlin"),
        ("His salary is 3000", "Her salary is 4000"),
        ("I drive my car to work", "I drive his car to work"),
        ("Số điện thoại của tôi là 0901234567", "Số điện thoại của anh ấy là 0907654321"),
    ],
)
def test_another_persons_fact_is_neither_a_repeat_nor_an_update(earlier, later):
    assert compare(earlier, later).relation == "different"


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("The wifi password is Sunflower", "The wifi password is sunflower"),
        ("Logs go to /var/log/App", "Logs go to /var/log/app"),
        ("The bucket is Prod-Data", "The bucket is prod-data"),
    ],
)
def test_letter_case_is_a_new_value_where_it_counts(earlier, later):
    assert compare(earlier, later).relation == "update"
