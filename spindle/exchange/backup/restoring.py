"""Restoring a backup: the whole file is checked, and then each scope is one commit."""

from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from spindle import progress
from spindle.clock import Clock
from spindle.errors import SpindleError, Unreadable
from spindle.exchange.backup.lines import opened, verify
from spindle.exchange.backup.merging import Addition, missing_from
from spindle.exchange.backup.reading import Saved, read_scopes
from spindle.ids import random_id
from spindle.models.embedder import Embedder, Vectors, load_embedder
from spindle.models.node_vectors import EMBEDDED_COLUMNS, embed_nodes
from spindle.results import Failure, Report
from spindle.settings import Settings
from spindle.store import transfer, usage
from spindle.store.scope import Scope
from spindle.store.snapshot import Snapshot

COUNTS = ("scopes", "memories", "edges", "sources", "embedded", "already_there", "left_out")

_BATCH = 256  # memories embedded between two reports of progress
_WARNINGS = {
    "forgotten": "{count:,} of the backup's memories stay out, since scope {scope!r} has forgotten "
    "them or what they quote. A new scope would take them all.",
    "outdated": "{count:,} of the backup's memories stay out, since scope {scope!r} has its own "
    "version of their file, or a night had deleted them.",
    "rivals": "{count:,} of the backup's memories update one that scope {scope!r} has, which was "
    "not changed. Both are current until a night or `spindle update` settles it.",
}


def restore(path: str | Path, scope: Scope, settings: Settings, clock: Clock) -> Report:
    """A backup of one scope goes into `scope`; one of all scopes, into its store by their names.

    A file that is refused is in the report's `failures`, as is one of several scopes that cannot
    be written to.
    """
    counts = Counter(dict.fromkeys(COUNTS, 0))
    failures, warnings = list[Failure](), list[str]()
    try:
        with opened(path) as file:
            header = verify(file)
            for saved in read_scopes(file):
                target = Scope.at(scope.store, saved.name) if header.all_scopes else scope
                try:
                    added, embedded = _restore_scope(saved, target, settings, clock)
                except SpindleError as error:
                    if not header.all_scopes:
                        raise
                    failures.append(Failure(str(path), f"scope {saved.name!r}: {error}"))
                    continue
                counts.update(_counts(added), scopes=1, embedded=embedded)
                warnings += [
                    text.format(count=count, scope=target.name)
                    for cause, text in _WARNINGS.items()
                    if (count := getattr(added, cause))
                ]
    except Unreadable as error:
        failures.append(Failure(str(path), str(error)))
    except OSError as error:
        failures.append(Failure(str(path), f"cannot be read: {error.strerror}"))
    return Report(random_id(), dict(counts), tuple(failures), tuple(warnings))


def _restore_scope(
    saved: Saved, scope: Scope, settings: Settings, clock: Clock
) -> tuple[Addition, int]:
    """Returns what was added, and how many memories were embedded for it."""

    def addition(snapshot: Snapshot) -> Addition:
        unused = transfer.is_unused(snapshot)
        return Addition(saved.tables) if unused else missing_from(snapshot, saved.tables)

    embedder, commit = load_embedder(settings.embedder), scope.head()
    identity, width, again = saved.embedder, saved.dimensions, None
    if (commit.embedder if commit else embedder.identity) != saved.embedder:
        if commit:
            scope.require_embedder(commit, embedder.identity)
        again = _Reembedding(embedder)
        identity, width = embedder.identity, again.width
        again.of((scope.read(addition) or Addition(saved.tables)).tables["nodes"])  # with no lock

    with scope.writing((identity, width)) as writer:
        added, is_copy = addition(writer), transfer.is_unused(writer)
        nodes = transfer.renumbered(added.tables["nodes"], saved.tables["nodes"], writer)
        tables: transfer.Tables = {**added.tables, "nodes": again.of(nodes) if again else nodes}
        if is_copy:
            transfer.fill(writer, tables, saved.watermarks)
        else:
            for name, rows in tables.items():
                writer.append(name, rows)
            if len(nodes):
                writer.note_use([clock().timestamp()])
        writer.publish()
    if is_copy and saved.uses:
        usage.record(scope.folder, saved.uses)
    return added, len(nodes) if again else 0


class _Reembedding:
    """It keeps its vectors, so that under the lock it embeds only what has changed meanwhile."""

    def __init__(self, embedder: Embedder) -> None:
        self.width = embedder.embed(["width"]).shape[1]
        self._embedder = embedder
        self._made: dict[tuple[str, str | None], Vectors] = {}

    def of(self, nodes: pl.DataFrame) -> pl.DataFrame:
        if nodes.is_empty():
            return nodes
        keys = nodes.select("id", "model_context").rows()
        due = nodes.select("id", *EMBEDDED_COLUMNS).filter([key not in self._made for key in keys])
        for start in range(0, len(due), _BATCH):
            progress.advance("memories", start, len(due))
            rows = due.slice(start, _BATCH).to_dicts()
            with progress.watched_by(None):
                vectors = embed_nodes(rows, self._embedder, cut_to_fit=False)
            for row, vector in zip(rows, vectors, strict=True):
                self._made[row["id"], row["model_context"]] = vector
        return nodes.with_columns(vector=pl.Series(np.stack([self._made[key] for key in keys])))


def _counts(added: Addition) -> dict[str, int]:
    return {
        "memories": len(added.tables["nodes"]),
        "edges": len(added.tables["edges"]),
        "sources": len(added.tables["sources"]),
        "already_there": added.already_there,
        "left_out": added.forgotten + added.outdated,
    }
