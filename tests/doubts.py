"""Putting a doubt into a store, whatever a night's rules would make of the pair."""

from spindle.store.edges import MAY_UPDATE, Edge
from spindle.store.edits import Edit, apply_edits
from spindle.store.scope import Scope


def doubt(memory, later, earlier, weight=0.8, relation=MAY_UPDATE):
    edit = Edit("linked", later.id)
    edit.edges.append((None, Edge(later.id, relation, earlier.id, weight)))
    with Scope.at(memory.store, memory.scope).writing() as writer:
        apply_edits(writer, [edit], "test")
        writer.publish()
