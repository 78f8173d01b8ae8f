"""A MEMORY.md that Spindle exported, and that somebody may have edited since."""

from dataclasses import replace

from spindle.exchange.exporting import page_lines
from spindle.exchange.exporting.page_lines import Signature
from spindle.exchange.exporting.selection import Section
from spindle.exchange.importing.entry import Entry, Export, Reading
from spindle.exchange.importing.readers.markdown import CHILDLESS, read_markdown

_SECTIONS = {section.value for section in Section}


def read_exported(text: str, signature: Signature, reading: Reading) -> None:
    """Read the lines that Spindle wrote as entries with a `mark`, and the rest as Markdown."""
    own, rest = [], []
    for number, line in enumerate(text.split("\n"), 1):
        said = page_lines.unworded(line)
        if mark := signature.mark_of(line):
            words = said or line
            own.append(Entry(words.lstrip("-*+ "), (number, number), mark=mark))
        rest.append("" if mark or page_lines.is_frame(line) else said or line)
    read_markdown("\n".join(rest), "MEMORY", reading)
    del reading.skipped[CHILDLESS]
    entries = [*own, *map(_without_section, reading.entries)]
    reading.entries = sorted(entries, key=lambda entry: entry.lines or ())
    missing = signature.marks - {entry.mark for entry in own}
    version = page_lines.version(text) if signature.has_marks else None
    reading.export = Export(signature.digest, missing, version)
    if version is None:
        reading.warnings.append(
            "an earlier release exported it, so every line that ends in a date is taken for "
            "Spindle's own; if none of those is yours, replace it with `spindle export --force`"
        )


def _without_section(entry: Entry) -> Entry:
    """ "Pinned" is no subject, as a heading of the user's own would be."""
    subjects = [each for each in (entry.title or "").split(" › ") if each not in _SECTIONS]
    return replace(entry, title=" › ".join(subjects) or None)
