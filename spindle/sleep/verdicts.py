"""A model's verdict on the pairs that the rules were unsure of, and so kept side by side.

It chooses among the ids that it is shown and among the night's own edits, none of which erases.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import polars as pl

from spindle.models.gateway import ModelFault
from spindle.models.llm import Model, Query, Reply
from spindle.models.llm.replies import shown_id
from spindle.sleep.consolidate import by_rules, is_claim, may_be_one, merged, superseded
from spindle.sleep.draft import Draft
from spindle.store.edges import DISTINCT, Edge

_VERDICTS = ("same", "update", "extends", "different", "unsure")
_DISTINCT_WEIGHT = 0.4  # they are still on one subject
_NUMBER = re.compile(r"\d+")


def judge(draft: Draft, model: Model, wanted: pl.Expr) -> None:
    """`wanted` chooses by the later note of a pair."""
    rivals = defaultdict(list)
    is_tie = (pl.col("relation") == "similar") & (pl.col("made_by") == "rule")
    for edge in draft.edges_where(is_tie, pl.col("tail").is_in(draft.ids(wanted))):
        if _is_open(edge, draft):
            rivals[edge.tail].append(edge.head)
    laters = sorted(rivals, key=draft.when)
    queries = [_query(later, sorted(rivals[later], key=draft.when), draft) for later in laters]
    replies = model.each(lambda query: model.ask("verdict", lambda _: query), queries)
    for later, verdicts in zip(laters, replies, strict=True):
        for earlier, verdict in (verdicts or {}).items():
            if is_claim(earlier, draft) and is_claim(later, draft):  # still, after those before
                _carry_out(verdict, earlier, later, f"as {model.name} reads it", draft)


def _is_open(edge: Edge, draft: Draft) -> bool:
    ends = edge.tail, edge.head
    if edge.head not in draft.notes or not is_claim(edge.tail, draft):
        return False
    if draft.when(edge.tail) < draft.when(edge.head):
        return False
    actions = ("merged", "superseded", "refined", "separated")
    verdict = by_rules(*ends, draft)
    is_unsure = verdict is not None and verdict.relation in ("unsure", "update")
    return is_unsure and not any(draft.was_undone(action, *ends) for action in actions)


def _query(later: str, earlier: Sequence[str], draft: Draft) -> Query[dict[str, str]]:
    def line(id: str) -> str:
        return f"{draft.notes[id]['at']:%Y-%m-%d}: {' '.join(draft.notes[id]['text'].split())}"

    fields = {"later": line(later), "earlier": "\n".join(f"[{id}] {line(id)}" for id in earlier)}
    return Query(fields, partial(_read, shown=earlier))


def _read(reply: Reply, shown: Sequence[str]) -> dict[str, str]:
    given = reply.listed("verdicts")
    if not given or not all(isinstance(each, dict) for each in given):
        raise ModelFault("its reply had no verdicts")
    verdicts = {shown_id(each.get("id"), shown): str(each.get("verdict")).lower() for each in given}
    if len(verdicts) < len(given) or not set(verdicts.values()) <= set(_VERDICTS):
        raise ModelFault("its reply had a verdict that it was not offered")
    return verdicts


def _carry_out(verdict: str, earlier: str, later: str, by: str, draft: Draft) -> None:
    if verdict == "update":
        superseded(earlier, later, f"it is out of date, {by}", draft)
    elif verdict == "same":
        # Models, like embeddings, take "order 1041" for "order 1042".
        notes = draft.notes[earlier], draft.notes[later]
        was, now = (sorted(_NUMBER.findall(note["text"])) for note in notes)
        if was == now and may_be_one(*notes, draft):
            merged(later, earlier, f"the same thing, {by}", draft)
    elif verdict != "unsure":
        action, reason, edge = {
            "extends": ("refined", "it adds to it", Edge(later, "refines", earlier)),
            "different": (
                "separated",
                "both hold",
                Edge(later, DISTINCT, earlier, _DISTINCT_WEIGHT),
            ),
        }[verdict]
        with draft.editing(action, later, f"{reason}, {by}", earlier) as edit:
            edit.edges += [
                (draft.edges.get((later, "similar", earlier)), None),
                (None, edge._replace(made_by="model")),
            ]
