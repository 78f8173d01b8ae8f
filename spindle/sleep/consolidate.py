"""Each new note is pruned, merged, made the successor or refinement of another, or added.

Wording decides, by the rules in `language/claims`; cosine only proposes what to compare. A wrong
merge is far worse than a missed one, so in doubt both notes are kept, and linked.
"""

from datetime import timedelta
from itertools import combinations

import polars as pl

from spindle.language import facets
from spindle.language.claims import Verdict, compare
from spindle.language.claims.verdicts import SAME_WORDS
from spindle.language.detect import is_latin, is_vietnamese
from spindle.settings import Settings
from spindle.sleep.chains import chain
from spindle.sleep.draft import Draft, Note
from spindle.sleep.lookalikes import lookalikes
from spindle.store import lifecycle
from spindle.store.edges import Edge
from spindle.store.notes import BY_USER, is_by_user, may_update, note_vectors
from spindle.store.schemas import NOTE
from spindle.store.states import status_is
from spindle.working.router import is_chatter

_AKIN = 0.65  # the cosine from which two lasting notes are associated
_UNRELATED = 0.2  # below this cosine, a likeness of shape is chance
_AKIN_WEIGHT, _RIVAL_WEIGHT = 0.4, 0.7
_MOST_LINKS = 3
_ONE_EVENT = timedelta(hours=12)  # the same words, further apart, tell of two events


def consolidate(draft: Draft, settings: Settings) -> None:
    if not (fresh := sorted(draft.ids(~pl.col("settled")), key=draft.when)):
        return
    near = _near([id for id in fresh if is_claim(id, draft)], draft)
    for id in fresh:
        if _is_prunable(id, draft):
            with draft.editing("pruned", id, "small talk, with nothing to remember") as edit:
                lifecycle.archive(edit, draft.state(id), draft.moment, as_chatter=True)
        else:
            _settle(id, near.get(id, {}), draft, settings)
    chain(fresh, draft)


_IS_CLAIM = (
    status_is("active")
    & (pl.col("kind") != "summary")
    & BY_USER
    & ~pl.col("facets").list.contains(facets.QUESTION)
)


def is_claim(id: str, draft: Draft) -> bool:
    """A statement by a user, faded or not, which another could restate or replace. `_IS_CLAIM` says
    the same of all notes at once."""
    note, state = draft.notes[id], draft.state(id)
    return (
        state.status == "active"
        and state.kind != "summary"
        and is_by_user(note)
        and facets.QUESTION not in note["facets"]
    )


def _near(claims: list[str], draft: Draft) -> dict[str, dict[str, float]]:
    new = draft.features(pl.Series(claims, dtype=pl.String), "terms", "vector")
    if new.is_empty():
        return {}
    settled = draft.where(pl.col("settled"), _IS_CLAIM).select("id").collect()["id"]
    old = draft.features(settled, "terms")
    return draft.read(lambda snapshot: lookalikes(old, new, note_vectors(snapshot)))


def _is_prunable(id: str, draft: Draft) -> bool:
    note, state = draft.notes[id], draft.state(id)
    if note["stored_as"] == NOTE or state.kind != "episode" or state.status != "active":
        return False
    if state.pinned or state.confirmed or note["detail"] or not is_chatter(note["text"]):
        return False
    edges = draft.touching(id)
    before = [draft.notes.get(e.tail) for e in edges if e.relation == "next" and e.head == id]
    answers = any(turn and turn["text"].endswith("?") for turn in before)  # "Tabs?" "Yes."
    return not (
        answers or any(e.made_by == "user" for e in edges) or draft.was_undone("pruned", id)
    )


def _settle(id: str, near: dict[str, float], draft: Draft, settings: Settings) -> None:
    rivals = dict.fromkeys(map(draft.successor, near)) if is_claim(id, draft) else {}
    verdicts = {
        other: verdict
        for other in rivals
        if (verdict := by_rules(id, other, draft))
        and (verdict.relation != "unsure" or near.get(other, 1) >= _UNRELATED)
    }
    for other, verdict in verdicts.items():
        if verdict.relation == "same" and merged(id, other, verdict.reason, draft):
            return

    refined = next((other for other, v in verdicts.items() if v.relation == "extends"), None)
    reason = "history, since a later note replaced it" if draft.state(id).superseded_by else "new"
    reason = verdicts[refined].reason if refined else reason
    with draft.editing("refined" if refined else "added", id, reason, refined) as edit:
        edit.set(draft.state(id), settled=True)
        if refined:
            earlier, later = sorted((id, refined), key=draft.when)
            edit.edges.append((None, Edge(later, "refines", earlier)))
        edit.edges += [(None, edge) for edge in _associations(id, near, verdicts, draft, settings)]

    updates = [other for other, verdict in verdicts.items() if verdict.relation == "update"]
    texts = [draft.notes[other]["text"] for other in sorted(updates, key=draft.when)]
    # "The database moved" may fit two databases, and then says of neither that it is the one.
    is_clear = all(compare(*pair).relation != "different" for pair in combinations(texts, 2))
    for other in [other for other, v in verdicts.items() if v.relation != "extends"][:_MOST_LINKS]:
        earlier, later = sorted((id, other), key=draft.when)
        reason = verdicts[other].reason
        if not (is_clear and other in updates and superseded(earlier, later, reason, draft)):
            with draft.editing(
                "linked", later, "it may be an update, so recall puts it first", earlier
            ) as edit:
                tie = Edge(later, "similar", earlier, _RIVAL_WEIGHT, "rule", _born(id, draft))
                edit.edges.append((None, tie))


def by_rules(id: str, other: str, draft: Draft) -> Verdict | None:
    """None where the two have nothing to do with each other."""
    if other == id or other not in draft.notes or not is_claim(other, draft):
        return None
    earlier, later = (draft.notes[each] for each in sorted((id, other), key=draft.when))
    was, now = (draft.state(note["id"]).kind for note in (earlier, later))
    if not may_update(earlier, later) or (was == "task") != (now == "task"):
        return None
    verdict = (
        SAME_WORDS if earlier["text"] == later["text"] else compare(earlier["text"], later["text"])
    )
    if verdict.relation == "same":
        return verdict if may_be_one(earlier, later, draft) else None
    # What was reached stays reached, and two tasks that are alike are mostly both to do.
    # Nor is one line of an imported file news beside another of the same date.
    together = earlier["source"] and all(earlier[name] == later[name] for name in ("source", "at"))
    both_hold = verdict.relation == "unsure" and (was == "task" or together)
    return None if verdict.relation == "different" or was == "milestone" or both_hold else verdict


def may_be_one(earlier: Note, later: Note, draft: Draft) -> bool:
    """ "Tomorrow", said on two days, is two days."""
    are_events = all(draft.state(note["id"]).kind == "episode" for note in (earlier, later))
    twice = are_events and later["at"] - earlier["at"] > _ONE_EVENT
    return not twice and earlier["told_start"] == later["told_start"]


def merged(id: str, other: str, reason: str, draft: Draft) -> bool:
    """The older survives, unless only the newer has a key, a detail or a user's intent."""

    def assets(each: str) -> set[object]:
        note = draft.notes[each]
        held = {note["key"], note["detail"], note["stored_as"] == NOTE}
        return held - {None, False}

    survivor, copy = (other, id) if assets(id) <= assets(other) else (id, other)
    if not assets(copy) <= assets(survivor) or draft.was_undone("merged", id, other):
        return False
    kept, gone = draft.state(survivor), draft.state(copy)
    with draft.editing("merged", copy, reason, survivor) as edit:
        copies = draft.copies_of(copy) if gone.settled else []
        lifecycle.merge(edit, gone, kept, draft.touching(copy), draft.state, copies)
    if (gone.restored_at or 0) > (kept.restored_at or 0):
        with draft.editing("renewed", survivor, "it was said again") as edit:
            edit.set(draft.state(survivor), restored_at=gone.restored_at)
    return True


def superseded(earlier: str, later: str, reason: str, draft: Draft) -> bool:
    old, new = draft.state(earlier), draft.state(later)
    if old.pinned or old.superseded_by or draft.was_undone("superseded", earlier, later):
        return False
    with draft.editing("superseded", earlier, reason, later) as edit:
        lifecycle.supersede(edit, old, new, draft.touching(earlier), made_by="rule")
    return True


def _associations(
    id: str, near: dict[str, float], verdicts: dict[str, Verdict], draft: Draft, settings: Settings
) -> list[Edge]:
    """Turns get theirs by day, from what they recall."""
    text = draft.notes[id]["text"]
    trusted = settings.embedder.multilingual or (is_latin(text) and not is_vietnamese(text))
    if draft.state(id).kind == "episode" or not trusted:
        return []
    akin = [
        other
        for other, cosine in near.items()
        if cosine >= _AKIN
        and other not in verdicts
        and is_claim(other, draft)
        and draft.state(other).kind != "episode"
    ]
    born = _born(id, draft)
    return [Edge(id, "similar", other, _AKIN_WEIGHT, "rule", born) for other in akin[:_MOST_LINKS]]


def _born(id: str, draft: Draft) -> float:
    """Not the night's own time, or a missed night would change how things fade."""
    return float(draft.notes[id]["stored_at"].timestamp())
