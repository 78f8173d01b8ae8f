"""A summary for each document that has enough passages."""

from collections.abc import Sequence
from pathlib import PurePath

import polars as pl

from spindle.language.normalise import clean, one_line
from spindle.models.embedder import Embedder
from spindle.settings import Settings
from spindle.sleep.draft import Draft
from spindle.sleep.extract import Voice, extract
from spindle.sleep.summaries import DOCUMENT, Summary, add_summaries, summary_id, withdraw
from spindle.store.edges import NAMING

_SAMPLED = 100  # passages of a long document, evenly spread, that its sentences are taken from
_AT_ONCE = 200  # documents whose text is held


def summarize_documents(draft: Draft, settings: Settings, embedder: Embedder) -> None:
    paths = dict(draft.rows("sources", ["id", "path"], status=["active"]).iter_rows())
    passages = draft.rows("nodes", ["id", "document", "index"], source_id=paths.keys())
    documents = (
        passages.sort("document", "index").group_by("document", maintain_order=True).agg("id")
    )
    long = documents.filter(pl.col("id").list.len() >= settings.night.summary_of)["id"].to_list()
    wanted = [ids for ids in long if summary_id(ids) not in draft.summaries_of(ids[0])]
    for start in range(0, len(wanted), _AT_ONCE):
        batch = wanted[start : start + _AT_ONCE]
        for old in dict.fromkeys(s for ids in batch for id in ids for s in draft.summaries_of(id)):
            withdraw(old, "its document has grown", draft)
        add_summaries(_summaries(batch, paths, draft), draft, embedder)


def _summaries(batch: Sequence[list[str]], paths: dict[str, str], draft: Draft) -> list[Summary]:
    samples = [ids[:: len(ids) // _SAMPLED + 1] for ids in batch]
    sampled = [id for sample in samples for id in sample]
    columns = ["id", "text", "title", "author", "at", "source", "source_id", "content"]
    rows = {row["id"]: row for row in draft.rows("nodes", columns, id=sampled).to_dicts()}
    edges = draft.rows(
        "edges", ["tail", "head"], tail=sampled, relation=NAMING, made_by=["rule", "model"]
    )
    concepts = dict(edges.group_by("tail").agg("head").iter_rows())
    summaries = []
    for ids, sample in zip(batch, samples, strict=True):
        if not all(id in rows for id in sample):
            continue  # it changed meanwhile, and waits for the next night
        first, passages = rows[ids[0]], [rows[id] for id in sample]
        prose = [Voice(row["text"], row["author"]) for row in passages if row["content"] == "text"]
        summary = Summary(
            DOCUMENT,
            ids,
            first["source"] or first["title"] or clean(PurePath(paths[first["source_id"]]).name),
            extract(prose) or one_line(first["text"], 200),
            f"a document of {len(ids):,} passages",
            [row["at"] for row in passages if row["at"]],
            [concept for id in sample for concept in concepts.get(id, ())],
        )
        summaries.append(summary)
    return summaries
