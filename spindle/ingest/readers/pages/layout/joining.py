"""Make running text of a paragraph's lines."""

import re
from collections.abc import Iterable, Sequence

_COMPOUND = re.compile(r"\w+(?:-\w+)+")
_BROKEN = re.compile(r"[\w-]*\w(?=[-‐]$)")
_UNFINISHED = re.compile(r"\w–$|://$")  # a range of numbers, or an address
_START = re.compile(r"\w+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef]{2}")  # Thai, CJK
_CONJUNCTIONS = {"and", "or", "und", "oder", "bzw"}  # "pre- and post-war"


class Joiner:
    """A hyphen at a line's end is kept if the document writes that word with one elsewhere."""

    def __init__(self, document: Iterable[str]) -> None:
        self._compounds = {word.casefold() for line in document for word in _COMPOUND.findall(line)}

    def join(self, lines: Sequence[str]) -> str:
        pieces = [lines[0]]
        for line in lines[1:]:
            pieces[-1] = self._leading_into(pieces[-1], line)
            pieces.append(line)
        return "".join(pieces)

    def _leading_into(self, above: str, line: str) -> str:
        if _UNSPACED.fullmatch(above[-1] + line[0]):
            return above
        if _UNFINISHED.search(above.rpartition(" ")[2]):
            return above
        head, tail = _BROKEN.search(above.rpartition(" ")[2]), _START.match(line)
        if not head or not tail or tail[0] in _CONJUNCTIONS:
            return above + " "
        one_word = head[0].isalpha() and (tail[0].islower() or (head[0] + tail[0]).isupper())
        known = f"{head[0]}-{tail[0]}".casefold() in self._compounds
        return above[:-1] if one_word and not known else above
