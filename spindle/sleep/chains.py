"""Task chains: concept —supports→ task —leads_to→ milestone —enables→ task."""

from collections.abc import Iterator, Sequence
from datetime import UTC, timedelta
from itertools import islice

import numpy as np
import polars as pl

from spindle.language.terms import word_terms
from spindle.language.wordlists import wordlist
from spindle.language.work import subject
from spindle.sleep.draft import WHEN, Draft, Note
from spindle.sleep.overlay import Places
from spindle.store import lifecycle
from spindle.store.edges import Edge
from spindle.store.states import IS_CURRENT

_ONE_SITTING = timedelta(days=1)
_MOST = 3  # tasks that lead to one milestone, or concepts that support one task
_SHARED = 2  # terms; fewer do not name a piece of work
_LOOKED_AT = 64  # each way, or a common piece of work would be compared with all its forerunners
# A subject says "send" where its note's stored terms say "sent".
_PAST_TERMS = [
    [word_terms(word)[0] for word in pair.split("=")] for pair in wordlist("en_past_tenses")
]

Candidates = Iterator[tuple[str, bool]]  # latest first: an id, and whether it is of one sitting


def chain(fresh: Sequence[str], draft: Draft) -> None:
    standing = draft.where(pl.col("kind").is_in(["task", "milestone"]), IS_CURRENT).sort(WHEN)
    rows = standing.select("id", "kind", "source", "at").collect()
    if not rows["id"].is_in(fresh).any():
        return
    rows = rows.join(draft.features(rows["id"], "terms"), on="id", maintain_order="left")
    new, work = rows.with_row_index().filter(pl.col("id").is_in(fresh)), _Work(rows)
    for place, id in new.filter(kind="milestone").select("index", "id").iter_rows():
        _reach(id, work.candidates(draft.notes[id], "task", place), draft)
    for place, id in new.filter(kind="task").select("index", "id").iter_rows():
        _begin(id, work.candidates(draft.notes[id], "milestone", place), draft)


class _Work:
    """The tasks and milestones in the order that they were said, and where each term is."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self._ids, self._times = rows["id"], rows["at"]
        self._is = {kind: (rows["kind"] == kind).to_numpy() for kind in ("task", "milestone")}
        self._sources = rows["source"].rank("dense").fill_null(0).to_numpy()
        terms = rows.select("terms").with_row_index().explode("terms", empty_as_null=False)
        having = terms.group_by("terms").agg("index")
        self._terms, self._having = Places(having["terms"]), having["index"]

    def candidates(self, note: Note, kind: str, place: int) -> Candidates:
        """Of those before it, the ones that share most terms with it, and the latest that were
        said in one sitting with it."""
        own = subject(note["text"])
        terms = {*own, *(past for past, present in _PAST_TERMS if present in own)}
        lists = [self._having[at].to_numpy() for term in terms for at in self._terms.of(term)]
        shared = np.bincount(np.concatenate([[place], *lists]))[:place]
        sharing = np.flatnonzero((shared >= _SHARED) & self._is[kind][:place])
        sharing = sharing[shared[sharing].argsort(kind="stable")[-_LOOKED_AT:]]

        start = self._times.search_sorted(note["at"].astimezone(UTC) - _ONE_SITTING, "left")
        day, source = slice(start, place), self._sources[place]
        sitting = start + np.flatnonzero((self._sources[day] == source) & self._is[kind][day])
        found = {*sharing.tolist(), *(sitting[-_LOOKED_AT:].tolist() if source else ())}
        for at in sorted(found, reverse=True):
            yield self._ids[at], bool(source and at >= start and self._sources[at] == source)


def _reach(milestone: str, tasks: Candidates, draft: Draft) -> None:
    reached = subject(draft.notes[milestone]["text"])
    leading = (
        task
        for task, in_one_sitting in tasks
        if _share_work(task, milestone, draft) or (in_one_sitting and draft.state(task).done)
    )
    for task in reversed([*islice(leading, _MOST)]):
        with draft.editing("chained", task, "the task leads to the milestone", milestone) as edit:
            edit.edges.append((None, Edge(task, "leads_to", milestone)))
        # Anything short of the very same work could be only a step toward it.
        same = len(reached) > 1 and subject(draft.notes[task]["text"]) == reached
        state = draft.state(task)
        if same and not state.done and not draft.was_undone("closed", task, milestone):
            with draft.editing(
                "closed", task, "a milestone names the same work", milestone
            ) as edit:
                lifecycle.close(edit, state, draft.notes[milestone]["stored_at"].timestamp())


def _begin(task: str, milestones: Candidates, draft: Draft) -> None:
    for milestone, in_one_sitting in milestones:
        if in_one_sitting or _share_work(task, milestone, draft):
            with draft.editing(
                "chained", milestone, "the milestone enables the task", task
            ) as edit:
                edit.edges.append((None, Edge(milestone, "enables", task)))
            break
    named = [edge.head for edge in draft.touching(task, "mentions") if edge.tail == task]
    with draft.editing("grounded", task, "the concepts that it names support it") as edit:
        edit.edges += [(None, Edge(concept, "supports", task)) for concept in named[:_MOST]]


def _share_work(one: str, other: str, draft: Draft) -> bool:
    """Two terms at least, which are half of the shorter one's. Unlike numbers are unlike work."""
    first, second = (subject(draft.notes[id]["text"]) for id in (one, other))
    numbers = [{term for term in terms if term.isdigit()} for terms in (first, second)]
    if all(numbers) and numbers[0].isdisjoint(numbers[1]):
        return False
    return len(first & second) >= max(_SHARED, min(len(first), len(second)) / 2)
