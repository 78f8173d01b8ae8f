"""Keyed facts: of the values that a key has had, the latest is current."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from spindle.store.edges import Edge, as_edges, handed_over, touching
from spindle.store.snapshot import Snapshot
from spindle.store.states import State, read_states


def settle_keys(
    snapshot: Snapshot, nodes: Sequence[Mapping[str, Any]], states: dict[str, State], now: datetime
) -> list[Edge]:
    """Marks in `states` what the new nodes supersede, or are superseded by. Returns the edges."""
    keyed = sorted((n for n in nodes if n.get("key")), key=lambda node: (node["at"], node["index"]))
    stored = snapshot.rows("nodes", ["key", "id", "at"], key={node["key"] for node in keyed})
    holders: dict[str, dict[str, datetime]] = defaultdict(dict)
    before = read_states(snapshot, id=stored["id"].to_list())
    for key, id, at in stored.iter_rows():
        if id in before and (heir := _heir(snapshot, before[id], before)).stands_alone:
            holders[key][heir.id] = max(at, holders[key].get(heir.id, at))
    links = as_edges(touching(snapshot, [id for held in holders.values() for id in held]))

    edges = []
    for node in keyed:
        new, held = node["id"], holders[node["key"]]
        if later := [id for id, at in held.items() if node["at"] < at <= now]:
            states[new] = states[new]._replace(superseded_by=later[0])
            edges.append(Edge(later[0], "supersedes", new, made_by="user"))
            continue
        for old in held:
            state = states.get(old) or before[old]
            states[old] = state._replace(superseded_by=new)
            states[new] = states[new]._replace(pinned=states[new].pinned or state.pinned)
            passed = handed_over(
                [edge for edge in links if old in (edge.tail, edge.head)], old, new
            )
            links += passed
            edges += [Edge(new, "supersedes", old, made_by="user"), *passed]
        holders[node["key"]] = {new: node["at"]}
    return edges


def _heir(snapshot: Snapshot, state: State, known: dict[str, State]) -> State:
    """A night may have put a note without the key in its place. `known` gains what is read."""
    seen = {state.id}
    while (on := state.merged_into or state.superseded_by) and on not in seen:
        seen.add(on)
        if on not in known:
            known |= read_states(snapshot, id=[on])
        state = known.get(on, state)
    return state
