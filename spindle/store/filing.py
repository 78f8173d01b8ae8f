"""Moving the inbox's entries, as they are, into the tables. Every writer does it first, so that
nothing else which writes has to know of the inbox."""

from collections.abc import Sequence

from spindle.store.edges import edge_rows, existing, read_edges
from spindle.store.inbox import Entry, node_rows
from spindle.store.schemas import frame
from spindle.store.states import State, read_states, write_states
from spindle.store.writer import Writer


def file_entries(writer: Writer, entries: Sequence[Entry]) -> None:
    """An entry may point at what was forgotten while it was on its way. That part is left out."""
    named = read_states(writer, id={id for entry in entries for id in entry.named})
    survivors = {id: state.merged_into for id, state in named.items() if state.merged_into}
    entries = [entry.redirected(survivors) for entry in entries]
    if nodes := [node for entry in entries for node in entry.nodes]:
        writer.append("nodes", node_rows(nodes))
    concepts = {c["id"]: c for entry in reversed(entries) for c in entry.concepts}
    known = set(writer.rows("concepts", ["id"], id=concepts.keys())["id"])
    writer.append(
        "concepts", frame("concepts", [c for c in concepts.values() if c["id"] not in known])
    )

    edges = {edge.key: edge for entry in entries for edge in entry.edges}
    patched = {id for entry in entries for id in entry.patches}
    there = existing(writer, {end for tail, _, head in edges for end in (tail, head)} | patched)
    stored = {edge.key for edge in read_edges(writer, tail={tail for tail, _, _ in edges})}
    fresh = [e for e in edges.values() if {e.tail, e.head} <= there and e.key not in stored]
    writer.append("edges", edge_rows(fresh, "inbox"))

    states = read_states(writer, id=patched)
    for entry in entries:
        for state in entry.states:
            heir = state.superseded_by if state.superseded_by in there else None
            states[state.id] = state._replace(superseded_by=heir)
        for id in entry.patches.keys() & there:
            states[id] = states.get(id, State(id))._replace(**entry.patches[id])
    write_states(writer, states.values())
    writer.note_use(entry.stored_at for entry in entries)
    writer.amend(filed=entries[-1].number)
