"""Keeping summaries from crowding out the memories that they quote."""

import numpy as np

from spindle.recall.graph import SUMMARY_OF
from spindle.recall.index import Index
from spindle.recall.postings import Floats, Mask, best_of
from spindle.tuning import Tuning

_CHECKED = 50  # the best-matching summaries; the others are too far down to crowd anything


def give_way(standings: Floats, visible: Mask, index: Index, tuning: Tuning) -> Mask:
    """Marks the summaries down. Returns what stays visible: a summary does only if nothing
    visible under it matches nearly as well, as when its episodes have faded."""
    summaries = np.flatnonzero(index.is_summary & visible)
    if not len(summaries):
        return visible
    best = summaries[best_of(standings[summaries], _CHECKED)]
    arcs = index.graph.arcs_from(best)
    down = (arcs.ways == SUMMARY_OF) & visible[np.maximum(arcs.heads, 0)]
    above, below = arcs.tails[down], arcs.heads[down]
    staying = visible.copy()
    staying[above[standings[below] >= tuning.summary * standings[above]]] = False
    standings[summaries] = np.minimum(standings[summaries], tuning.summary * standings[summaries])
    return staying
