"""Tell from its words how likely a turn is to be about a task, and to tell of that task's end.

People mostly report by the result: "the shed stayed dry under its new felt". No rule parses that.
Two models for each language find most such turns, but take about one mention in ten for an ending,
so they only raise doubts and never close a task.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby, pairwise

from spindle.language.normalise import fold
from spindle.language.search_terms import WORD, is_inflected_verb, task_terms, word_terms
from spindle.language.sentences import normalise_sentence
from spindle.language.wordlists import PAST_TENSES
from spindle.notes.router.completion_reports import MOST_SENTENCES
from spindle.notes.router.sentences import Sentence, is_question, own_words, whole_clause
from spindle.notes.router.task_parsing import parse_task
from spindle.notes.router.word_models import Features, fitted, probability, tokens, words_and_pairs

_SENTENCES_AT_ONCE = 3  # the models were fitted to short turns, so a long one is read in parts
# The sets of phrases that the model of endings sees, since each knows more words than it does.
_PHRASES = ("pending", "setback", "unreal", "in_part", "not_a_deed", "finishing", "is_called_off")


@dataclass(frozen=True)
class Wording:
    """A task, or a few sentences of a later turn, in the forms that the models compare."""

    sentences: tuple[Sentence, ...]

    @cached_property
    def text(self) -> str:
        """The sentences as they were typed."""
        return " ".join(sentence.text for sentence in self.sentences)

    @cached_property
    def language(self) -> str:
        """The folder of its language's models."""
        return "vi" if Sentence(self.text, self.text).vietnamese else "en"

    @cached_property
    def terms(self) -> frozenset[str]:
        """The terms that say what it is about."""
        return task_terms(self.text)

    @cached_property
    def term_pairs(self) -> set[tuple[str, str]]:
        """The neighbours that are both such terms."""
        pairs = pairwise(map(_term, WORD.findall(self.text)))
        return {pair for pair in pairs if self.terms.issuperset(pair)}

    @cached_property
    def names(self) -> set[str]:
        """The terms that have a capital within a sentence."""
        later_words = (word for each in self.sentences for word in WORD.findall(each.text)[1:])
        return {_term(word) for word in later_words if word[0].isupper()}

    @cached_property
    def words(self) -> frozenset[str]:
        """Its words in lower case, with their diacritics."""
        return frozenset(WORD.findall(self.text.lower()))

    def shared_terms(self, other: "Wording") -> frozenset[str]:
        """Return the terms of both. Where both have diacritics, "bán" and "bàn" are two words."""
        shared = self.terms & other.terms
        if self.language == "en" or self.text.isascii() or other.text.isascii():
            return shared
        return shared.intersection(map(_term, self.words & other.words))


@lru_cache(maxsize=4096)
def wording_of(text: str) -> Wording:
    """Return the wording of a task, or of a short turn."""
    return Wording(own_words(text).sentences[:MOST_SENTENCES])


def turn_parts(sentences: Sequence[Sentence]) -> list[Wording]:
    """Return each run of a few sentences of a turn. A short turn is one run."""
    read = tuple(sentences[:MOST_SENTENCES])
    starts = range(max(len(read) - _SENTENCES_AT_ONCE, 0) + 1)
    return [Wording(read[start : start + _SENTENCES_AT_ONCE]) for start in starts]


def closest_part(task: str, parts: Sequence[Wording]) -> Wording:
    """Return the part of a turn that shares most terms with a task."""
    terms = wording_of(task).terms
    return max(parts, key=lambda part: len(terms & part.terms))


def subject_likelihood(task: str, said: Wording) -> float:
    """Return the probability that some sentences are about a task at all."""
    if not wording_of(task).shared_terms(said):
        return 0.0
    return probability(f"{said.language}/task_subject", subject_features(task, said))


def ending_likelihood(task: str, said: Wording) -> float:
    """Return the probability that some sentences about a task say that it is over."""
    return probability(f"{said.language}/task_ending", ending_features(task, said))


def subject_features(task_text: str, said: Wording) -> Features:
    """Return how much some sentences share with a task. A rare term counts for more."""
    task, work = wording_of(task_text), parse_task(task_text).work
    rarity = fitted(f"{said.language}/term_rarity")

    def weight(terms: Iterable[str]) -> float:
        return sum(rarity.get(term, 1) for term in terms)

    shared, objects = task.shared_terms(said), set(map(fold, work.object_terms))
    head = work.groups[0].terms[0 if work.vietnamese else -1] if work.groups else ""
    return dict.fromkeys(shared, 1.0) | {
        "#shared": math.log1p(weight(shared)),
        "#rarest": max((rarity.get(term, 1) for term in shared), default=0),
        "#cosine": 3 * weight(shared) / math.sqrt(weight(task.terms) * weight(said.terms) or 1),
        "#objects": min(weight(shared & objects), 3),
        "#share_of_objects": weight(shared & objects) / (weight(objects) or 1),
        "#head": fold(head) in shared,
        "#verb": bool(work.action) and said.terms.issuperset(fold(work.action or "").split()),
        "#pairs": min(len(task.term_pairs & said.term_pairs), 2),
        "#names": min(len(shared & (task.names | said.names)), 2),
        "#other_name": bool(task.names - said.terms and said.names - task.terms),
        "#task_length": math.log1p(len(task.terms)),
    }


def ending_features(task: str, said: Wording) -> Features:
    """Return the words of some sentences, both as they are and with the task's own masked."""
    verb, terms = fold(parse_task(task).work.action or "").split(), wording_of(task).terms

    def masked(word: str) -> str:
        role = "VERB" if _term(word) in verb else "TERM" if _term(word) in terms else ""
        is_inflected = said.language == "en" and is_inflected_verb(word)
        ending = ("-ing" if word.endswith("ing") else "-ed") if is_inflected else ""
        return role + ending or word

    features: dict[str, float] = {}
    for sentence in said.sentences:
        words, clause = tokens(normalise_sentence(sentence.masked)), whole_clause(sentence)
        features |= words_and_pairs(words)
        features |= words_and_pairs([word for word, _ in groupby(map(masked, words))])
        features |= {f"#{phrases}": 1 for phrases in _PHRASES if clause.search(phrases)}
        if is_question(sentence):
            features["#question"] = 1
    return features


@lru_cache(maxsize=4096)
def _term(word: str) -> str:
    folded = fold(word)
    return word_terms(PAST_TENSES.get(folded, folded))[0]
