"""Keeping what was forgotten out of a file that is read again."""

from collections.abc import Iterable, Set
from dataclasses import replace

from spindle.ingest.passages import Passage
from spindle.language.sentences import sentence_spans
from spindle.store.tombstones import text_keys

_GAP = "[…]"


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
        whole = {passage.id, *text_keys(text, place)} & tombstones
        spans = sentence_spans(text)
        barred = [
            (a, b, keys) for a, b in spans if (keys := text_keys(text[a:b], place) & tombstones)
        ]
        met.update(whole, *(keys for _, _, keys in barred))
        for start, end, _ in reversed(barred):
            text = text[:start] + _GAP + text[end:]
        if not whole and len(barred) < len(spans):
            kept.append(replace(passage, chunk=replace(passage.chunk, text=text)))
    return kept, frozenset(met)
