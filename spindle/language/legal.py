"""The parts of a law."""

import re

ARTICLE = 5  # the level of the division that citations name

_NUMBER = r"(?:\d+[a-zđ]?(?:\.\d+)*|[IVXLC]+|thứ \w+)"
_LEVELS = {
    "phần": 1, "part": 1, "chương": 2, "chapter": 2, "mục": 3, "tiểu mục": 4,
    "điều": ARTICLE, "article": ARTICLE, "rule": ARTICLE, "section": ARTICLE, "§": ARTICLE,
}  # fmt: skip
_HEADING = re.compile(
    rf"(?P<word>(?i:{'|'.join(_LEVELS)}))\s*(?P<number>{_NUMBER})(?!\w)(?P<rest>.*)"
)


def division_level(line: str) -> int:
    """How deep the division is that this line opens (part 1 … article 5), or 0 if it opens none.

    "Điều 24. Nhường đường" opens one; "Điều 24 của Luật này" only refers to one.
    """
    match = _HEADING.fullmatch(line.strip())
    if not match or match["word"][0].islower():
        return 0
    rest = match["rest"].strip()
    opens = not rest or rest[0] in ".:-–—" or rest[0].isupper()
    return _LEVELS[match["word"].lower()] if opens else 0
