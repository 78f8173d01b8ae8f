"""The tables of a scope, and their columns.

Every row has a `serial`, which is given at its commit and never reused. Rows are added and deleted,
never changed in place, so a reader catches up by reading the serials that it has not seen. Deletes
name serials only, because Lance writes a delete's predicate to disk.
"""

from functools import cache
from typing import Any, Literal

import numpy as np
import polars as pl
import pyarrow as pa

FORMAT = 4
OLDEST_FORMAT = 3  # the first that was released

TableName = Literal[
    "nodes", "concepts", "edges", "sources", "folders", "tombstones", "imports", "states", "runs",
    "journal",
]  # fmt: skip

# The values of `stored_as`. A task or a fact that was found in a turn counts as a turn.
PASSAGE, NOTE, TURN, SUMMARY = "passage", "note", "turn", "summary"

_TIME = pl.Datetime("us", "UTC")
_TEXTS = pl.List(pl.String)
_PROVENANCE = {
    "source_id": pl.String,
    "extractor": pl.String,  # the reader and the version of the rules; no behaviour depends on it
    "model": pl.String,  # the language model and prompt, where one had a part
    "prompt": pl.String,
}

COLUMNS: dict[TableName, dict[str, Any]] = {
    # Also the `VECTOR_COLUMNS`, whose width is the embedder's.
    "nodes": {
        "id": pl.String,
        "kind": pl.String,  # when it was stored; `states` has the current one
        "stored_as": pl.String,  # how it came in: PASSAGE, NOTE, TURN or SUMMARY
        "role": pl.String,  # of a turn: user, assistant or tool
        "summarizes": pl.String,  # of a SUMMARY: turns, summaries, document or topic
        "imported_from": pl.String,  # the path of the file, for a note or a turn that was imported
        "rewords": pl.String,  # the id of the memory whose text this one corrects
        "key": pl.String,
        "ref": pl.String,
        "text": pl.String,
        "detail": pl.String,
        "title": pl.String,
        # A record's own `source`, or a turn's conversation. A file's path is in the `sources`
        # table instead, so that a move is cheap.
        "source": pl.String,
        "author": pl.String,
        "at": _TIME,
        "stored_at": _TIME,
        "told_start": _TIME,  # the time that the text speaks of: "yesterday", read against `at`
        "told_end": _TIME,
        "document": pl.String,  # shared by a file's passages, or by records with one `source`
        "whole": pl.String,  # shared by the chunks of one record, which count as one hit
        "position": pl.Int32,  # among the passages or imported entries of its file, from 0
        "part": pl.String,  # of a large file; see `spindle.store.source_parts`
        "sequence": pl.Int64,  # its number in the inbox
        "level": pl.Int32,  # of a SUMMARY: 1, and one more for each layer of summaries under it
        "content": pl.String,
        "confidence": pl.Float64,
        "pages": pl.List(pl.Int32),
        "headings": _TEXTS,
        "lines": pl.List(pl.Int32),
        "context": pl.String,  # its title and heading path
        "digest": pl.String,  # of what was embedded; int8 vectors vary too much to compare
        "terms": _TEXTS,
        "facets": _TEXTS,  # what a cue in a question can name: author, title, article
        "tags": _TEXTS,  # a note's, or a record's or front matter's; see also `sources`
        "metadata": pl.String,  # likewise, as a JSON object
        **_PROVENANCE,
        "model_context": pl.String,
    },
    # Concepts are kept apart from `nodes` because they are more numerous and have no vector. The
    # edges that reach one tell where it came from, and it is deleted with the last of them.
    "concepts": {"id": pl.String, "key": pl.String, "text": pl.String, "stored_at": _TIME},
    "edges": {
        "tail": pl.String,
        "relation": pl.String,
        "head": pl.String,
        "weight": pl.Float32,
        "made_by": pl.String,  # rule, model or user
        **_PROVENANCE,
        "restored_at": pl.Float64,
        "origin": pl.String,  # the passage in which a model found it
    },
    "sources": {
        "id": pl.String,
        "path": pl.String,
        "folder": pl.String,  # the ingested folder that it was found in; null if it was named
        "digest": pl.String,  # of the file's bytes
        "status": pl.String,  # archived once the file has vanished
        "complete": pl.Boolean,  # False where a part was left out, so the next run tries again
        "rules": pl.Int32,  # the version of the enrichment rules
        "stored_at": _TIME,
        "vision": pl.String,  # `ingest.vision`, if a model read every page that it was to
        "seen": pl.Int32,  # how many pages the model read
        "encoding": pl.String,  # that setting, or "guessed"; null if the bytes show their own
        "tags": _TEXTS,  # given to `ingest`; kept here, so that changing them rewrites no passage
        "parts": pl.String,  # of a large file, as a JSON list of `StoredPart`s
    },
    "folders": {"path": pl.String, "tags": _TEXTS},  # null tags: those of the folder above it
    # `key` is a passage's id, or the digest of a source's path or bytes: never text.
    "tombstones": {"key": pl.String, "source_id": pl.String},
    # What imports have brought in, even if it has since been deleted. `key` and `file` are digests.
    # The row of a file's line also has the id of its `memory`, and what became of the `line`.
    "imports": dict.fromkeys(("key", "file", "memory", "line"), pl.String),
    # See `State`. Its times are seconds since 1970.
    "states": {
        **dict.fromkeys(("id", "kind", "status", "superseded_by", "merged_into"), pl.String),
        **dict.fromkeys(("pinned", "done", "pruned", "covered", "inferred"), pl.Boolean),
        **dict.fromkeys(("settled", "doubts_due"), pl.Boolean),
        **dict.fromkeys(("restored_at", "faded_at", "archived_at", "dropped_at"), pl.Float64),
        "confirmed": pl.Int32,
    },
    "runs": {
        "id": pl.String,
        "number": pl.Int64,
        "at": _TIME,
        "stages": _TEXTS,
        "status": pl.String,
        "counts": pl.String,  # JSON, as are the next two
        "before": pl.String,
        "models": pl.String,
    },
    "journal": dict.fromkeys(("run", "action", "id", "reason", "other", "changes"), pl.String),
}
VECTOR_COLUMNS = ("vector", "sentence_vectors")  # what the embedder makes for a row of `nodes`
TIME_COLUMNS = tuple(name for name, type in COLUMNS["nodes"].items() if type == _TIME)
# An `Item` is made from the `ITEM_COLUMNS`. It has the `VERBATIM_COLUMNS` as fields, unchanged.
VERBATIM_COLUMNS = (
    *("id", "key", "ref", "text", "detail", "title", "author", "at", "stored_at"),
    *("content", "confidence"),
)
ITEM_COLUMNS = (
    *VERBATIM_COLUMNS,
    *("source", "source_id", "pages", "headings", "lines", "position", "whole"),
    *("model_context", "stored_as", "role", "imported_from", "tags", "metadata"),
)
# Of two memories with the same time, this tells which came later.
TIE_BREAK = pl.coalesce("sequence", "position", 0)

# The inbox table is outside the commit record; see `spindle.store.inbox`.
INBOX_SCHEMA = pa.schema({"number": pa.int64(), "entry": pa.large_string(), "vectors": pa.binary()})


def schema(table: TableName, dimensions: int) -> pl.Schema:
    """Return all of a table's columns, with `serial` and, for `nodes`, the `VECTOR_COLUMNS`."""
    vectors: dict[str, Any] = {}
    if table == "nodes":
        vectors = {"vector": pl.Array(pl.Float32, dimensions), "sentence_vectors": pl.Binary}
    return pl.Schema({"serial": pl.Int64, **COLUMNS[table], **vectors})


def frame(table: TableName, rows: list[dict[str, Any]]) -> pl.DataFrame:
    """Return rows for a table, with null in the columns that the dictionaries leave out."""
    # Arrow builds list columns from Python five times quicker than polars does, and polars takes
    # a stream without waking its threads.
    return pl.DataFrame(pa.Table.from_pylist(rows, _arrow_schema(table)).to_reader())


def node_rows(nodes: list[dict[str, Any]]) -> pl.DataFrame:
    """Return rows for `nodes`, from dictionaries that each have a `vector`."""
    vectors = pl.Series("vector", np.stack([node["vector"] for node in nodes]))
    sentences = [node.get("sentence_vectors") for node in nodes]
    return frame("nodes", nodes).hstack(
        [vectors, pl.Series("sentence_vectors", sentences, pl.Binary)]
    )


def frame_of(columns: dict[str, Any], rows: list[dict[str, Any]]) -> pl.DataFrame:
    """Like `frame`, for columns that are not those of a current table."""
    return pl.DataFrame(pa.Table.from_pylist(rows, pl.DataFrame(schema=columns).to_arrow().schema))


@cache
def _arrow_schema(table: TableName) -> pa.Schema:
    return pl.DataFrame(schema=COLUMNS[table]).to_arrow().schema
