"""The lines that a file had when it was last imported, with the memories that they became."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC
from pathlib import Path

from spindle.exchange.exporting import page_lines
from spindle.exchange.exporting.selection import Section, current_lines
from spindle.exchange.importing.categories import kind_called
from spindle.exchange.importing.entry import Export, is_ticked
from spindle.exchange.importing.ledger import IN_FILE, PRESENT, TICKED, Ledger, Line
from spindle.store.naming import file_id, label_of
from spindle.store.schemas import NOTE
from spindle.store.snapshot import Snapshot

_COLUMNS = ["id", "text", "detail", "title", "headings", "position", "ref", "key", "imported_from"]
_RENAMED = 0.5  # the share of a file's entries from which it is a vanished file under a new name


@dataclass(frozen=True)
class Earlier:
    """A line, with the columns of its memory. One that is no longer stored has no `text`."""

    line: Line
    text: str | None = None
    detail: str | None = None
    title: str | None = None
    headings: Sequence[str] = ()
    position: int | None = None
    ref: str | None = None
    key: str | None = None
    imported_from: str | None = None
    inherited: bool = False  # from a file that has vanished, of which nothing is archived

    @property
    def was_done(self) -> bool:
        if self.line.status in IN_FILE:
            return self.line.status == TICKED
        return _looks_done(self.text or "", self.headings)


def lines_of(snapshot: Snapshot, ledger: Ledger, path: str) -> list[Earlier]:
    """Return a file's lines. The first release recorded none, so its memories stand in for them."""
    if lines := ledger.lines(file_id(path)):
        return _with_memories(snapshot, lines)
    rows = snapshot.rows(
        "nodes", ["id", "whole"], imported_from=[label_of(path, None)], stored_as=[NOTE]
    )
    recorded = set(ledger.memories.values())
    ids = [id for id, whole in rows.iter_rows() if id == whole and id not in recorded]
    return [
        replace(each, line=each.line._replace(status=TICKED))
        if _looks_done(each.text or "", each.headings)
        else each
        for each in _with_memories(snapshot, [Line(id, id, PRESENT) for id in ids])
    ]


def lines_before_renaming(
    snapshot: Snapshot, ledger: Ledger, memories: Sequence[str]
) -> list[Earlier]:
    """Return the lines of the vanished file from which most of a new file's `memories` came."""
    owners = Counter(snapshot.rows("nodes", ["imported_from"], id=memories)["imported_from"])
    for path, count in owners.most_common(1):
        if path and count >= _RENAMED * len(memories) and not Path(path).exists():
            return [replace(each, inherited=True) for each in lines_of(snapshot, ledger, path)]
    return []


def lines_of_export(snapshot: Snapshot, ledger: Ledger, file: str, export: Export) -> list[Earlier]:
    """Return what earlier imports saw added to an exported page, and its own lines that are gone.

    What the export left out has no mark, and so is never among them.
    """
    lines = _with_memories(snapshot, ledger.lines(file))
    recorded = {value for each in lines for value in (each.line.key, each.line.memory)}
    if missing := {mark for mark in export.missing if export.key(mark) not in recorded}:
        found = list(_exported(snapshot, export, missing))
        shared = Counter(each.line.key for each in found)
        lines += [e for e in found if shared[e.line.key] == 1 and e.line.memory not in recorded]
    return lines


def _exported(snapshot: Snapshot, export: Export, marks: set[str]) -> Iterator[Earlier]:
    for line in current_lines(snapshot):
        item = page_lines.worded(line, UTC)
        mark = page_lines.mark(item)
        # An edit to a part of a memory, or to a summary, says too little of the memory itself.
        if mark in marks and line.section is not Section.SUMMARIES and page_lines.is_whole(line):
            text = (page_lines.unworded(item) or "").removeprefix("- ")
            yield Earlier(Line(export.key(mark), line.id, PRESENT), text)


def _with_memories(snapshot: Snapshot, lines: Iterable[Line]) -> list[Earlier]:
    lines = list(lines)
    rows = snapshot.rows("nodes", _COLUMNS, id={line.memory for line in lines}).to_dicts()
    columns = {row.pop("id"): row for row in rows}
    return [Earlier(line, **columns.get(line.memory, {})) for line in lines]


def _looks_done(text: str, headings: Sequence[str] | None) -> bool:
    ticked = is_ticked(text)
    if ticked is None:
        return any(kind_called(heading) == "milestone" for heading in headings or ())
    return ticked
