"""Reports as Markdown for the Prefect UI: counts, file names and causes, and no stored text."""

import re
from collections.abc import Sequence

from spindle.results import FILE_COUNTS, Report

_MOST_LINES = 200
# A cause may quote a bad cell of a record: it is the only text that a report can hold.
_QUOTED = re.compile(r"""(?<!\w)(['"])(?:\\.|[^\\])*?\1(?!\w)""")


def ingest_report(report: Report) -> str:
    rows = [
        f"| {'files ' * (name in FILE_COUNTS)}{name.replace('_', ' ')} | {count:,} |"
        for name, count in report.counts.items()
        if count or name == "embedded"
    ]
    parts = ["# Ingest report", "\n".join(["| What | Count |", "|---|--:|", *rows])]
    parts += _section("Failures", [f"{fault.input}: {fault.cause}" for fault in report.failures])
    parts += _section("Warnings", report.warnings)
    return "\n\n".join(parts)


def _section(heading: str, lines: Sequence[str]) -> list[str]:
    shown = [f"- {_escaped(_QUOTED.sub('“…”', line))}" for line in lines[:_MOST_LINES]]
    shown += [f"- … and {len(lines) - _MOST_LINES} more"] * (len(lines) > _MOST_LINES)
    return [f"## {heading}", "\n".join(shown)] if lines else []


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>]", r"\\\g<0>", " ".join(text.split()))
