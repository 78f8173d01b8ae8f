"""The states of a backup's memories, made to fit a scope with memories of its own."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from spindle.store import lifecycle
from spindle.store.edges import Edge
from spindle.store.edits import Edit
from spindle.store.snapshot import Snapshot
from spindle.store.states import State, as_states, read_states, state_rows
from spindle.store.transfer import Tables


@dataclass(frozen=True)
class Fitted:
    states: pl.DataFrame
    edges: list[Edge]  # from a key's holder in the scope to its older values in the backup
    rivals: int


def fit_states(
    scope: Snapshot, saved: Tables, nodes: pl.DataFrame, edges: pl.DataFrame, there: Set[str]
) -> Fitted:
    """For the `nodes` that are added. None points at a memory that the scope will not have."""
    theirs = as_states(saved["states"])
    ours, new = read_states(scope), set(nodes["id"])
    present, covered = {*there, *new}, set(edges.filter(relation="summary_of")["head"])
    states = {}
    for id, state in theirs.items():
        if id in new:
            survivor = state.merged_into if state.merged_into in present else None
            if survivor in ours:
                survivor = ours[survivor].merged_into or survivor
            states[id] = state._replace(
                superseded_by=_successor(state, theirs, present),
                merged_into=survivor,
                covered=state.covered and id in covered,
            )

    current = {id for id, s in ours.items() if s.stands_alone and not s.superseded_by}
    rivals = {_successor(theirs[id], theirs, present) for id in current & theirs.keys()}
    holders, history = _holders(scope, current), []
    for id, key, at in nodes.select("id", "key", "at").drop_nulls().iter_rows():
        if key in holders and id in states and states[id].stands_alone:
            holder, held_since = holders[key]
            if at > held_since:
                rivals.add(id)
            elif not states[id].superseded_by:
                edit = Edit("superseded", id)  # of which the holder's part is not applied
                lifecycle.supersede(edit, states[id], ours[holder], [], made_by="user")
                states[id] = states[id]._replace(**edit.states[id][1])
                history += [new for _, new in edit.edges if new]
    contending = [id for id, state in states.items() if id in rivals and not state.superseded_by]
    for id in contending:  # so that the next night compares them
        states[id] = states[id]._replace(settled=False)
    return Fitted(state_rows(states.values()), history, len(contending))


def _successor(state: State, states: Mapping[str, State], present: Set[str]) -> str | None:
    """A successor that is left out passes its place on, as one that is forgotten does."""
    line = lifecycle.successors(state.id, lambda id: states.get(id, State(id)).superseded_by)
    return next((id for id in line if id in present), None)


def _holders(scope: Snapshot, current: Set[str]) -> dict[str, tuple[str, datetime]]:
    keyed = scope.rows("nodes", ["id", "key", "at"], id=current).drop_nulls().sort("at")
    return {key: (id, at) for id, key, at in keyed.iter_rows()}
