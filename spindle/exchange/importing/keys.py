"""Keyed facts: of the values that a key has had, the latest is current."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from spindle.store import lifecycle
from spindle.store.edges import as_edges, touching
from spindle.store.edits import Edit
from spindle.store.inbox import Entry
from spindle.store.snapshot import Snapshot
from spindle.store.states import State, read_state, read_states


def settle_keys(snapshot: Snapshot, entries: Sequence[Entry], now: datetime) -> None:
    """Record in each entry what its note supersedes by its key, or is superseded by."""
    keyed = [entry for entry in entries if entry.nodes[0].get("key")]
    keyed.sort(key=lambda entry: (entry.nodes[0]["at"], entry.nodes[0]["position"]))
    stored = snapshot.rows("nodes", ["key", "id", "at"], key={e.nodes[0]["key"] for e in keyed})
    states = read_states(snapshot, id=stored["id"].to_list())

    def state_of(id: str) -> State:
        """A night may have put a note without the key in a holder's place."""
        if id not in states:
            states[id] = read_state(snapshot, id)
        return states[id]

    holders: dict[str, dict[str, float]] = defaultdict(dict)  # by key: since when each has held it
    for key, id, at in stored.iter_rows():
        last = lifecycle.successor(id, lambda each: state_of(each).replaced_by)
        if state_of(last).stands_alone:
            holders[key][last] = max(at.timestamp(), holders[key].get(last, at.timestamp()))
    links = as_edges(touching(snapshot, [id for held in holders.values() for id in held]))

    def supersede(entry: Entry, old: str, new: str) -> None:
        edit, own = Edit("superseded", old), [e for e in links if old in (e.tail, e.head)]
        lifecycle.supersede(edit, states[old], states[new], own, made_by="user", keep_kind=True)
        states.update({id: states[id]._replace(**to) for id, (_, to) in edit.states.items()})
        links.extend(edge for _, edge in edit.edges if edge and edge.relation != "supersedes")
        entry.apply(edit)

    for entry in keyed:
        id, key, at = entry.nodes[0]["id"], entry.nodes[0]["key"], entry.nodes[0]["at"].timestamp()
        states[id], held = entry.states[0], holders[key]
        later = [
            h for h, since in held.items() if lifecycle.is_backdated(at, since, now.timestamp())
        ]
        if later:
            supersede(entry, id, later[0])
            continue
        for old in held:
            supersede(entry, old, id)
        holders[key] = {id: at}
