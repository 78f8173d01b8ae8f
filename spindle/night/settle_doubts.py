"""Reviewing and settling doubts, by the user's answer or by a language model's verdict.

A doubt is a pair of memories that may be an update, a repeat or a finished task. Both stay as they
are until it is settled. A model can choose only among the ids that it is shown and among the
night's own edits, none of which erases anything.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import partial

import polars as pl

from spindle.errors import NotFound
from spindle.language.secret_masking import mask_secrets
from spindle.models.litellm_retries import ModelFault
from spindle.models.llm import Model, ModelQuery, ModelReply
from spindle.models.llm.reply_parsing import shown_id
from spindle.night.compare_notes import can_be_one_memory
from spindle.night.consolidate import consolidate_new_notes
from spindle.night.draft import Draft
from spindle.night.merge_repeats import try_merge
from spindle.night.supersede import try_supersede
from spindle.settings import Settings
from spindle.store import lifecycle
from spindle.store.edges import (
    CLOSES,
    DISTINCT,
    DOUBTS,
    MAY_CLOSE,
    MAY_REPEAT,
    MAY_UPDATE,
    REVIEW_THRESHOLD,
    Edge,
    doubt_id_of,
)
from spindle.store.edits import Edit, apply_edits
from spindle.store.scope import Scope

_DISTINCT_WEIGHT = 0.4  # the two are still on one subject, so recall may go from one to the other
_VERDICTS = ("same", "update", "done", "extends", "different", "unsure")
_VERDICT_ACTIONS = (
    "merged",
    "superseded",
    "closed",
    "refined",
    "separated",
)  # that verdicts lead to
_NUMBER = re.compile(r"\d+")


def open_doubts(draft: Draft, min_weight: float = 0) -> list[Edge]:
    """Return the unsettled doubts from `min_weight` up, the likeliest and latest first."""
    edges = draft.edges_where(pl.col("relation").is_in(DOUBTS), pl.col("weight") >= min_weight)
    found = [edge for edge in edges if _is_open(edge, draft)]
    return sorted(found, key=lambda edge: (edge.weight, draft.when(edge.tail)), reverse=True)


def _is_open(doubt: Edge, draft: Draft) -> bool:
    """Tell whether both memories are still active, and nobody has said that both hold."""
    ends = doubt.tail, doubt.head
    are_active = all(id in draft.notes and draft.state(id).status == "active" for id in ends)
    return are_active and not draft.are_distinct(*ends)


def review(scope: Scope, settings: Settings, now: datetime) -> list[Edge]:
    """Return the doubts that are worth a review, with those that the next night would raise.

    Of a task's possible reports it gives only the likeliest, since a yes settles them all.
    """
    first: dict[object, Edge] = {}
    for doubt in _stored_and_coming(scope, settings, now, REVIEW_THRESHOLD):
        first.setdefault(doubt.head if doubt.relation == MAY_CLOSE else doubt.key, doubt)
    return list(first.values())


def coming_updates(scope: Scope, settings: Settings, now: datetime) -> list[Edge]:
    """Return the `supersedes` and `may_update` edges that the next night would add."""
    if (draft := scope.read(lambda snapshot: Draft(scope, snapshot, now))) is None:
        return []
    consolidate_new_notes(draft, settings)
    made = (edge for edit in draft.edits for _, edge in edit.edges if edge)
    return [edge for edge in made if edge.relation in ("supersedes", MAY_UPDATE)]


def settle(scope: Scope, settings: Settings, now: datetime, id: str, *, yes: bool) -> Edge:
    """Carry out the user's answer to a doubt, in one commit, and return the doubt."""
    unknown = NotFound(
        f"No open doubt in scope {scope.name!r} has the id {id!r}. It may be settled already.",
        "`spindle review` lists the open ones.",
    )
    doubts = _stored_and_coming(scope, settings, now)
    if (doubt := next((edge for edge in doubts if doubt_id_of(edge) == id), None)) is None:
        raise unknown
    with scope.writing() as writer:
        draft = Draft(scope, writer, now)
        if not _is_open(doubt, draft):
            raise unknown
        if yes:
            _accept(doubt, draft)
        with draft.editing("corrected", doubt.tail) as edit:
            if yes:
                _drop_doubt(edit, doubt, draft)
            else:
                _mark_distinct(edit, doubt, draft, made_by="user")
        apply_edits(writer, draft.edits, "user")
        writer.mark_in_use([draft.moment])
        writer.publish()
    return doubt


def _drop_doubt(edit: Edit, doubt: Edge, draft: Draft) -> None:
    """Remove every doubt about the pair, so that none returns if a memory is made active again."""
    stored = (draft.edges.get((doubt.tail, relation, doubt.head)) for relation in DOUBTS)
    edit.edges += [(edge, None) for edge in stored if edge]


def _mark_distinct(edit: Edit, doubt: Edge, draft: Draft, *, made_by: str) -> None:
    """Record that both memories hold, so that no night compares them again."""
    _drop_doubt(edit, doubt, draft)
    edit.edges.append((None, Edge(doubt.tail, DISTINCT, doubt.head, _DISTINCT_WEIGHT, made_by)))


def _stored_and_coming(
    scope: Scope, settings: Settings, now: datetime, min_weight: float = 0
) -> list[Edge]:
    """Return the open doubts, and those that consolidating in a throwaway draft finds."""
    if (draft := scope.read(lambda snapshot: Draft(scope, snapshot, now))) is None:
        return []
    stored = open_doubts(draft, min_weight)
    consolidate_new_notes(draft, settings)
    # A context may show a stored doubt, so it stays until a night has really dealt with it.
    return list({edge.key: edge for edge in (*open_doubts(draft, min_weight), *stored)}.values())


def _accept(doubt: Edge, draft: Draft) -> None:
    """Carry out the user's yes: merge the pair, close the task, or supersede the earlier note."""
    later, earlier = doubt.tail, doubt.head
    if doubt.relation == MAY_REPEAT and try_merge(later, earlier, "", draft):
        return
    with draft.editing("corrected", earlier) as edit:
        if doubt.relation == MAY_CLOSE:
            lifecycle.close(edit, draft.state(earlier), draft.moment)
            edit.edges.append((None, Edge(later, CLOSES, earlier)))
        else:
            # This also serves repeats that cannot be merged, such as those with two keys.
            new = lifecycle.revive(edit, draft.state(later), draft.moment)
            links = draft.touching(earlier)
            lifecycle.supersede(edit, draft.state(earlier), new, links, made_by="user")


def judge_doubts(draft: Draft, model: Model, wanted: pl.Expr) -> None:
    """Ask the model about the open doubts whose later note is `wanted`, and draft its verdicts."""
    chosen = set(draft.ids(wanted))
    doubts: dict[str, dict[str, Edge]] = defaultdict(dict)  # by the later note, then the earlier
    for doubt in sorted(open_doubts(draft), key=lambda edge: draft.when(edge.head)):
        was_undone = any(
            draft.was_undone(action, doubt.tail, doubt.head) for action in _VERDICT_ACTIONS
        )
        if doubt.tail in chosen and not was_undone:
            doubts[doubt.tail][doubt.head] = doubt
    later_notes = sorted(doubts, key=draft.when)
    queries = [_verdict_query(later, list(doubts[later]), draft) for later in later_notes]
    replies = model.map(lambda query: model.ask("verdict", lambda _: query), queries)
    for later, verdicts in zip(later_notes, replies, strict=True):
        for earlier, verdict in (verdicts or {}).items():
            if _is_open(doubts[later][earlier], draft):  # an earlier verdict may have closed it
                _apply_verdict(verdict, doubts[later][earlier], f"as {model.name} reads it", draft)


def _verdict_query(later: str, earlier: Sequence[str], draft: Draft) -> ModelQuery[dict[str, str]]:
    def line(id: str) -> str:
        note = draft.notes[id]
        label = " (open task)" if draft.state(id).is_open_task else ""
        text = mask_secrets(" ".join(note["text"].split()), note["key"]).text
        return f"{note['at']:%Y-%m-%d}{label}: {text}"

    fields = {"later": line(later), "earlier": "\n".join(f"[{id}] {line(id)}" for id in earlier)}
    return ModelQuery(fields, partial(_parse_verdicts, shown=earlier))


def _parse_verdicts(reply: ModelReply, shown: Sequence[str]) -> dict[str, str]:
    given = reply.array("verdicts")
    if not given or not all(isinstance(each, dict) for each in given):
        raise ModelFault("its reply had no verdicts")
    verdicts = {shown_id(each.get("id"), shown): str(each.get("verdict")).lower() for each in given}
    if len(verdicts) < len(given) or not set(verdicts.values()) <= set(_VERDICTS):
        raise ModelFault("its reply had a verdict that it was not offered")
    return verdicts


def _apply_verdict(verdict: str, doubt: Edge, by: str, draft: Draft) -> None:
    """Draft the edit for a model's verdict. `by` names the model in the journal's reason."""
    later, earlier = doubt.tail, doubt.head
    if verdict == "different":
        with draft.editing("separated", later, f"both hold, {by}", earlier) as edit:
            _mark_distinct(edit, doubt, draft, made_by="model")
    elif verdict == "extends":
        with draft.editing("refined", later, f"it adds to it, {by}", earlier) as edit:
            _drop_doubt(edit, doubt, draft)
            edit.edges.append((None, Edge(later, "refines", earlier, made_by="model")))
    elif doubt.relation == MAY_CLOSE:
        if verdict in ("done", "update"):  # a task that is out of date is over
            with draft.editing("closed", earlier, f"it is finished, {by}", later) as edit:
                lifecycle.close(edit, draft.state(earlier), draft.moment)
                _drop_doubt(edit, doubt, draft)
                edit.edges.append((None, Edge(later, CLOSES, earlier, made_by="model")))
    elif verdict == "update":
        try_supersede(earlier, later, f"it is out of date, {by}", draft)
    elif verdict == "same":
        # Models, like embeddings, take "order 1041" for "order 1042".
        notes = draft.notes[earlier], draft.notes[later]
        old_numbers, new_numbers = (sorted(_NUMBER.findall(note["text"])) for note in notes)
        if old_numbers == new_numbers and can_be_one_memory(*notes, draft):
            try_merge(later, earlier, f"the same thing, {by}", draft)
