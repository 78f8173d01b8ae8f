"""From hits to a prompt: `choice` says what goes in and in which order, `page` what fits."""

from collections.abc import Sequence
from datetime import tzinfo

from spindle.recall.context.choice import candidates
from spindle.recall.context.page import fill
from spindle.recall.index import Index
from spindle.results import Context, Hit

_SHORTEST_LINE = 40  # tokens, about; says how many hits a budget can have room for
_MOST_HITS = 200


def hits_for(budget: int) -> int:
    return min(max(budget // _SHORTEST_LINE, 5), _MOST_HITS)


def assemble(
    question: str,
    hits: Sequence[Hit],
    budget: int,
    conversation: str | None,
    index: Index,
    zone: tzinfo,
    *,
    whole: bool = False,
) -> Context:
    return fill(candidates(question, hits, conversation, index), budget, zone, whole=whole)
