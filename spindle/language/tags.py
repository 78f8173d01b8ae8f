"""Tags: what a passage is, in the form in which a question's cues look for it."""

from spindle.language.names import name_key
from spindle.language.normalise import fold

TITLE, AUTHOR = "title:", "author:"


def named(kind: str, name: str) -> set[str]:
    """As written and without diacritics: "hoa" finds Hòa, but "hóa" does not."""
    key = name_key(name)
    return {kind + key, kind + fold(key)}


def law(key: str) -> str:
    return f"law:{key}"


def article(number: str) -> str:
    return f"article:{number}"


def clause(article: str, number: str) -> str:
    return f"clause:{article}:{number}"
