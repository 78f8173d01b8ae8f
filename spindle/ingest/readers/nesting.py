"""How deep JSON, Markdown and XML go, found in one pass and without recursion."""

import re
from contextlib import suppress
from itertools import accumulate
from typing import IO
from xml.parsers import expat

from spindle.errors import Unreadable
from spindle.ingest.limits import past, require_within
from spindle.settings.limits import LimitSettings

_NOT_BRACKETS = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[^"\[\]{}]++')
_MARKER = r"(?:[-*+]|\d{1,9}[.)])[ \t]"
_LIST_ITEM = re.compile(rf"^([ \t]*+){_MARKER}", re.MULTILINE)


def is_deep_json(text: str, limits: LimitSettings) -> bool:
    if text.count("[") + text.count("{") <= limits.nesting:
        return False
    steps = (1 if bracket in "[{" else -1 for bracket in _NOT_BRACKETS.sub("", text))
    return any(depth > limits.nesting for depth in accumulate(steps))


def require_shallow_markdown(text: str, limits: LimitSettings) -> None:
    # With no text after them, the marks are a line drawn across the page.
    on_one_line = rf"^(?:[ \t]*+(?:>|{_MARKER})){{{limits.nesting + 1},}}+[ \t]*+[^\s*+-]"
    if re.search(on_one_line, text, re.MULTILINE):
        raise Unreadable(past(limits, "nesting"))
    indents: list[int] = []
    for item in _LIST_ITEM.finditer(text):
        while indents and indents[-1] >= len(item[1]):
            indents.pop()
        indents.append(len(item[1]))
        require_within(limits, "nesting", len(indents))


def require_shallow_xml(file: IO[bytes], limits: LimitSettings) -> None:
    depth = 0

    def step(by: int) -> None:
        nonlocal depth
        depth += by
        require_within(limits, "nesting", depth)

    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda *_: step(1)
    parser.EndElementHandler = lambda _: step(-1)
    with suppress(expat.ExpatError, ValueError, LookupError):  # the reader may not need this part
        while data := file.read(1 << 20):
            parser.Parse(data)
