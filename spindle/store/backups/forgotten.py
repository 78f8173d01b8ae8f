"""Finding in a backup what a scope has since forgotten or unlinked, by the scope's tombstones.

A restore leaves that out, and the night's backups are rewritten without it.
"""

from collections.abc import Collection, Sequence, Set
from dataclasses import dataclass, replace

import polars as pl

from spindle.language import facets
from spindle.store.backups.saved_scope import SavedScope
from spindle.store.edges import KEY_COLUMNS
from spindle.store.erasure.forget import delete_memories
from spindle.store.erasure.tombstones import (
    distinctive_sentences,
    label_key,
    link_key,
    path_key,
    text_keys,
)
from spindle.store.schemas import TableName, schema
from spindle.store.scope_transfer import Tables
from spindle.store.snapshot import Snapshot, matching_rows
from spindle.store.usage_log import without_dangling_edges
from spindle.store.writer import Writer


@dataclass(frozen=True)
class Erasures:
    """A scope's tombstones, and what it holds in spite of them."""

    snapshot: Snapshot
    tombstones: pl.DataFrame
    memories: set[str]
    sources: set[str]
    folders: set[str]

    @classmethod
    def read(cls, snapshot: Snapshot) -> "Erasures":
        """Read them from a snapshot."""
        return cls(
            snapshot,
            snapshot.rows("tombstones"),
            set(snapshot.rows("nodes", ["id"])["id"]),
            set(snapshot.rows("sources", ["id"])["id"]),
            set(snapshot.rows("folders", ["path"])["path"]),
        )


def after_erasures(saved: SavedScope, erasures: Erasures) -> SavedScope:
    """Return a backup of a scope as if the scope's erasures had come before it."""
    tables, keys = saved.tables, set(erasures.tombstones["key"])
    # The ids find a file that was moved and edited between the backup and the `forget`.
    sources = forgotten_sources(tables["sources"], keys) | set(erasures.tombstones["source_id"])
    sources = (sources & set(tables["sources"]["id"])) - erasures.sources
    gone = forgotten_nodes(tables, sources, keys, erasures.memories)

    writer = _WriterInMemory(erasures.snapshot, saved)
    folders = set(writer.rows("sources", id=sources)["folder"]) - erasures.folders - {None}
    writer.delete("folders", writer.rows("folders", path=folders))
    delete_memories(writer, writer.rows("nodes", id=gone), sources)
    edges = writer.rows("edges")
    writer.delete("edges", edges.filter(is_unlinked(edges, keys)))
    writer.append("tombstones", erasures.tombstones.join(tables["tombstones"], "key", how="anti"))
    watermarks = replace(saved.watermarks, next_serial=writer.next_serial)
    uses = without_dangling_edges(saved.uses, writer)
    return replace(saved, tables=writer.frames, watermarks=watermarks, uses=uses)


def forgotten_sources(sources: pl.DataFrame, tombstones: Set[str]) -> set[str]:
    """Return the ids of those rows of `sources` whose path or bytes were forgotten."""
    rows = sources.select("id", "path", "digest").iter_rows()
    return {id for id, path, digest in rows if {path_key(path), digest} & tombstones}


def forgotten_nodes(
    saved: Tables, sources: Set[str], tombstones: Set[str], held: Set[str]
) -> set[str]:
    """Return the backup's memories that `forget` would have erased, had the scope held them.

    `sources` are the forgotten ones, and `held` the memories that the scope does hold.
    """
    if not tombstones:
        return set()
    nodes = saved["nodes"]
    absent = nodes.filter(~pl.col("id").is_in(list(held)))
    gone = {
        id
        for id, source_id in absent.select("id", "source_id").rows()
        if id in tombstones or source_id in sources
    }
    # A copy of a file gives the same words another id.
    gone |= _with_barred_text(absent.drop_nulls("source_id"), tombstones)
    # So does saying them twice. But what was said after the `forget` was meant to be kept.
    unknown = tombstones - set(saved["tombstones"]["key"])
    gone |= _with_barred_text(absent.filter(pl.col("source_id").is_null()), unknown)
    gone |= _of_barred_labels(absent, unknown)

    copies = saved["states"].select("id", "merged_into").drop_nulls().rows()
    parts = nodes.filter(pl.col("id") != pl.col("whole")).select("id", "whole").rows()
    wordings = absent.select("id", "rewords").drop_nulls().rows()
    while later := {id for id, earlier in wordings if earlier in gone} - gone:
        gone |= later
    gone |= {whole for id, whole in parts if id in gone}
    gone |= {survivor for id, survivor in copies if id in gone}
    gone |= {id for id, whole in parts if whole in gone}
    gone |= {id for id, survivor in copies if survivor in gone}
    return with_summaries(saved, gone) - held


def is_unlinked(edges: pl.DataFrame, tombstones: Set[str]) -> pl.Series:
    """Return a mask of the rows of `edges` that are a user's links, and were removed."""
    links = edges.filter(made_by="user").select("serial", *KEY_COLUMNS).iter_rows()
    return edges["serial"].is_in([serial for serial, *key in links if link_key(key) in tombstones])


def with_summaries(saved: Tables, ids: Set[str]) -> set[str]:
    """Return the ids, with those of all summaries above them."""
    covers = saved["edges"].filter(pl.col("relation") == "summary_of", pl.col("made_by") != "user")
    found = set(ids)
    while above := set(covers.filter(pl.col("head").is_in(found))["tail"]) - found:
        found |= above
    return found


def _with_barred_text(nodes: pl.DataFrame, tombstones: Set[str]) -> set[str]:
    rows = nodes.select("id", "text", "ref", place=pl.coalesce("source", "source_id", "id"))
    return {
        id
        for id, text, ref, place in (rows.iter_rows() if tombstones else ())
        if any(
            text_keys(part, place, ref) & tombstones
            for part in (text, *distinctive_sentences(text))
        )
    }


def _of_barred_labels(nodes: pl.DataFrame, tombstones: Set[str]) -> set[str]:
    """Return the memories of forgotten conversations and record sources, and their summaries."""
    quoted = nodes.select("id", "facets").explode("facets", empty_as_null=False)
    quoted = quoted.filter(pl.col("facets").str.starts_with(facets.QUOTING))
    quoted = quoted.select("id", source=pl.col("facets").str.strip_prefix(facets.QUOTING))
    labelled = pl.concat([nodes.select("id", "source").drop_nulls(), quoted])
    barred = [label for label in set(labelled["source"]) if label_key(label) in tombstones]
    return set(labelled.filter(pl.col("source").is_in(barred))["id"])


class _WriterInMemory(Writer):
    """A backup's tables, for the code that erases from a scope's. It is never published."""

    def __init__(self, snapshot: Snapshot, saved: SavedScope) -> None:
        super().__init__(snapshot.folder, snapshot.commit)
        self.frames, self._dimensions = dict(saved.tables), saved.dimensions
        self.next_serial = saved.watermarks.next_serial

    def add(self, name: TableName, rows: pl.DataFrame) -> None:
        columns = schema(name, self._dimensions)
        self.frames[name] = pl.concat([self.frames[name], rows.select(*columns).cast(columns)])

    def delete(self, name: TableName, rows: pl.DataFrame) -> None:
        is_deleted = pl.col("serial").is_in(rows["serial"].to_list())
        self.frames[name] = self.frames[name].filter(~is_deleted)

    def rows(
        self,
        name: TableName,
        columns: Sequence[str] | None = None,
        since: int = 0,
        /,
        **among: Collection[str] | None,
    ) -> pl.DataFrame:
        found = matching_rows(self.frames[name], since, among)
        return found.select(columns or found.columns)
