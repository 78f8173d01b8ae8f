"""A scope's dated documents, and which of them is in force on a day.

A document states its number, its dates and what it replaces, and ingestion stores each with the
passage that states it. Their standing is worked out here, so it does not matter which file came
first, and it changes when a day arrives or a file is forgotten.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spindle.index.arrays import NO_INTS, Ints, Mask, text_hash
from spindle.index.graph import LINKED_BACK, SUMMARY_OF_BACK, IndexedGraph
from spindle.index.integer_types import Slot, Slots
from spindle.index.memories import IndexedMemories
from spindle.language import facets
from spindle.language.detection import is_vietnamese
from spindle.language.legal_citations import article_number
from spindle.language.named_entities import article_key, document_key
from spindle.language.normalise import fold
from spindle.language.replacements import document_keys
from spindle.language.search_terms import WORD, phrase_terms
from spindle.results import Amendment, DocumentInfo, Standing
from spindle.store.edges import AMENDS, ENDS_DOCUMENT

# Titles of so many words are of one subject even if one has a word more, as a decree's often does.
_LONG_SUBJECT = 10
_SUBJECT_PREFIX = 4  # words, by which such titles are looked up


@dataclass(eq=False)
class DatedDocument:
    """A document that states something of itself, or that a user has linked to another."""

    code: int  # in the memories' `document` column
    slot: Slot  # its first passage that is known here
    stated: dict[str, str] = field(default_factory=dict)

    def day(self, name: str) -> date | None:
        """Return the date that it states as "issued", "effective" or "expires"."""
        return date.fromisoformat(self.stated[name]) if name in self.stated else None

    @cached_property
    def start(self) -> date | None:
        """The day from which it holds."""
        return self.day("effective") or self.day("issued")

    def has_started(self, day: date) -> bool:
        """Tell whether it holds by a day. An undated document always has."""
        return self.start is None or self.start <= day


class StandingOnDay(NamedTuple):
    """How a document stands on one day."""

    standing: Standing | None
    successor: DatedDocument | None = None  # the one that holds in its place

    @property
    def holds(self) -> bool:
        """Whether nothing speaks against the document."""
        return self.standing in (None, "in force")


class _Change(NamedTuple):
    """A passage's link to a document or an article, which may replace or amend it."""

    relation: str
    slot: Slot
    document: DatedDocument  # the passage's own


class Documents:
    """The dated documents of an index, by their code. It is falsy if there are none."""

    def __init__(self, memories: IndexedMemories, graph: IndexedGraph, usable: Mask) -> None:
        """`usable` marks the memories whose statements count against other documents."""
        self._memories, self._graph, self._usable = memories, graph, usable
        self.by_code: dict[int, DatedDocument] = {}
        self._standings: dict[tuple[int, date], StandingOnDay] = {}
        self._editions: dict[int, list[DatedDocument]] = {}
        self._changes: dict[tuple[int, int], list[_Change]] = {}  # by document and article
        self._heading_terms: dict[tuple[int, int], frozenset[int]] = {}
        slots = memories.slots_of(np.array([row for row, _ in memories.stated], np.int64))
        for slot, (_, facet) in zip(slots.tolist(), memories.stated, strict=True):
            if slot >= 0:
                name, _, value = facet.removeprefix(facets.STATED).partition(":")
                self._document_of(slot).stated[name] = value
        self._linked: dict[int, list[DatedDocument]] = defaultdict(list)  # by the replaced one
        if graph.has_relation(ENDS_DOCUMENT):
            _, tails, heads, _ = graph.between_memories(ENDS_DOCUMENT)
            for tail, head in zip(tails.tolist(), heads.tolist(), strict=True):
                if usable[tail] and memories.is_from_a_file(np.array([tail, head])).all():
                    self._linked[self._document_of(head).code].append(self._document_of(tail))

    def __bool__(self) -> bool:
        return bool(self.by_code)

    def standing(self, code: int, day: date) -> StandingOnDay:
        """Return how the document with a code stands on a day."""
        if code not in self.by_code:
            return StandingOnDay(None)
        if (code, day) not in self._standings:
            self._standings[code, day] = self._find_standing(self.by_code[code], day)
        return self._standings[code, day]

    def describe(self, slot: Slot, title: str | None, day: date) -> DocumentInfo | None:
        """Return what a caller is told of a passage's document, if it is a dated one."""
        if (document := self.by_code.get(int(self.codes[slot]))) is None:
            return None
        standing, successor = self.standing(document.code, day)
        if standing in (None, "in force") and (successor := self.repealing_article(slot, day)):
            standing = "replaced"
        issued, effective, expires = map(document.day, ("issued", "effective", "expires"))
        info = DocumentInfo(
            title, document.stated.get("number"), issued, effective, expires, standing
        )
        if successor is None:
            info = replace(info, amendments=self._amendments(slot, day))
            return None if info == DocumentInfo(title) else info
        name, id = self._name(successor), self._memories.row(successor.slot)["id"]
        return replace(info, replaced_by=name, replaced_by_id=id, replaced_on=successor.start)

    def repealing_article(self, slot: Slot, day: date) -> DatedDocument | None:
        """Return the document that by a day has repealed the article that a passage is in."""
        changes = self._article_changes(slot, day)
        return next((each.document for each in changes if each.relation in ENDS_DOCUMENT), None)

    def later_than(self, day: date) -> Mask:
        """Return a mask, by slot, of the documents that did not yet hold on a day."""
        codes = [code for code, each in self.by_code.items() if not each.has_started(day)]
        return np.isin(self.codes, codes)

    def had_rules(self, day: date) -> bool:
        """Tell whether a dated law or policy had started by a day."""
        editions = (each for subject in self._by_subject.values() for each in subject)
        return any(each.start and each.start <= day for each in editions)

    def has_editions_on(self, question: str) -> bool:
        """Tell whether a question has two adjacent words of a subject that has several editions."""
        return not self._pairs_of_editions.isdisjoint(pairwise(WORD.findall(fold(question))))

    def editions(self, code: int) -> list[DatedDocument]:
        """Return a document with those that come after it, directly or through others."""
        if code not in self._editions:
            found = self._editions[code] = [self.by_code[code]] if code in self.by_code else []
            for document in found:
                later = (*self._replacing(document), *self._later_on_subject(document))
                found += [each for each in dict.fromkeys(later) if each not in found]
        return self._editions[code]

    def heading_terms(self, slot: Slot) -> frozenset[int]:
        """Return the hashes of the terms in the title of a passage's article."""
        article = int(self._memories["document"][slot]), int(self._memories["article"][slot])
        if article not in self._heading_terms:
            heading = next(iter(self._memories.row(slot)["headings"][-1:]), "")
            title = " ".join(heading.split()[2:])
            terms = phrase_terms(title, vietnamese=is_vietnamese(heading))
            self._heading_terms[article] = frozenset(map(text_hash, terms))
        return self._heading_terms[article]

    @cached_property
    def codes(self) -> Ints:
        """The code of each memory's document. A night's summary of one counts as a part of it."""
        codes = self._memories["document"]
        slots = np.r_[[each.slot for each in self.by_code.values()], self.laws[1]].astype(np.int64)
        arcs = self._graph.arcs_from(slots, arc_type=SUMMARY_OF_BACK)
        if len(arcs.heads):
            codes = codes.copy()
            codes[arcs.heads] = codes[arcs.tails]
        return codes

    @property
    def has_laws(self) -> bool:
        """Whether any document has articles."""
        return bool(len(self.laws[0]))

    @cached_property
    def laws(self) -> tuple[Ints, Slots]:
        """The code of each document that has articles, and its first passage."""
        memories = self._memories
        codes = np.unique(memories["document"][(memories["article"] != 0) & memories["live"]])
        if not len(codes):
            return NO_INTS, NO_INTS
        slots = np.flatnonzero(np.isin(memories["document"], codes) & memories["live"])
        slots = slots[np.argsort(memories["order"][slots], kind="stable")]
        _, firsts = np.unique(memories["document"][slots], return_index=True)
        return codes, slots[firsts]

    def _document_of(self, slot: Slot) -> DatedDocument:
        code, order = int(self._memories["document"][slot]), self._memories["order"]
        document = self.by_code.setdefault(code, DatedDocument(code, slot))
        if order[slot] < order[document.slot]:
            document.slot = slot
        return document

    def _find_standing(self, document: DatedDocument, day: date) -> StandingOnDay:
        effective, expires = document.day("effective"), document.day("expires")
        if effective and effective > day:
            return StandingOnDay("not yet in force")
        started = [each for each in self.editions(document.code)[1:] if each.has_started(day)]
        latest = max(reversed(started), key=lambda each: each.start or date.min, default=None)
        if any(each.has_started(day) for each in self._replacing(document)):
            return StandingOnDay("replaced", latest)
        if expires and expires < day:
            return StandingOnDay("expired", latest)
        if latest:
            return StandingOnDay("overtaken", latest)
        return StandingOnDay("in force" if effective else None)

    def _replacing(self, document: DatedDocument) -> list[DatedDocument]:
        """Return the documents that a user says replace this one, or that say so themselves."""
        stating = [
            other
            for other in self._naming_as_replaced(document)
            # Every edition of a policy may say that it replaces "the Travel Policy".
            if (
                other.start > document.start
                if other.start and document.start and other.start != document.start
                else document not in self._naming_as_replaced(other)
            )
        ]
        return [
            each for each in (*self._linked.get(document.code, ()), *stating) if each != document
        ]

    def _naming_as_replaced(self, document: DatedDocument) -> list[DatedDocument]:
        changes = self._changes_to([document_key(key) for key in _keys_of(document)])
        return [each.document for each in changes if each.relation in ENDS_DOCUMENT]

    def _amendments(self, slot: Slot, day: date) -> tuple[Amendment, ...]:
        return tuple(
            Amendment(self._memories.row(passage)["id"], self._name(document), document.start)
            for relation, passage, document in self._article_changes(slot, day)
            if relation == AMENDS
        )

    def _article_changes(self, slot: Slot, day: date) -> list[_Change]:
        """Return what later laws have done by a day to a passage's article, the earliest first."""
        code, article = int(self._memories["document"][slot]), int(self._memories["article"][slot])
        if not article or (law := self.by_code.get(code)) is None:
            return []
        if (code, article) not in self._changes:
            numbers = filter(None, map(article_number, self._memories.row(slot)["headings"]))
            keys = [article_key(key, number) for number in numbers for key in _keys_of(law)]
            order = self._memories["order"]
            later = (
                each
                for each in dict.fromkeys(self._changes_to(keys))
                if (other := each.document) != law
                and not (other.start and law.start and other.start < law.start)
            )
            self._changes[code, article] = sorted(
                later, key=lambda each: (each.document.start or date.min, order[each.slot])
            )
        return [each for each in self._changes[code, article] if each.document.has_started(day)]

    def _changes_to(self, keys: list[str]) -> list[_Change]:
        concepts = self._graph.by_key.known(keys)
        arcs = self._graph.arcs_from(np.fromiter(concepts.values(), np.int64), arc_type=LINKED_BACK)
        return [
            _Change(
                self._graph.relation(edge),
                slot,
                self.by_code.get(code) or DatedDocument(code, slot),
            )
            for slot, edge in zip(arcs.heads.tolist(), arcs.edges.tolist(), strict=True)
            if slot >= 0 and self._usable[slot]
            for code in [int(self._memories["document"][slot])]
        ]

    def _name(self, document: DatedDocument) -> str:
        return document.stated.get("number") or self._memories.row(document.slot)["title"]

    def _later_on_subject(self, document: DatedDocument) -> list[DatedDocument]:
        words = document.stated.get("subject", "").split()
        return [
            other
            for other in self._by_subject.get(tuple(words[:_SUBJECT_PREFIX]), ())
            if other.start and document.start and other.start > document.start
            if _is_one_subject(words, other.stated["subject"].split())
            if document not in self._linked.get(other.code, ())  # the user knows better
        ]

    @cached_property
    def _pairs_of_editions(self) -> set[tuple[str, str]]:
        """The adjacent words in the subjects that have several editions, and in no other."""
        pairs: dict[bool, set[tuple[str, str]]] = {True: set(), False: set()}
        for documents in self._by_subject.values():
            subjects = Counter(document.stated["subject"] for document in documents)
            for subject, count in subjects.items():
                pairs[count > 1].update(pairwise(subject.split()))
        return pairs[True] - pairs[False]

    @cached_property
    def _by_subject(self) -> dict[tuple[str, ...], list[DatedDocument]]:
        found: dict[tuple[str, ...], list[DatedDocument]] = defaultdict(list)
        for document in self.by_code.values():
            if "subject" in document.stated and self._usable[document.slot]:
                found[tuple(document.stated["subject"].split()[:_SUBJECT_PREFIX])].append(document)
        return found


def _keys_of(document: DatedDocument) -> list[str]:
    years = [day.year for name in ("issued", "effective") if (day := document.day(name))]
    return document_keys(document.stated.get("number"), document.stated.get("subject"), years)


def _is_one_subject(first: list[str], second: list[str]) -> bool:
    shorter, longer = sorted((first, second), key=len)
    if len(shorter) < _LONG_SUBJECT or len(longer) != len(shorter) + 1:
        return first == second
    return any(longer[:at] + longer[at + 1 :] == shorter for at in range(len(longer)))
