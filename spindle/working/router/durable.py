"""Sentences that stay true after the conversation: facts, preferences and solutions."""

from spindle.working.router.questions import is_question
from spindle.working.router.routing import Kind
from spindle.working.router.sentence import Sentence


def durable_kind(sentence: Sentence, *, troubled: bool = False) -> Kind | None:
    """`troubled`: whether another sentence of the turn names a problem."""
    if is_question(sentence):
        return None
    if is_solution(sentence, troubled=troubled or sentence.has("problem")):
        return "solution"
    if sentence.opens("preference") and not sentence.has("passing"):
        return "preference"
    if sentence.opens("fact") and not sentence.has("passing"):
        return "fact"
    return None


def is_solution(sentence: Sentence, *, troubled: bool) -> bool:
    return sentence.opens("solution") or (troubled and sentence.has("remedy"))
