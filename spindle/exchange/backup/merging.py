"""What a backup adds to a scope that has been written to. No row that is there is changed.

Runs and their journal are not added: they tell of another history, and `undo` must go on meaning
this scope's latest night.
"""

from collections.abc import Set
from dataclasses import dataclass

import polars as pl

from spindle.exchange.backup.forgotten import forgotten_nodes, forgotten_sources, with_summaries
from spindle.exchange.backup.succession import fit_states
from spindle.store.edges import NAMING, edge_rows
from spindle.store.passages import stripped
from spindle.store.snapshot import Snapshot
from spindle.store.transfer import Tables

_EDGE = ["tail", "relation", "head"]


@dataclass(frozen=True)
class Addition:
    """Rows to add, and how many of the backup's memories are not among them, by cause."""

    tables: Tables
    already_there: int = 0
    forgotten: int = 0
    outdated: int = 0  # the scope has its own reading of their file, or a night had deleted them
    rivals: int = 0  # added, and current beside an older one that they would have superseded


def missing_from(scope: Snapshot, saved: Tables) -> Addition:
    there = set(scope.rows("nodes", ["id"])["id"])
    tombstones = set(scope.rows("tombstones", ["key"])["key"])
    files = scope.rows("sources", ["id", "path"])
    others = saved["sources"].filter(~_in("id", {*files["id"]}), ~_in("path", {*files["path"]}))
    barred = forgotten_sources(others, tombstones)
    sources = others.filter(~_in("id", barred))

    absent = saved["nodes"].filter(~_in("id", there))
    forgotten = forgotten_nodes(saved, barred, tombstones) - there
    outdated = _outdated(saved, absent, {*sources["id"]}, {*files["id"]}) - there - forgotten
    nodes = absent.filter(~_in("id", forgotten | outdated))
    # A model that was shown a document may have quoted any part of it.
    documents = set(absent.filter(_in("id", forgotten))["document"])
    shown = set(nodes.filter(_in("document", documents)).drop_nulls("model_context")["id"])
    nodes = _without_contexts(nodes, shown)

    edges = _edges(scope, saved, {*nodes["id"]}, shown, {*sources["id"], *files["id"]})
    edges, concepts = _anchored(scope, edges, saved["concepts"], there | {*nodes["id"]})
    fitted = fit_states(scope, saved, nodes, edges, there)
    added: Tables = {
        "nodes": nodes,
        "concepts": concepts,
        "edges": pl.concat([edges.drop("serial"), edge_rows(fitted.edges, "restore")]),
        "sources": sources,
        "folders": saved["folders"].filter(
            _in("path", {*sources["folder"].drop_nulls()} - {*scope.rows("folders")["path"]})
        ),
        # One for a memory or a file that this scope holds would take it at the next ingest.
        "tombstones": saved["tombstones"].filter(
            ~_in("key", tombstones | there), ~_in("source_id", {*files["id"]})
        ),
        "imports": saved["imports"].filter(~_in("key", {*scope.rows("imports", ["key"])["key"]})),
        "states": fitted.states,
    }
    known = len(saved["nodes"]) - len(absent)
    return Addition(added, known, len(forgotten), len(outdated), fitted.rivals)


def _outdated(saved: Tables, absent: pl.DataFrame, new: Set[str], own: Set[str]) -> set[str]:
    """Two versions of a file do not mix, and what is held only for `undo` has no use here."""
    has_a_place = _in("source_id", new) | (_in("source_id", own) & (pl.col("kind") != "passage"))
    ids = set(absent.drop_nulls("source_id").filter(~has_a_place)["id"])
    dropped = set(saved["states"].filter(status="deleted")["id"])
    copies = saved["states"].filter(_in("merged_into", dropped))["id"]
    return with_summaries(saved, ids) | dropped | set(copies)


def _without_contexts(nodes: pl.DataFrame, ids: Set[str]) -> pl.DataFrame:
    """As `erase_contexts` leaves them."""
    if not ids:
        return nodes
    bare = stripped(nodes.filter(_in("id", ids))).with_columns(digest="id")
    return pl.concat([nodes.filter(~_in("id", ids)), bare]).sort("serial")


def _edges(
    scope: Snapshot, saved: Tables, new: Set[str], stripped_of: Set[str], sources: Set[str]
) -> pl.DataFrame:
    """Those of the new memories, and a user's links. Any other that the scope lacks, it has cut."""
    edges = saved["edges"].filter(pl.col("source_id").is_null() | _in("source_id", sources))
    is_link = (pl.col("made_by") == "user") & (pl.col("relation") != "supersedes")
    drawn = edges.filter(pl.col("origin").is_null(), _in("tail", new) | _in("head", new) | is_link)
    found_by_a_model = edges.filter(_in("origin", new - stripped_of))
    lacking = drawn.join(scope.rows("edges", _EDGE), on=_EDGE, how="anti")
    # A memory that is there stays current, so no edge may say otherwise.
    true = (pl.col("relation") != "supersedes") | _in("head", new)
    return pl.concat([lacking.filter(true), found_by_a_model]).sort("serial")


def _anchored(
    scope: Snapshot, edges: pl.DataFrame, concepts: pl.DataFrame, nodes: Set[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The edges that will have both ends, and the new concepts that they keep alive."""
    known = set(scope.rows("concepts", ["id"])["id"])
    naming = edges.filter(
        _in("relation", {*NAMING}), _in("tail", nodes), pl.col("made_by") != "user"
    )
    concepts = concepts.filter(_in("id", set(naming["head"]) - known))
    ends = {*nodes, *known, *concepts["id"]}
    return edges.filter(_in("tail", ends), _in("head", ends)), concepts


def _in(column: str, values: Set[str]) -> pl.Expr:
    return pl.col(column).is_in(list(values)).fill_null(False)
