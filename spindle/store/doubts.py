"""How a doubt is named to callers. The doubt itself is an edge: see `edges.DOUBTS`."""

from spindle.ids import make_id
from spindle.results import DoubtKind
from spindle.store.edges import MAY_CLOSE, MAY_REPEAT, MAY_UPDATE, Edge

KINDS: dict[str, DoubtKind] = {MAY_UPDATE: "update", MAY_REPEAT: "same", MAY_CLOSE: "done"}


def doubt_id(relation: str, later: str, earlier: str) -> str:
    """Return the id that `settle` takes. It is the same before and after a night."""
    return make_id("doubt", relation, later, earlier)


def id_of(doubt: Edge) -> str:
    """Return the id of the doubt that an edge stands for."""
    return doubt_id(doubt.relation, doubt.tail, doubt.head)
