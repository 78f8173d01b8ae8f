"""Task chains: concept —supports→ task —leads_to→ milestone —enables→ task."""

from collections.abc import Sequence
from datetime import timedelta

from spindle.language.work import subject
from spindle.sleep.draft import Draft
from spindle.store.edges import Edge

_ONE_SITTING = timedelta(days=1)
_MOST = 3  # tasks that lead to one milestone, or concepts that support one task


def chain(fresh: Sequence[str], draft: Draft) -> None:
    def standing(kind: str) -> list[str]:
        found = (s for s in draft.states.values() if s.kind == kind and s.stands_alone)
        return sorted((s.id for s in found if s.status in ("active", "done")), key=draft.when)

    tasks, milestones, new = standing("task"), standing("milestone"), set(fresh)
    for milestone in filter(new.__contains__, milestones):
        _reach(milestone, tasks, draft)
    for task in filter(new.__contains__, tasks):
        _begin(task, milestones, draft)


def _reach(milestone: str, tasks: Sequence[str], draft: Draft) -> None:
    reached = subject(draft.notes[milestone]["text"])
    leading = [
        task
        for task in tasks
        if draft.when(task) < draft.when(milestone)
        and (
            _share_work(task, milestone, draft)
            or (draft.state(task).done and _in_one_sitting(task, milestone, draft))
        )
    ]
    for task in leading[-_MOST:]:
        with draft.editing("chained", task, "the task leads to the milestone", milestone) as edit:
            edit.edges.append((None, Edge(task, "leads_to", milestone)))
        # Anything short of the very same work could be only a step toward it.
        same = len(reached) > 1 and subject(draft.notes[task]["text"]) == reached
        state = draft.state(task)
        if same and not state.done and not draft.was_undone("closed", task, milestone):
            with draft.editing(
                "closed", task, "a milestone names the same work", milestone
            ) as edit:
                edit.set(
                    state, done=True, restored_at=draft.notes[milestone]["stored_at"].timestamp()
                )


def _begin(task: str, milestones: Sequence[str], draft: Draft) -> None:
    before = (each for each in reversed(milestones) if draft.when(each) < draft.when(task))
    for milestone in before:
        if _share_work(task, milestone, draft) or _in_one_sitting(milestone, task, draft):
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
    return len(first & second) >= max(2, min(len(first), len(second)) / 2)


def _in_one_sitting(earlier: str, later: str, draft: Draft) -> bool:
    first, second = draft.notes[earlier], draft.notes[later]
    together = first["source"] is not None and first["source"] == second["source"]
    return bool(together and second["at"] - first["at"] <= _ONE_SITTING)
