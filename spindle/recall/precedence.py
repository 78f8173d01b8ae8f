"""What a memory's history does to its rank: merged, confirmed, faded, superseded or overtaken."""

from itertools import combinations

import numpy as np

from spindle.language import facets
from spindle.language.claims import compare, overtakes
from spindle.recall.arrays import Floats, Ints, Mask, best_of, hashed
from spindle.recall.index import Index
from spindle.recall.index.field import Field
from spindle.recall.index.states import KINDS
from spindle.recall.similarity import Match
from spindle.store.edges import DISTINCT
from spindle.store.lifecycle import successors
from spindle.store.notes import may_update
from spindle.tuning import Tuning

_MOST_CONFIRMATIONS = 3  # that count, or a favourite would answer every question
_LONGEST_CLAIM = 400  # characters; a longer note says too many things to be overtaken whole
_CONTESTED = 3  # the best notes, for which a later word is looked for
_CHALLENGERS = 10


def weighed(standings: Floats, field: Field, index: Index, tuning: Tuning) -> Floats:
    """A merged copy keeps its own words and vector, and passes what they earn to its survivor."""
    states = index.states
    survivors = states["merged_into"][field.taken]
    copies = np.flatnonzero(survivors > 0)
    places = field.place(survivors[copies] - 1)
    np.maximum.at(standings, places[places >= 0], standings[copies[places >= 0]])
    confirmed = np.minimum(states["confirmed"][field.taken], _MOST_CONFIRMATIONS)
    factor = 1 + tuning.confirmed * confirmed
    factor[only_asking(field, index)] *= tuning.question
    return np.where(standings > 0, standings * factor, standings)


def only_asking(field: Field, index: Index) -> Ints:
    """The places of the turns that are questions, which resemble a question and answer none."""
    return field.having(index.memories.facets, hashed([facets.QUESTION])).values


def with_copies(slots: Ints, index: Index) -> Ints:
    copies, survivors = index.merges
    return np.concatenate([slots, copies[np.isin(survivors, slots)]]) if len(copies) else slots


class Evidence:
    """Similarity and activation by place. They move together, so a score stays their sum."""

    def __init__(self, similarity: Floats, activation: Floats, alpha: float) -> None:
        self.parts = np.stack([similarity, activation])
        self._shares = np.array([alpha, 1 - alpha])

    def scores(self, places: Ints | slice = slice(None)) -> Floats:
        chosen = self.parts[:, places]
        return np.asarray(self._shares[0] * chosen[0] + self._shares[1] * chosen[1])

    def hand_on(self, old: int, new: int, keeps: float) -> None:
        """The newer ranks where the older would have, and the older below it."""
        if np.diff(self.scores(np.array([new, old])))[0] > 0:
            self.parts[:, new] = self.parts[:, old]
        self.parts[:, old] *= keeps


def age(evidence: Evidence, later: Mask | None, field: Field, index: Index, tuning: Tuning) -> None:
    """Mark down what has faded or is superseded, and give the place of the latter to its successor.

    The `later` memories came after the time asked about, so they give way to what held then.
    """
    birth = index.states["birth"][field.taken]
    spent = 1 - np.divide(index.energy(field.taken), birth, np.ones(len(birth)), where=birth > 0)
    evidence.parts *= 1 - tuning.faded * spent * index.unarchived[field.taken]
    pointers = index.states["superseded_by"][field.taken]
    superseded = np.flatnonzero(pointers > 0)
    too_late: set[int] = set()
    for old in superseded[best_of(evidence.scores(superseded), _CHALLENGERS)].tolist():
        line = [slot := int(field.slots[old]), *successors(slot, index.replaced_by)]
        if not (then := [each for each in line if later is None or not later[each]]):
            continue
        afterwards = field.places(np.array(line[line.index(then[-1]) + 1 :], np.int64)).tolist()
        for holder in field.places(np.array(then[-1:])):
            for other in (old, *afterwards):
                evidence.hand_on(other, holder, 1)
        too_late.update(afterwards)
    if later is not None:
        superseded = superseded[~later[pointers[superseded] - 1]]
    evidence.parts[:, list(too_late.union(superseded.tolist()))] *= tuning.superseded


def newer_first(
    evidence: Evidence,
    rivals: Ints,
    too_late: Mask | None,
    question: str,
    match: Match,
    index: Index,
    tuning: Tuning,
) -> None:
    """Among the best notes, one that may be the update of another goes ahead of it. This covers
    the time before a night has compared them, and the pairs of which it was not sure.

    One that is `too_late` for the time asked about goes behind it instead.
    """
    memories, states, words = index.memories, index.states, match.words
    best = match.field.slots[rivals]
    place = dict(zip(best.tolist(), rivals.tolist(), strict=True))
    is_claim = ~np.isin(states["kind"][best], (KINDS["passage"], KINDS["summary"]))
    notes = best[is_claim & (states["superseded_by"][best] == 0) & ~memories["asks"][best]][
        :_CHALLENGERS
    ]
    contested = set(notes[:_CONTESTED].tolist())
    rows = {slot: memories.row(slot) for slot in notes.tolist()}
    said = sorted(
        (slot for slot, row in rows.items() if len(row["text"]) <= _LONGEST_CLAIM),
        key=index.last_said,
    )
    for old, new in combinations(said, 2):
        earlier, later = rows[old], rows[new]
        if old not in contested or not may_update(earlier, later) or _are_distinct(old, new, index):
            continue
        if states["confirmed"][old] > states["confirmed"][new] and (
            compare(earlier["text"], later["text"]).relation != "update"
        ):  # the user's word counts for more than a suspicion
            continue
        asked = set(words.words_of(place[old]))
        if overtakes(
            earlier["text"],
            later["text"],
            asked=asked,
            missing=asked.difference(words.words_of(place[new])),
            question=question,
            kept_apart=states.of(later["id"]).settled,
        ):
            if too_late is not None and too_late[new] and not too_late[old]:
                evidence.hand_on(place[new], place[old], tuning.overtaken)
            else:
                evidence.hand_on(place[old], place[new], tuning.overtaken)
                contested.add(new)


def _are_distinct(old: int, new: int, index: Index) -> bool:
    if not index.graph.is_linked(new):
        return False
    arcs = index.graph.arcs_from(np.array([new]))
    return any(index.graph.relation(edge) == DISTINCT for edge in arcs.edges[arcs.heads == old])
