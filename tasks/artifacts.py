"""Reports as Markdown for the Prefect UI: counts, file names and causes, and no stored text."""

import re
from collections.abc import Iterable, Sequence

from spindle.results import Report

_MOST_ROWS = 200
# A cause may quote a bad cell of a record: it is the only text that a report can hold.
_QUOTED = re.compile(r"""(?<!\w)(['"])(?:\\.|[^\\])*?\1(?!\w)""")


def ingest_report(report: Report) -> str:
    counts = [(name.replace("_", " "), str(count)) for name, count in report.counts.items()]
    parts = ["# Ingest report", _table(("What", "Count"), counts)]
    if report.failures:
        failures = [(failure.input, failure.cause) for failure in report.failures]
        parts += ["## Failures", _table(("Input", "Cause"), failures)]
    if report.warnings:
        parts += ["## Warnings", _table(("Warning",), [(text,) for text in report.warnings])]
    return "\n\n".join(parts)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [_row(header), "|---" * len(header) + "|", *map(_row, rows[:_MOST_ROWS])]
    more = [f"\n… and {len(rows) - _MOST_ROWS} more"] if len(rows) > _MOST_ROWS else []
    return "\n".join(lines + more)


def _row(cells: Iterable[str]) -> str:
    plain = (" ".join(_QUOTED.sub("“…”", cell).split()) for cell in cells)
    return "| " + " | ".join(re.sub(r"[\\`*_\[\]<>|]", r"\\\g<0>", cell) for cell in plain) + " |"
