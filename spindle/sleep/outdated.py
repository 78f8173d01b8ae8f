"""What no summary may quote: a statement that was replaced, may have been, or was archived."""

from collections.abc import Sequence

import polars as pl

from spindle.language import facets
from spindle.sleep.draft import Draft
from spindle.sleep.summaries import withdraw
from spindle.store.edges import MAY_UPDATE
from spindle.store.states import status_is


def outdated(draft: Draft) -> set[str]:
    """Return their ids, with those of their copies and of the turns that they are a part of."""
    states = draft.states.frame()
    is_put_away = status_is("archived") & ~pl.col("pruned")
    replaced = states.filter(pl.col("superseded_by").is_not_null() | is_put_away).select("id")
    doubted = draft.edges.frame().filter(relation=MAY_UPDATE).select(id="head")
    ids = set(pl.concat([replaced, doubted]).collect()["id"])
    if not ids:
        return ids
    merges = states.select("id", "merged_into").drop_nulls().collect()
    ids |= set(merges.filter(pl.col("id").is_in(ids))["merged_into"])
    ids |= set(merges.filter(pl.col("merged_into").is_in(ids))["id"])
    wholes = draft.notes.frame().filter(pl.col("id").is_in(ids)).select("whole").collect()
    return ids | set(wholes["whole"])


def withdraw_outdated(ids: set[str], of: Sequence[str], draft: Draft) -> set[str]:
    """Withdraw each summary `of` these sorts that may quote an outdated id, and those above it.

    Return what they covered, which is then free to be summarised again.
    """
    if not ids:
        return set()
    covers = draft.covers().filter(pl.col("summarizes").is_in(of)).collect()
    direct = covers.filter(pl.col("id").is_in(ids)).select("id", "summary").rows()
    stale = {
        summary
        for id, summary in direct
        if facets.omitting(id) not in draft.notes[summary]["facets"]
        and not draft.state(summary).pinned
    }
    gone: set[str] = set()
    while stale:
        for summary in sorted(stale):
            withdraw(summary, "a memory in it is outdated", draft)
        gone |= stale
        stale = set(covers.filter(pl.col("id").is_in(stale))["summary"]) - gone
    return set(covers.filter(pl.col("summary").is_in(gone))["id"])
