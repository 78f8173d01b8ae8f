"""The named things in a text, as the keys of their concepts."""

from collections.abc import Sequence

from spindle.language.detect import is_vietnamese
from spindle.language.law_names import document_numbers, shortened
from spindle.language.names import identifiers, name_key, names


def mentioned(text: str, *, is_code: bool = False) -> dict[str, str]:
    written = identifiers(text) + document_numbers(text)
    return keyed(written if is_code else [*written, *names(text, vietnamese=is_vietnamese(text))])


def keyed(written: Sequence[str]) -> dict[str, str]:
    """Each key with the first of its spellings."""
    return {key: name for name in reversed(written) if (key := name_key(name))}


def article_key(law: str, article: str) -> str:
    return f"{shortened(law)} § {article}"
