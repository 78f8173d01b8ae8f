"""Forgetting: leave a tombstone with no text in it, delete the rows, and purge them from disk."""

from collections.abc import Collection
from pathlib import Path

import polars as pl

from spindle.errors import InvalidInput
from spindle.ids import random_id
from spindle.results import Report
from spindle.store import usage
from spindle.store.changes import Source, drop_folders, read_sources
from spindle.store.items import unknown_id
from spindle.store.naming import is_within, named_passages, resolved
from spindle.store.removal import remove_nodes, summaries_over
from spindle.store.schemas import frame
from spindle.store.states import read_states
from spindle.store.tombstones import occurring, path_key, sentences, text_tombstones
from spindle.store.writer import Writer

_NODE = ["serial", "id", "source_id", "source", "text", "detail", "kind"]
_REMAINS = (
    "Part of it is also in other memories, as their text, title, heading or table header. "
    "Recall it to find them, and forget them or their source too."
)


def forget_item(writer: Writer, id: str) -> Report:
    """Erase a memory with its merged copies; if it is part of a record or a turn, the whole."""
    state = read_states(writer, id=[id]).get(id)
    survivor = (state and state.merged_into) or id
    ids = [survivor, *read_states(writer, merged_into=[survivor])]
    wholes = writer.rows("nodes", ["whole"], id=ids)["whole"].to_list()
    if not wholes and len(writer.rows("concepts", ["id"], id=[id])):
        raise InvalidInput(f"{id} is a concept. It goes with the last memory that mentions it.")
    if not wholes:
        raise unknown_id(id, writer.commit.scope)
    return _erase(writer, writer.rows("nodes", _NODE, whole=wholes), [], anywhere=True)


def forget_source(writer: Writer, name: str | Path) -> Report:
    ids, sources = named_passages(writer, name)
    if sources:
        root = resolved(name)
        drop_folders(
            writer, [path for path in writer.rows("folders")["path"] if is_within(path, root)]
        )
    return _erase(writer, writer.rows("nodes", _NODE, id=ids), sources)


def forget_everything(writer: Writer) -> Report:
    writer.delete("folders", writer.rows("folders"))
    writer.delete("journal", writer.rows("journal", ["serial"]))
    for path in usage.files(writer.folder):
        path.unlink(missing_ok=True)
    return _erase(writer, writer.rows("nodes", _NODE), read_sources(writer))


def _erase(
    writer: Writer, nodes: pl.DataFrame, sources: Collection[Source], *, anywhere: bool = False
) -> Report:
    ids = nodes["id"].to_list()
    quoting = pl.col("id").is_in([*ids, *summaries_over(writer, ids)])
    kept = writer.rows("nodes", ["id", "text", "detail", "title", "headings", "context"])
    kept = kept.filter(~quoting)
    places = pl.concat_str(
        "title", pl.col("headings").list.join("\n"), "context", "detail", ignore_nulls=True
    )
    kept_texts = pl.concat([kept["text"], kept.select(text=places)["text"].unique()])
    own = nodes.filter(pl.col("kind") != "summary")  # a summary's sentences are its members'
    tombstones = text_tombstones(own, kept_texts, anywhere=anywhere) + [
        {"key": key, "source_id": source.id}
        for source in sources
        for key in (path_key(source.path), source.digest)
    ]
    writer.append(
        "tombstones",
        pl.concat([frame("tombstones", tombstones), nodes.select(key="id", source_id="source_id")]),
    )
    remove_nodes(writer, ids)
    writer.delete("sources", writer.rows("sources", ["serial"], id=[s.id for s in sources]))
    writer.publish(purge=True)
    remains = anywhere and occurring({s for t in nodes["text"] for s in sentences(t)}, kept_texts)
    passages = int((nodes["kind"] == "passage").sum())
    warnings = (_REMAINS,) if remains else ()
    return erasure_report(len(sources), passages, len(nodes) - passages, warnings)


def erasure_report(
    sources: int = 0, passages: int = 0, notes: int = 0, warnings: tuple[str, ...] = ()
) -> Report:
    counts = {"sources_forgotten": sources, "passages_forgotten": passages}
    return Report(random_id(), counts | {"notes_forgotten": notes}, warnings=warnings)
