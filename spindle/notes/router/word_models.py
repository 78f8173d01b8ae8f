"""Logistic models of words and word pairs, whose fitted weights are JSON files in data/."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise

Features = Mapping[str, float]

BIAS = ""  # the name of the weight that always counts

_TOKEN = re.compile(r"\w+|[,?!]")
_NUMBER = re.compile(r"\d+")


def tokens(normalised: str) -> list[str]:
    """Return a sentence's words and its telling punctuation. Every number becomes 0."""
    return _TOKEN.findall(_NUMBER.sub("0", normalised))


def words_and_pairs(words: Sequence[str]) -> dict[str, float]:
    """Return words and pairs of neighbours as features. In a pair, ^ and $ stand for the ends."""
    return dict.fromkeys((*words, *map(" ".join, pairwise(["^", *words, "$"]))), 1.0)


def probability(model: str, features: Features) -> float:
    """Return the probability that a model, such as "vi/task_words", gives to some features."""
    weights = fitted(model)
    total = math.fsum(weights.get(name, 0) * value for name, value in features.items())
    return (1 + math.tanh((weights[BIAS] + total) / 2)) / 2


@cache
def fitted(name: str) -> dict[str, float]:
    """Return the numbers that `tools.fit_word_models` has written under a name."""
    shipped = files("spindle.notes.router").joinpath("data", *f"{name}.json".split("/"))
    return dict(json.loads(shipped.read_text("utf-8")))
