"""Finding the turn or note that may have finished an open task, while nobody has settled it."""

import numpy as np

from spindle.index.graph import LINKED_BACK
from spindle.index.integer_types import Slot
from spindle.index.scope_index import Index
from spindle.store.edges import DISTINCT, MAY_CLOSE, REVIEW_THRESHOLD


def possible_report(index: Index, task: Slot) -> str | None:
    """Return the id of the likeliest report that is worth a review, and of two the later."""
    graph = index.graph
    if not (index.states["open_task"][task] and graph.has_relation((MAY_CLOSE,))):
        return None
    arcs = graph.arcs_from(np.array([task]), arc_type=LINKED_BACK)
    relations = map(graph.relation, arcs.edges.tolist())
    links = list(zip(relations, arcs.heads.tolist(), arcs.weights.tolist(), strict=True))
    distinct = {other for relation, other, _ in links if relation == DISTINCT}
    reports = [
        (weight, index.last_said(other), index.id(other))
        for relation, other, weight in links
        if relation == MAY_CLOSE
        and weight >= REVIEW_THRESHOLD
        and other not in distinct
        and index.states.of(index.id(other)).status == "active"
    ]
    return max(reports)[-1] if reports else None
