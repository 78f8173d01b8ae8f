"""Which of a backup's memories a scope has forgotten, or would be reminded by."""

from collections.abc import Set

import polars as pl

from spindle.store.tombstones import path_key, sentences, text_keys
from spindle.store.transfer import Tables


def forgotten_sources(sources: pl.DataFrame, tombstones: Set[str]) -> set[str]:
    rows = sources.select("id", "path", "digest").iter_rows()
    return {id for id, path, digest in rows if {path_key(path), digest} & tombstones}


def forgotten_nodes(saved: Tables, sources: Set[str], tombstones: Set[str]) -> set[str]:
    """As `forget` would have taken them, had they all been in the scope."""
    if not tombstones:
        return set()
    nodes = saved["nodes"]
    gone = {
        id for id, of in nodes.select("id", "source_id").rows() if id in tombstones or of in sources
    }
    # A copy of a file gives the same words another id.
    in_files = nodes.drop_nulls("source_id").select(
        "id", "text", pl.coalesce("source", "source_id")
    )
    for id, text, place in in_files.iter_rows():
        if any(text_keys(part, place) & tombstones for part in (text, *sentences(text))):
            gone.add(id)
    copies = saved["states"].select("id", "merged_into").drop_nulls().rows()
    parts = nodes.filter(pl.col("id") != pl.col("whole")).select("id", "whole").rows()
    gone |= {whole for id, whole in parts if id in gone}
    gone |= {survivor for id, survivor in copies if id in gone}
    gone |= {id for id, whole in parts if whole in gone}
    gone |= {id for id, survivor in copies if survivor in gone}
    return with_summaries(saved, gone)


def with_summaries(saved: Tables, ids: Set[str]) -> set[str]:
    """The memories, the summaries that cover any of them, and the summaries of those."""
    covers = saved["edges"].filter(pl.col("relation") == "summary_of", pl.col("made_by") != "user")
    found = set(ids)
    while above := set(covers.filter(pl.col("head").is_in(found))["tail"]) - found:
        found |= above
    return found
