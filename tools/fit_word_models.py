"""Refit the router's models of words, and write their weights.

Usage: uv run --group fit python -m tools.fit_word_models

They learn from the model-written, model-labelled turns in benchmarks/labelled/development, and from
each Vietnamese one also without its diacritics. A line of task-endings/ has a task, two turns that
end it, two that only mention it, and an unrelated one.
"""

import json
import math
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from spindle.language.normalise import unaccented
from spindle.notes.router.sentences import Sentence
from spindle.notes.router.task_endings import ending_features, subject_features, wording_of
from spindle.notes.router.task_words import task_features
from spindle.notes.router.word_models import BIAS, Features
from tools.fit_paraphrases import Pair, probes

_ROOT = Path(__file__).parent.parent
_TURNS = _ROOT / "benchmarks" / "labelled" / "development"
_DATA = _ROOT / "spindle" / "notes" / "router" / "data"
_LEAST_COUNT = 3  # of the examples that have a feature
_LEAST_WEIGHT = 0.1  # a smaller one is not worth shipping
_RARE_COUNT = 6  # a term in no more turns than this is as rare as an unknown one
_OTHER_TASKS = 20  # whose turns each task is paired with: about as many turns as in two weeks


def task_lines(language: str) -> list[list[str]]:
    """Return the lines of a language's file of task endings."""
    lines = (_TURNS / "task-endings" / f"{language}.tsv").read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines[1:]]


def _rows(pattern: str) -> Iterator[dict[str, Any]]:
    for file in sorted(_TURNS.glob(pattern)):
        yield from map(json.loads, file.read_text("utf-8").splitlines())


def labelled_turns() -> Iterator[tuple[str, bool]]:
    """Yield turns in any language, each with whether it states a task."""
    for line in (_TURNS / "vietnamese-turns.tsv").read_text("utf-8").splitlines():
        label, text = line.split("\t")
        yield text, label == "1"
    # A mention is left out, since it may still speak of work to do.
    for task, *endings, _, _, unrelated in task_lines("vi"):
        yield task, True
        yield from ((text, False) for text in (*endings, unrelated))
    for row in _rows("**/*.jsonl"):
        if "label" in row:  # a turn of a month
            yield row["text"], row["label"] == "opens"
        elif "opens" in row:
            yield row["opens"], True
            if row["closed"]:
                yield row["later"], False
        elif "earlier" in row:  # two statements
            yield from ((row["earlier"], False), (row["later"], False))


def pairs_on_one_subject(language: str) -> Iterator[Pair]:
    """Yield tasks with later turns about them, some of which end them."""
    for task, *later, _ in task_lines(language):
        yield from (Pair(task, text, closed=at < 2) for at, text in enumerate(later))
    for pair in (*(Pair(**row) for row in _rows("tasks/*.jsonl")), *probes()):
        if pair.later and pair.role == "user" and wording_of(pair.later).language == language:
            yield pair


def subject_examples(language: str) -> Iterator[tuple[str, str, bool]]:
    """Yield tasks with later turns, each with whether the turn is about the task."""
    lines, chance = task_lines(language), random.Random(0)
    for task, *later, unrelated in lines:
        yield from ((task, text, True) for text in later)
        yield task, unrelated, False
        for other, *endings, _, _, remark in chance.sample(lines, _OTHER_TASKS):
            if other != task:
                yield from ((task, text, False) for text in (*endings, remark))


def term_rarity(language: str) -> dict[str, float]:
    """Return the inverse document frequency of each common term, where a rare one has 1."""
    texts = [text for line in task_lines(language) for text in line]
    counts = Counter(term for text in texts for term in wording_of(text).terms)
    return {
        term: math.log(len(texts) / count) / math.log(len(texts) / _RARE_COUNT)
        for term, count in counts.items()
        if count > _RARE_COUNT
    }


def fit(labelled: Iterable[tuple[Features, bool]], strength: float) -> dict[str, float]:
    """Fit a logistic model. `strength` is the inverse of the penalty on its weights."""
    examples, labels = zip(*labelled, strict=True)
    counts = Counter(name for features in examples for name in features)
    vectorizer = DictVectorizer()
    inputs = vectorizer.fit_transform(
        {name: value for name, value in features.items() if counts[name] >= _LEAST_COUNT}
        for features in examples
    )
    model = LogisticRegression(C=strength, max_iter=1000).fit(inputs, labels)
    weights = zip(vectorizer.feature_names_, model.coef_[0].tolist(), strict=True)
    kept = {name: weight for name, weight in weights if abs(weight) >= _LEAST_WEIGHT}
    return kept | {BIAS: model.intercept_.item()}


def _write(name: str, numbers: Mapping[str, float]) -> None:
    rounded = {key: round(number, 2) for key, number in sorted(numbers.items())}
    text = json.dumps(rounded, ensure_ascii=False, indent=0)
    (_DATA / f"{name}.json").write_text(f"{text}\n", "utf-8")
    print(f"{name}: {len(numbers):,} numbers")


def _as_typed(*texts: str) -> Iterable[tuple[str, ...]]:
    """Return some texts as they are, and also without diacritics if they have any."""
    return dict.fromkeys((texts, tuple(map(unaccented, texts))))


def main() -> None:
    tasks = (
        (task_features(Sentence(typed, typed)), is_task)
        for text, is_task in dict(labelled_turns()).items()
        if Sentence(text, text).vietnamese
        for (typed,) in _as_typed(text)
    )
    _write("vi/task_words", fit(tasks, strength=2))
    for language in ("en", "vi"):
        _write(f"{language}/term_rarity", term_rarity(language))
    for language in ("en", "vi"):
        subjects = (
            (subject_features(task, wording_of(turn)), is_about)
            for *texts, is_about in subject_examples(language)
            for task, turn in _as_typed(*texts)
            if wording_of(task).shared_terms(wording_of(turn))
        )
        _write(f"{language}/task_subject", fit(subjects, strength=0.5))
        endings = (
            (ending_features(task, wording_of(turn)), pair.closed)
            for pair in pairs_on_one_subject(language)
            for task, turn in _as_typed(pair.opens, pair.later)
        )
        _write(f"{language}/task_ending", fit(endings, strength=0.5))


if __name__ == "__main__":
    main()
