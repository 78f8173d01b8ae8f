"""JSON and JSON Lines: finding the objects, and telling whose format they are in."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from spindle.exchange.importing.entry import Reading
from spindle.exchange.importing.readers import chatgpt, claude_code
from spindle.exchange.importing.readers.rows import NoMemories, Row, fits, listed, read_rows
from spindle.ingest.readers.json import json_rows
from spindle.ingest.readers.plain import unfenced

_OPENING = re.compile(r'\s*(?:\[\s*)?\{\s*["}]|\s*\[\s*\]\s*\Z|\s*(?:\[\s*){8}')
_OBJECT_LINE = re.compile(r'\s*\{\s*"')
# What an editor's hand leaves. Neither can be inside a string, which has no line breaks.
_BY_HAND = re.compile(r"^[ \t]*//.*|,(?=[ \t]*\n\s*[}\]])", re.MULTILINE)
_SAMPLED = 20  # lines
_MEMBER = re.compile(r'\s*[{,]\s*"(?:[^"\\]|\\.)*+"\s*:\s*')
_DECODER = json.JSONDecoder(strict=False)


def is_json(text: str) -> bool:
    """Also JSON Lines whose first line is damaged, or is a comment."""
    lines = [line for line in text.split("\n", _SAMPLED)[:_SAMPLED] if line.strip()]
    objects = sum(bool(_OBJECT_LINE.match(line)) for line in lines)
    mostly = 2 * objects >= len(lines) > 0 and not any("```" in line for line in lines)
    return mostly or bool(_OPENING.match(_tidied(text)))


def read_json(text: str, reading: Reading) -> None:
    rows, text = [], _tidied(text)
    for part in _lists_in_wrapper(text) or [text]:
        found, unit = json_rows(part, reading.limits)
        for number, values, line in found:
            place = f"line {line}" if line else "the end"
            place += f", record {number}" * (unit == "record")
            if isinstance(values, str):
                reading.unreadable.append(f"{place}: {values}")
            else:
                rows.append(Row(values, place, (line, line) if line else None))
    if any(chatgpt.is_conversation(row.values) for row in rows):
        chatgpt.read_conversations(rows, reading)
    elif any(claude_code.is_line(row.values) for row in rows):
        claude_code.read_transcript(rows, reading)
    elif any(fits(row) for row in rows):
        read_rows(rows, reading)
    elif rows:
        fields = listed(name for row in rows for name in row.values)
        raise NoMemories(f"no field is called content, text or memory; it has {fields}")


def _tidied(text: str) -> str:
    return _BY_HAND.sub("", unfenced(text))


def _lists_in_wrapper(text: str) -> list[str]:
    """Of one object such as {"results": […], "relations": […]}. Each keeps its line numbers."""
    with suppress(ValueError, RecursionError):
        whole = _DECODER.decode(text)
        if isinstance(whole, dict) and not _is_record(whole):
            return list(_lists(text))
    return []


def _is_record(values: Mapping[str, object]) -> bool:
    return (
        fits(Row(values, "", None))
        or chatgpt.is_conversation(values)
        or claude_code.is_line(values)
    )


def _lists(text: str) -> Iterator[str]:
    end = 0
    while member := _MEMBER.match(text, end):
        value, end = _DECODER.raw_decode(text, start := member.end())
        if isinstance(value, list) and (not value or isinstance(value[0], dict)):
            yield "\n" * text.count("\n", 0, start) + text[start:end]
