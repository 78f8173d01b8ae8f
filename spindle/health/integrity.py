"""Whether a scope's tables can be read, and agree with each other."""

import os
from collections.abc import Iterator

import numpy as np
import polars as pl

from spindle.health.finding import Finding
from spindle.store.schemas import COLUMNS
from spindle.store.scope import Scope
from spindle.store.snapshot import Snapshot

_RESTORE = (
    "Restore the store from a backup, or `spindle export` what is left and import that into a new "
    "store. Please report it."
)
_BATCH = 8192  # rows held at once


def check_store(scope: Scope) -> Iterator[Finding]:
    found = scope.read(lambda snapshot: (snapshot.commit, _faults(scope, snapshot)))
    if found is None:
        return
    commit, faults = found
    for fault, count in faults.items():
        if count:
            yield Finding("store", "error", f"{fault}: {count:,}.", _RESTORE)
    if not any(faults.values()):
        yield Finding("store", "ok", f"Whole, in format {commit.format}, at {scope.store}.")
    if commit.purge_due:
        remedy = "`spindle sleep --only compact` finishes it."
        yield Finding("store", "warning", "A `forget` has not purged the disk yet.", remedy)
    if not os.access(scope.folder, os.W_OK):
        remedy = f"Give yourself leave to write to {scope.store}."
        yield Finding("store", "warning", "It is read-only, so it can only recall.", remedy)
    if os.name != "nt" and all(path.stat().st_mode & 0o055 for path in (scope.store, scope.folder)):
        yield Finding("store", "warning", "Others can read it.", f"chmod 700 {scope.store}")


def _faults(scope: Scope, snapshot: Snapshot) -> dict[str, int]:
    """It reads every row, so a damaged file shows too."""
    bad_vectors = 0
    for name in COLUMNS:
        for batch in snapshot.table(name).search().to_batches(_BATCH):
            if name == "nodes" and len(batch):
                lengths = np.linalg.norm(pl.DataFrame(batch)["vector"].to_numpy(), axis=1)
                bad_vectors += int((~np.isclose(lengths, 1, atol=0.01)).sum())
    scope.inbox.pending(snapshot.commit)
    nodes = snapshot.rows("nodes", ["id", "source_id"])
    states = snapshot.rows("states", ["id", "superseded_by", "merged_into"])
    edges = snapshot.rows("edges", ["tail", "head"])
    memories, concepts = set(nodes["id"]), set(snapshot.rows("concepts", ["id"])["id"])
    sources = set(snapshot.rows("sources", ["id"])["id"])
    ends = memories | concepts

    def outside(values: pl.Series, known: set[str]) -> int:
        return int((~values.drop_nulls().is_in(known)).sum())

    return {
        "Memories stored twice": len(nodes) - len(memories) + len(states) - states["id"].n_unique(),
        "Vectors that are damaged": bad_vectors,
        "Edges that lead nowhere": outside(edges["tail"], ends) + outside(edges["head"], ends),
        "States that name no memory": sum(outside(column, memories) for column in states),
        "Passages without a source": outside(nodes["source_id"], sources),
        "Notes without a state": outside(
            nodes.filter(pl.col("source_id").is_null())["id"], set(states["id"])
        ),
    }
