"""`forget`: working out what goes with a memory, a source or the whole scope, and deleting it.

Each function leaves tombstones and commits. Upkeep then purges the deleted rows from the disk.
"""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path

import polars as pl

from spindle.errors import InvalidInput
from spindle.ids import random_id
from spindle.language import facets
from spindle.results import Report
from spindle.store import usage_log
from spindle.store.edits import Edit
from spindle.store.erasure.node_removal import drop_unmentioned, remove_nodes, summaries_over
from spindle.store.erasure.tombstones import (
    distinctive_sentences,
    found_in,
    label_key,
    link_key,
    path_key,
    text_tombstones,
)
from spindle.store.integrity.set_aside import was_lost
from spindle.store.items import unknown_id
from spindle.store.memory_rows import without_model_context
from spindle.store.night_journal import drop_dangling_links
from spindle.store.schemas import frame
from spindle.store.source_changes import Source, drop_folders, read_sources
from spindle.store.source_lookup import is_within, memories_of_source, resolve_path
from spindle.store.states import read_state, read_states
from spindle.store.writer import Writer

_COLUMNS = ["serial", "id", "source_id", "source", "ref", "text", "kind", "document", "whole"]
_AROUND_TEXT = ("title", "context", "detail", "metadata")
_REMAINS_WARNING = (
    "Part of it is also in other memories, as their text, title, heading, table header or "
    "metadata. Recall it to find them, and forget them or their source too."
)
_CONTEXTS_WARNING = (
    "A model had seen it when it wrote the context of {:,} other passages, so those contexts went "
    "too. `spindle backfill` writes them again."
)


def forget_item(writer: Writer, id: str, is_backed_up: Callable[[str], bool]) -> Report:
    """Erase a memory with its merged copies and earlier wordings, and its turn or record.

    Other memories that were found in that turn stay, unless it is the turn that is forgotten.
    `is_backed_up` is asked about an id that the scope lacks.
    """
    ids = _with_copies(writer, [read_state(writer, id).merged_into or id])
    rows = writer.rows("nodes", _COLUMNS, id=_with_earlier_wordings(writer, ids))
    if rows.is_empty() and len(writer.rows("concepts", ["id"], id=[id])):
        raise InvalidInput(f"{id} is a concept.", "It goes with the last memory that mentions it.")
    if rows.is_empty() and _is_kept_elsewhere(writer, id, is_backed_up):
        writer.append("tombstones", frame("tombstones", [{"key": id}]))
        writer.amend(erasures=writer.commit.erasures + 1)
        writer.publish(purge=True)
        return erasure_report(notes=1)
    if rows.is_empty():
        raise unknown_id(id, writer.commit.scope)
    entire = rows.filter((pl.col("id") == pl.col("whole")) | pl.col("source_id").is_not_null())
    parts = writer.rows("nodes", ["id"], whole=entire["whole"].to_list())["id"]
    turns = _with_copies(writer, rows["whole"].to_list())
    return _erase(
        writer, writer.rows("nodes", _COLUMNS, id={*rows["id"], *parts, *turns}), [], anywhere=True
    )


def forget_source(writer: Writer, name: str | Path) -> Report:
    """Erase the memories of the file, folder or conversation that a name means."""
    # A summary outlives the turns that it quotes, so it may be all that is left of a conversation.
    summaries = writer.rows("nodes", ["id", "facets"], kind=["summary"])
    quoted = summaries.explode("facets", empty_as_null=False)
    quoted = quoted.filter(pl.col("facets").str.starts_with(facets.QUOTING))
    quoted = quoted.select("id", label=pl.col("facets").str.strip_prefix(facets.QUOTING))
    ids, sources, labels = memories_of_source(writer, name, set(quoted["label"]))
    quoting = quoted.filter(pl.col("label").is_in(labels))["id"]
    if sources:
        root = resolve_path(name)
        drop_folders(
            writer, [path for path in writer.rows("folders")["path"] if is_within(path, root)]
        )
    nodes = writer.rows("nodes", _COLUMNS, id=[*ids, *quoting])
    # A backup may hold turns of it that a night has deleted since, which have no tombstones.
    used = set(labels) & {*nodes["source"], *quoted["label"]}
    writer.append("tombstones", frame("tombstones", [{"key": label_key(each)} for each in used]))
    return _erase(writer, nodes, sources)


def forget_everything(writer: Writer) -> Report:
    """Erase all of a scope's memories, with its folders, journal and usage log."""
    writer.delete("folders", writer.rows("folders"))
    writer.delete("journal", writer.rows("journal", ["serial"]))
    for path in usage_log.files(writer.folder):
        path.unlink(missing_ok=True)
    return _erase(writer, writer.rows("nodes", _COLUMNS), read_sources(writer))


def delete_memories(writer: Writer, nodes: pl.DataFrame, sources: Collection[str]) -> int:
    """Delete nodes, the sources with some ids, and all that was made from them.

    Return how many other passages lost a model's context. The caller publishes.
    """
    ids = nodes["id"].to_list()
    writer.delete("edges", writer.rows("edges", ["serial"], origin=ids))
    remove_nodes(writer, ids)
    writer.delete("sources", writer.rows("sources", ["serial"], id=sources))
    contexts = _erase_model_contexts(writer, set(nodes.drop_nulls("source_id")["document"]))
    drop_dangling_links(writer)
    return contexts


def bar_removed_links(writer: Writer, edits: Iterable[Edit]) -> None:
    """Leave a tombstone for each user's link that the edits removed, so that no restore adds it.

    A link that is made again loses its tombstone.
    """
    pairs = [pair for edit in edits for pair in edit.edges]
    made = [link_key(new.key) for _, new in pairs if new and new.made_by == "user"]
    writer.delete("tombstones", writer.rows("tombstones", ["serial"], key=made))
    removed = [old for old, new in pairs if old and not new]
    rows = [{"key": link_key(edge.key)} for edge in removed if edge.made_by == "user"]
    writer.append("tombstones", frame("tombstones", rows))


def erasure_report(
    sources: int = 0, passages: int = 0, notes: int = 0, warnings: tuple[str, ...] = ()
) -> Report:
    """Return the report of a `forget` that erased so many of each."""
    counts = {"sources_forgotten": sources, "passages_forgotten": passages}
    return Report(random_id(), counts | {"notes_forgotten": notes}, warnings=warnings)


def _is_kept_elsewhere(writer: Writer, id: str, is_backed_up: Callable[[str], bool]) -> bool:
    """Tell whether a backup, or what a repair set aside, has a memory that is not yet forgotten."""
    if len(writer.rows("tombstones", ["key"], key=[id])):
        return False
    return was_lost(writer.folder, id) or is_backed_up(id)


def _with_copies(writer: Writer, ids: list[str]) -> list[str]:
    return [*ids, *read_states(writer, merged_into=ids)]


def _with_earlier_wordings(writer: Writer, ids: list[str]) -> set[str]:
    """Add the texts that the memories corrected, which would otherwise be current again.

    A passage stays, since its file still says so, as does a wording that the user has reinstated.
    """
    found = set(ids)
    while ids:
        earlier = writer.rows("nodes", ["rewords"], id=ids)["rewords"].drop_nulls().to_list()
        states = read_states(writer, id=earlier).values()
        ids = [s.id for s in states if s.replaced_by and s.kind != "passage" and s.id not in found]
        ids = _with_copies(writer, ids)
        found.update(ids)
    return found


def _erase(
    writer: Writer, nodes: pl.DataFrame, sources: Collection[Source], *, anywhere: bool = False
) -> Report:
    """Delete the nodes and sources, and commit. `anywhere` bars their text from every file."""
    ids = nodes["id"].to_list()
    kept_texts = _texts_that_stay(writer, ids)
    own = nodes.filter(pl.col("kind") != "summary")  # a summary's sentences are its members'
    tombstones = text_tombstones(own, kept_texts, anywhere=anywhere) + [
        {"key": key, "source_id": source.id}
        for source in sources
        for key in (path_key(source.path), source.digest)
    ]
    by_id = nodes.select(key="id", source_id="source_id")
    writer.append("tombstones", pl.concat([frame("tombstones", tombstones), by_id]))

    # The hidden parts of a long imported entry are not counted as notes of their own.
    parts = set(nodes.filter(pl.col("id") != pl.col("whole"))["id"])
    hidden = len(parts & read_states(writer, merged_into=nodes["whole"].to_list()).keys())
    contexts = delete_memories(writer, nodes, [source.id for source in sources])
    writer.amend(erasures=writer.commit.erasures + 1)

    warnings = []
    if anywhere:
        sentences = {each for text in nodes["text"] for each in distinctive_sentences(text)}
        if found_in(sentences, kept_texts):
            warnings.append(_REMAINS_WARNING)
    if contexts:
        warnings.append(_CONTEXTS_WARNING.format(contexts))
    writer.publish(purge=True)
    passages = int((nodes["kind"] == "passage").sum())
    return erasure_report(len(sources), passages, len(nodes) - passages - hidden, tuple(warnings))


def _texts_that_stay(writer: Writer, ids: list[str]) -> pl.Series:
    """Return the texts, titles, headings and details of the memories that are not to be erased."""
    is_going = pl.col("id").is_in([*ids, *summaries_over(writer, ids)])
    kept = writer.rows("nodes", ["id", "text", "headings", *_AROUND_TEXT])
    kept = kept.filter(~is_going)
    surroundings = pl.concat_str(
        pl.col("headings").list.join("\n"), *_AROUND_TEXT, ignore_nulls=True
    )
    return pl.concat([kept["text"], kept.select(text=surroundings)["text"].unique()])


def _erase_model_contexts(writer: Writer, documents: Collection[str]) -> int:
    """Erase what a model wrote about these documents' passages, and return for how many.

    A model that was shown a document may have quoted any part of it.
    """
    written = writer.rows("nodes", ["id", "model_context"], document=documents).drop_nulls()
    nodes = writer.rows("nodes", id=written["id"].to_list())
    edges = writer.rows("edges", ["serial", "head"], origin=written["id"].to_list())
    writer.delete("nodes", nodes)
    # A digest that no text has, so that no later ingest takes this vector for the bare passage's.
    writer.append("nodes", without_model_context(nodes).with_columns(digest="id"))
    writer.delete("edges", edges)
    drop_unmentioned(writer, set(edges["head"]))
    return len(nodes)
