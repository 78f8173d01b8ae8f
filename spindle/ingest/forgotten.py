"""Keeping what was forgotten out of a file that is read again."""

from collections.abc import Iterable, Set
from dataclasses import replace

from spindle.ingest.passages import Passage
from spindle.store.tombstones import without_barred


def without_forgotten(
    passages: Iterable[Passage], source_id: str, tombstones: Set[str]
) -> tuple[list[Passage], frozenset[str]]:
    """The passages less their forgotten sentences, and the tombstones that took effect."""
    if not tombstones:
        return list(passages), frozenset()
    kept, met = [], set[str]()
    for passage in passages:
        text, record = passage.chunk.text, passage.chunk.record
        place = record.source if record and record.source else source_id
        text, keys = without_barred(text, place, tombstones)
        met.update(keys, {passage.id} & tombstones)
        if text and passage.id not in tombstones:
            kept.append(replace(passage, chunk=replace(passage.chunk, text=text)))
    return kept, frozenset(met)
