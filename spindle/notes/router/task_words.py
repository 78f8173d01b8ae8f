"""Tell from its words how likely a Vietnamese sentence is to state a task.

The default embedder knows no Vietnamese, so the router's example turns cannot catch what its rules
miss. This model does.
"""

from spindle.notes.router.sentences import Sentence
from spindle.notes.router.word_models import Features, probability, tokens, words_and_pairs


def task_features(sentence: Sentence) -> Features:
    """Return what the model sees of a sentence."""
    return words_and_pairs(tokens(sentence.normalised))


def task_likelihood(sentence: Sentence) -> float:
    """Return the probability that a Vietnamese sentence, with or without diacritics, is a task."""
    return probability("vi/task_words", task_features(sentence))
