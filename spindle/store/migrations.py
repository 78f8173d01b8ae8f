"""Bringing a scope from an older format to today's. Each step ends in one commit."""

import pyarrow as pa

from spindle.store.schemas import COLUMNS
from spindle.store.uninterrupted import uninterrupted
from spindle.store.writer import Writer, create_inbox


def upgrade(writer: Writer) -> None:
    for step in _STEPS[writer.commit.format - 1 :]:
        step(writer)
        writer.amend(format=writer.commit.format + 1)
        writer.record()


@uninterrupted
def _add_notes_and_nights(writer: Writer) -> None:
    create_inbox(writer.folder)
    for name in COLUMNS.keys() - writer.commit.versions.keys():
        writer.create(name)
    writer.altered("nodes").drop_columns(["status", "pinned", "superseded_by"])  # always unset
    writer.altered("nodes").add_columns(pa.field("model_context", pa.large_string()))
    writer.altered("edges").add_columns(pa.field("restored_at", pa.float64()))
    writer.altered("edges").add_columns(pa.field("origin", pa.large_string()))
    writer.altered("sources").add_columns(
        [pa.field("vision", pa.large_string()), pa.field("seen", pa.int32())]
    )


def _allow_a_cache(_: Writer) -> None:
    """The tables stay. The new number keeps out a Spindle whose `forget` would miss `cache/`."""


_STEPS = (_add_notes_and_nights, _allow_a_cache)  # the first leads from format 1 to 2
