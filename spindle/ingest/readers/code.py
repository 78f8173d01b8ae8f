"""Source code in any language, cut where a blank line is followed by an unindented one."""

import re

from spindle.ingest.document import Block, Document
from spindle.ingest.readers.plain import paragraphs

# Unindented, yet the tail of what came before.
_CONTINUES = re.compile(r"[\s})\]{]|</|(?:end|fi|done|esac|else|elif|except|finally|catch)\b")


def read_code(text: str) -> Document:
    lines = text.split("\n")
    starts = [
        stretch.line - 1
        for index, stretch in enumerate(paragraphs(lines))
        if stretch.line and (index == 0 or not _CONTINUES.match(stretch.text))
    ]
    blocks = (
        Block("\n".join(lines[start:end]).rstrip(), "code", line=start + 1)
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=False)
    )
    return Document("code", blocks=tuple(blocks))
