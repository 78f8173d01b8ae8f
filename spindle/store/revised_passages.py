"""A passage's id follows from its text, so an edit makes a new passage. What the user did to the
old one passes to it."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from spindle.language import revisions
from spindle.store.edges import touching
from spindle.store.states import State, read_states, write_states
from spindle.store.writer import Writer

Row = Mapping[str, Any]

# The overlap of words from which a passage is still on its subject. Two paragraphs that were
# written to one pattern, about two things, reach about half.
_SAME_SUBJECT = 0.7


def pass_on(writer: Writer, gone: pl.DataFrame, added: pl.DataFrame) -> None:
    """Give the states and links of the passages that are `gone` to their revisions among those
    that were `added`. The caller removes the old ones."""
    ids = gone["id"].to_list()
    states = read_states(writer, id=ids)
    # Ingestion draws a source's own edges again, and a night writes its summaries again.
    is_drawn = (pl.col("relation") == "summary_of") | pl.col("source_id").is_not_null()
    links = touching(writer, ids).filter(~is_drawn | (pl.col("made_by") == "user"))
    touched = gone.filter(pl.col("id").is_in({*states, *links["tail"], *links["head"]}))
    pairs = [
        pair
        for source in set(touched["source_id"])
        for pair in _revisions(gone.filter(source_id=source), added.filter(source_id=source))
    ]
    if not pairs:
        return
    new_id = {old["id"]: new["id"] for old, new in pairs}
    # What the user archived or corrected was the old statement. A new one gets a new hearing.
    reworded = {
        old["id"]
        for old, new in pairs
        if old["id"] in states and not revisions.is_respelling(old["text"], new["text"])
    }
    passed = [
        State(new_id[id], pinned=state.pinned, confirmed=state.confirmed)
        if id in reworded
        else state._replace(id=new_id[id])
        for id, state in states.items()
        if id in new_id
    ]
    replaced = read_states(writer, superseded_by=new_id.keys()).values()
    write_states(
        writer,
        [
            state._replace(superseded_by=new_id.get(state.superseded_by or "", state.superseded_by))
            for state in (*passed, *replaced)
        ],
    )
    is_outdated = (pl.col("relation") == "supersedes") & pl.col("head").is_in(reworded)
    moved = links.filter(~is_outdated).with_columns(pl.col("tail", "head").replace(new_id))
    writer.append("edges", moved.filter(~pl.col("tail").is_in(ids), ~pl.col("head").is_in(ids)))


def _revisions(gone: pl.DataFrame, added: pl.DataFrame) -> Iterator[tuple[Row, Row]]:
    old, new = (rows.select("id", "text", "ref", "source").to_dicts() for rows in (gone, added))
    was, now = ([revisions.content_words(row["text"]) for row in rows] for rows in (old, new))
    scored = []
    for a, b in revisions.sharing_words(was, now):
        if (old[a]["ref"], old[a]["source"]) != (new[b]["ref"], new[b]["source"]):
            continue  # two records, however alike
        shared = revisions.overlap(was[a], now[b])
        if shared >= _SAME_SUBJECT or revisions.is_respelling(old[a]["text"], new[b]["text"]):
            scored.append((shared, a, b))
    return ((old[a], new[b]) for a, b in revisions.best_pairs(scored).items())
