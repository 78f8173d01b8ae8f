"""Keeping an older statement out of a context unless the newer ones that may replace it are in.

It also finds the open doubts among a context's memories, for the calling agent to settle.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spindle.context.line_format import ContextLine
from spindle.context.visibility import ContextView
from spindle.index import lookup
from spindle.index.arrays import Mask
from spindle.index.graph import LINKED_BACK, SUMMARY_OF
from spindle.index.integer_types import Slot, Slots, memories_among
from spindle.language import facets
from spindle.results import DoubtKind, Hit, Item
from spindle.store import lifecycle
from spindle.store.edges import DOUBT_KINDS, MAY_CLOSE, MAY_UPDATE, REVIEW_THRESHOLD, doubt_id
from spindle.store.states import IN_FORCE

# A note that needs more lines than this before it is the start of a series, such as a daily
# weight, and no usual budget would reach it. Only the end of the series is shown.
_MAX_NEWER = 30
_END_OF_SERIES = 2
_MAX_EXTRA = 3  # lines of possible updates that a line is worth when nobody asked for it
_MAX_DOUBTS = 3  # the agent has other work, and `review` lists them all


class NewerNotes:
    """Finds what replaces or may update each line of one context.

    A context that is `unasked` shows nothing that has faded.
    """

    def __init__(
        self, view: ContextView, hits: Sequence[Hit] = (), *, unasked: bool = False
    ) -> None:
        self._view, self._index = view, view.index
        self._hits = {hit.id: hit for hit in hits}
        self._unasked = unasked
        self._cache: dict[Slot, dict[Slot, float]] = {}

    def groups(self, lines: Iterable[ContextLine]) -> Iterator[list[ContextLine]]:
        """Yield a group for each line: the lines that it needs, the newest first, then itself."""
        for line in lines:
            if line.item.kind == "concept":
                yield [line]
                continue
            slot = self._index.memories.slots[line.item.id]
            if line.parent and self.newer(slot):
                continue  # a branch has no place for the newer line, and is only background
            if not (self._index.is_summary[slot] and self._is_outdated(slot)):
                yield self._group(line, slot)

    def unasked_groups(
        self, lines: Iterable[ContextLine], wanted: Mask | None = None, vital: Mask | None = None
    ) -> Iterator[list[ContextLine]]:
        """Yield the groups that bring few lines beside the `wanted` ones.

        Of the other groups, those of `vital` memories come last, and the rest are left out.
        """
        costly = []
        for line in lines:
            slot = self._index.memories.slots[line.item.id]
            needed = lifecycle.all_newer(slot, self.newer)
            if sum(wanted is None or not wanted[each] for each in needed) <= _MAX_EXTRA:
                yield from self.groups([line])
            elif vital is not None and vital[slot]:
                costly.append(line)
        yield from self.groups(costly)

    def newer(self, slot: Slot) -> dict[Slot, float]:
        """Return the current memories that replace this one or a part of it, or may.

        Each has the likelihood that it does, and the likeliest is first.
        """
        if slot in self._cache:
            return self._cache[slot]
        index, found = self._index, dict[Slot, float]()
        copies, survivors = index.merges
        wordings = [slot, *self._parts(slot)]
        wordings += [copy for each in wordings for copy in copies[survivors == each].tolist()]
        for wording in wordings:
            for new, likelihood in self._updates(wording):
                if new not in wordings and not self._view.is_later(new):
                    found[new] = max(found.get(new, 0), likelihood)
        order = sorted(found, key=lambda new: (found[new], index.said_at[new]), reverse=True)
        return self._cache.setdefault(slot, {new: found[new] for new in order})

    def newest_first(self, slot: Slot) -> list[Slot]:
        """Return what is shown for a memory: all that is newer, and then the memory itself."""
        needed = lifecycle.all_newer(slot, self.newer)
        if len(needed) <= _MAX_NEWER:
            return self._in_order(slot, set())
        ends = (each for each in needed if not self.newer(each))
        return sorted(ends, key=self._index.last_said, reverse=True)[:_END_OF_SERIES]

    def _group(self, line: ContextLine, slot: Slot) -> list[ContextLine]:
        index = self._index
        order = self.newest_first(slot)
        # An update is shown even if it lacks the tags asked for, or the answer would be lost.
        may_show = index.current if self._unasked else index.unarchived
        lines = []
        for each in order:
            if each == slot:
                lines.append(self._annotate(line, slot))
            elif may_show[each]:  # otherwise the page leaves out the lines that need it
                item = self._hits.get(index.id(each)) or lookup.item(index, each)
                lines.append(self._annotate(ContextLine(line.section, item), each, order))
        return lines

    def _annotate(self, line: ContextLine, slot: Slot, order: Sequence[Slot] = ()) -> ContextLine:
        """Return a line with what it needs, and how it stood at the time of the context."""
        index, view = self._index, self._view
        # Where edges run in a circle, a line does not wait for those that come after it.
        after = order[order.index(slot) :] if order else ()
        newer = self.newer(slot)
        needs = {index.id(each): newer[each] for each in newer if each not in after}
        last = lifecycle.successor(slot, self._replaced_by)
        is_done = index.states.of(line.item.id).done and not view.open_tasks[slot]
        successor, report = None if last == slot else index.id(last), self._report_of(line.item)
        return replace(line, needs=needs, successor=successor, done=is_done, report=report)

    def _report_of(self, task: Item) -> Item | None:
        """Return what may have finished a task by the time of the context, unless it is doubted."""
        if not task.may_be_closed_by:
            return None
        slot = self._index.memories.slots[task.may_be_closed_by]
        is_outdated = max(self.newer(slot).values(), default=0) >= REVIEW_THRESHOLD
        return None if is_outdated or self._view.is_later(slot) else lookup.item(self._index, slot)

    def _in_order(self, slot: Slot, seen: set[Slot]) -> list[Slot]:
        """Return a memory after everything newer than it, depth first."""
        seen.add(slot)
        order = []
        for each in self.newer(slot):
            if each not in seen:
                order += self._in_order(each, seen)
        return [*order, slot]

    def _replaced_by(self, slot: Slot) -> Slot | None:
        """Return what had replaced a memory by the time of the context."""
        later = self._index.replaced_by(slot)
        return None if later is None or self._view.is_later(later) else later

    def _updates(self, slot: Slot) -> Iterator[tuple[Slot, float]]:
        """Yield a memory's successor and its possible updates, each with its likelihood."""
        index, view = self._index, self._view
        if index.states["superseded_by"][slot]:  # it stays replaced if its successor is archived
            yield lifecycle.successor(slot, self._replaced_by), 1.0
        doubts = [
            (edge.other, edge.weight)
            for edge in view.edges(slot)
            if edge.relation == MAY_UPDATE
            and edge.incoming
            and not self._has_lapsed(edge.other, edge.weight)
            and not self._is_about_something_else(edge.other, edge.weight)
        ]
        if doubts:
            distinct, is_unarchived = view.distinct_from(slot), index.unarchived.item
            updates = lifecycle.possible_updates(doubts, distinct, self._replaced_by, is_unarchived)
            yield from updates.items()

    def _has_lapsed(self, update: Slot, likelihood: float) -> bool:
        """Return whether an unlikely update has faded, where nothing faded can be shown."""
        return self._unasked and likelihood < REVIEW_THRESHOLD and not self._index.current[update]

    def _is_about_something_else(self, update: Slot, likelihood: float) -> bool:
        """Return whether an update lacks the tags asked for, and is unlikely or has other tags."""
        if not self._view.filter.tags or self._view.findable[update]:
            return False
        return likelihood < REVIEW_THRESHOLD or bool(self._index.memories.row(update)["tags"])

    def _parts(self, slot: Slot) -> list[Slot]:
        """Return the sentences of a turn that were also stored by themselves."""
        whole = self._index.memories["whole"]
        return [
            edge.other
            for edge in self._view.edges(slot)
            if edge.relation == "part_of" and edge.incoming and whole[edge.other] == whole[slot]
        ]

    def _is_outdated(self, summary: Slot) -> bool:
        """Return whether a summary may quote what was corrected or archived after it was written.

        The next night writes such a summary again.
        """
        index, below = self._index, self._covered_by(summary)
        # Most have no link and an unchanged status, which is checked for all of them at once.
        is_linked = index.graph.degree(below, LINKED_BACK) > 0
        suspects = below[is_linked | ~index.states.status_is(*IN_FORCE)[below]]
        return any(
            (self.newer(index.survivor(slot)) or self._was_archived(index.survivor(slot)))
            and summary not in index.memories.with_facet(facets.omitting(index.id(slot)))
            for slot in suspects[~index.is_summary[suspects]].tolist()
        )

    def _was_archived(self, slot: Slot) -> bool:
        return self._index.states.of(self._index.id(slot)).is_hidden_by_user

    def _covered_by(self, summary: Slot) -> Slots:
        """Return everything under a summary, at any depth."""
        seen = level = np.array([summary])
        while len(level):
            heads = self._index.graph.arcs_from(level, arc_type=SUMMARY_OF).heads
            level = np.setdiff1d(memories_among(heads), seen)
            seen = np.concatenate([seen, level])
        return seen[1:]


@dataclass(frozen=True, slots=True)
class OpenDoubt:
    """A doubt that a context asks its reader to settle."""

    id: str
    kind: DoubtKind
    later: Item
    earlier: Item
    needs: frozenset[str]  # the ids that must be in the context before either end is quoted


def open_doubts(
    shown: Collection[str], hits: Sequence[Hit], newer: NewerNotes, view: ContextView
) -> list[OpenDoubt]:
    """Return a few doubts with an end among the `shown` ids, those of the best hits first."""
    index, slots = view.index, view.index.memories.slots
    # A faded memory counts only when a question has been answered.
    is_active = (view.findable if hits else view.offered) & index.states.status_is("active")
    found: dict[str, OpenDoubt] = {}
    for id in dict.fromkeys((*(hit.id for hit in hits if hit.id in shown), *shown)):
        if (slot := slots.get(id)) is None or not is_active[slot]:
            continue
        distinct = view.distinct_from(slot)
        for relation, other, incoming, weight in sorted(view.edges(slot), key=lambda e: -e.weight):
            is_open = (
                relation in DOUBT_KINDS and weight >= REVIEW_THRESHOLD and other not in distinct
            )
            if not (is_open and is_active[other]):
                continue
            ends = (other, slot) if incoming else (slot, other)
            later, earlier = (lookup.item(index, end) for end in ends)
            if relation == MAY_CLOSE and later.id != earlier.may_be_closed_by:
                continue  # a task's other reports wait until the likeliest is settled
            needs = frozenset(index.id(new) for end in ends for new in newer.newer(end))
            name = doubt_id(relation, later.id, earlier.id)
            found[name] = OpenDoubt(name, DOUBT_KINDS[relation], later, earlier, needs)
            if len(found) == _MAX_DOUBTS:
                return list(found.values())
    return list(found.values())
