"""What is taken from a model's reply about a passage."""

import re
from dataclasses import dataclass

from spindle.language.detect import FUNCTION_WORDS
from spindle.language.mentions import keyed
from spindle.language.names import name_key
from spindle.language.normalise import clean, fold
from spindle.models.llm import Reply
from spindle.store.edges import ASSOCIATIVE, POSITIONAL

_LONGEST_CONTEXT = 1500  # characters; three times what is asked for
_MOST_CONCEPTS = 8
_MOST_RELATIONS = 8
_NAME_LENGTHS = range(2, 61)
_RELATION = re.compile("[a-z]+(?:_[a-z]+){0,3}")
_RESERVED = (*POSITIONAL, *ASSOCIATIVE, "supports", "leads_to", "enables")


@dataclass(frozen=True)
class Annotation:
    context: str
    concepts: dict[str, str]  # each key, with its name
    relations: list[tuple[str, str, str]]  # between those keys


def read_annotation(reply: Reply, shown: str) -> Annotation:
    """A concept that the model was not shown is left out, and so are its relations."""
    context = " ".join(reply.text("context", _LONGEST_CONTEXT).split())
    stated = [
        (
            each.get("from"),
            re.sub(r"[ -]", "_", str(each.get("relation") or "").lower()),
            each.get("to"),
        )
        for each in reply.listed("relations")
        if isinstance(each, dict)
    ]
    offered = [*reply.listed("concepts"), *(end for a, _, b in stated for end in (a, b))]
    names = dict.fromkeys(" ".join(clean(n).split()) for n in offered if isinstance(n, str))
    haystack = " ".join(fold(shown).split())
    concepts = keyed([name for name in names if _is_in(name, haystack)][:_MOST_CONCEPTS])
    relations = dict.fromkeys(
        (tail, relation, head)
        for a, relation, b in stated
        if _RELATION.fullmatch(relation) and relation not in _RESERVED
        for tail, head in [(name_key(clean(str(a))), name_key(clean(str(b))))]
        if tail != head and {tail, head} <= concepts.keys()
    )
    return Annotation(context, concepts, list(relations)[:_MOST_RELATIONS])


def _is_in(name: str, haystack: str) -> bool:
    if len(name) not in _NAME_LENGTHS or name.lower() in FUNCTION_WORDS:
        return False
    return re.search(rf"(?<![a-z0-9]){re.escape(fold(name))}", haystack) is not None
