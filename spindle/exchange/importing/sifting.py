"""Which of a file's entries are new."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from spindle.exchange.importing.entry import Entry, Reading, Relation
from spindle.exchange.importing.ledger import Ledger, link_key
from spindle.recall.context.page import OWN_OUTPUT
from spindle.store.edges import Edge
from spindle.store.naming import label_of
from spindle.store.tombstones import without_barred

FORGOTTEN = "forgotten before (--even-forgotten takes them in again)"


@dataclass(frozen=True)
class Placed:
    """An entry, with its place in its file."""

    id: str
    entry: Entry  # less what is forgotten of it
    wording: str  # as the file has it
    file: str
    label: str  # its `source`
    index: int
    previous: str | None = None  # the turn before it


class Sifted:
    def __init__(self) -> None:
        self.new: list[Placed] = []
        self.known: list[Placed] = []
        self.links: dict[str, Edge] = {}  # the new ones, by their key in the ledger
        self.known_links = 0
        self.skipped = Counter[str]()
        self.abridged = 0  # new entries that lost forgotten sentences
        self.lifts: set[str] = set()  # tombstones to delete


def sift(reading: Reading, path: str, ledger: Ledger, *, even_forgotten: bool) -> Sifted:
    sifted, seen, file = Sifted(), set[str](), label_of(path, None)
    unclaimed = _unclaimed(reading.entries, path, ledger)
    last_turn: dict[str, str] = {}
    for index, entry in enumerate(reading.entries):
        label = label_of(path, entry.conversation)
        whole = OWN_OUTPUT.sub("", entry.text).strip()
        text, barring = without_barred(whole, label, ledger.tombstones)
        barring |= ledger.tombstones & {entry.id}
        is_known = ledger.has(entry.id)
        if not is_known and entry.id not in seen and unclaimed[entry.wording] > 0:
            unclaimed[entry.wording] -= 1
            is_known = True
        if even_forgotten:
            sifted.lifts |= barring
            is_known &= entry.id not in ledger.tombstones and bool(text)
            text = whole
        if not whole:
            sifted.skipped["Spindle's own output"] += 1
        elif entry.id in seen:
            sifted.skipped["repeats of an earlier entry"] += 1
        elif not even_forgotten and (not text or entry.id in barring):
            sifted.skipped[FORGOTTEN] += 1
        else:
            kept = entry if text == entry.text else replace(entry, text=text)
            placed = Placed(entry.id, kept, entry.wording, file, label, index, last_turn.get(label))
            (sifted.known if is_known else sifted.new).append(placed)
            sifted.abridged += text != whole and not is_known
            last_turn |= {label: entry.id} if entry.role else {}
        seen.add(entry.id)
    _sift_links(reading, ledger, sifted)
    return sifted


def _unclaimed(entries: Sequence[Entry], path: str, ledger: Ledger) -> Counter[str]:
    """By wording, how many entries the file had before that are no longer where they were.

    The same words under another heading are then that entry, moved, and otherwise a new one.
    """
    notes = {entry.id: entry.wording for entry in entries if not entry.role}
    in_place = Counter(wording for id, wording in notes.items() if ledger.has(id))
    return ledger.wordings(path, set(notes.values())) - in_place


def _sift_links(reading: Reading, ledger: Ledger, sifted: Sifted) -> None:
    by_ref = {entry.ref: entry for entry in reading.entries}
    new = {placed.id for placed in sifted.new}
    for link in reading.links:
        tail, head = by_ref.get(link.tail), by_ref.get(link.head)
        if tail is None or head is None or tail.id == head.id:
            sifted.skipped["links without two ends"] += 1
            continue
        key = link_key(tail.wording, link.name, head.wording)
        if key in sifted.links:
            sifted.skipped["repeats of an earlier entry"] += 1
        elif key in ledger.keys and new.isdisjoint((tail.id, head.id)):
            sifted.known_links += 1
        else:
            sifted.links[key] = as_edge(Relation(tail.id, link.name, head.id))


def as_edge(relation: Relation) -> Edge:
    """It counts as the user's, so it never fades and may have any name."""
    return Edge(relation.tail, "_".join(relation.name.split()), relation.head, made_by="user")
