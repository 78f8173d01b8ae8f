"""Which of a file's new lines is which of those that have left it: moved, or changed."""

import re
from collections import defaultdict
from collections.abc import Sequence, Set

from spindle.exchange.importing.categories import names_no_subject
from spindle.exchange.importing.earlier import Earlier
from spindle.exchange.importing.entry import Entry, without_box
from spindle.exchange.importing.readers import stamps
from spindle.exchange.importing.readers.markdown import bare
from spindle.language import revisions, work
from spindle.language.normalise import fold
from spindle.language.secrets import mask_secrets
from spindle.working.detail import split_detail

# The overlap of words from which a line is another's new version: if it stands where that one
# stood ("Use npm", "Use pnpm"), and anywhere else under the same heading.
_IN_PLACE, _ELSEWHERE = 0.5, 0.7
_NUMBER = re.compile(r"\d+")
# What a line gives a value to: "Editor" in "Editor: vim", "The database" in "The database is X".
_SUBJECT = re.compile(
    r"(.{2,80}?)(?::\s|\s?=|\s(?:is|are|uses?|runs? (?:on|at|in)|lives? in|la|dung)\s)"
)

Gap = tuple[str | None, str | None]  # the memories of the nearest lines that stayed, on each side


def moved(entries: Sequence[Entry], gone: Sequence[Earlier]) -> dict[int, int]:
    """Pair the positions of entries with those of lines that have the same words, ticked or not."""
    by_words: dict[str, list[int]] = defaultdict(list)
    for place, old in enumerate(gone):
        stored = mask_secrets(f"{old.text}\n{old.detail or ''}").text
        by_words[_spaced(stored)].append(place)
    scored = [
        (float(gone[place].title == entry.title), number, place)
        for number, entry in enumerate(entries)
        # The first release stored a rule without its lead-in.
        for text in dict.fromkeys((entry.stored_text, entry.text))
        for place in by_words.get(_spaced("\n".join(filter(None, split_detail(text)))), ())
    ]
    return revisions.best_pairs(scored)


def changed(
    entries: Sequence[tuple[Entry, Gap]],
    gone: Sequence[tuple[Earlier, Gap]],
    titles: Set[str | None],
) -> dict[int, int]:
    """Pair the positions of entries with those of the lines that they are new versions of.

    `titles` are those that the file has now. An old one that is not among them may be renamed.
    """
    was, now = [_said(old) for old, _ in gone], [_undated(entry.text) for entry, _ in entries]
    old_words, new_words = (list(map(revisions.content_words, texts)) for texts in (was, now))
    by_name = {name: place for place, (old, _) in enumerate(gone) for name in _names(old)}
    scored = [
        (3.0, number, by_name[name])  # above any score of words
        for number, (entry, _) in enumerate(entries)
        for name in _names(entry) & by_name.keys()
    ]
    for place, number in revisions.sharing_words(old_words, new_words):
        (old, old_gap), (entry, gap) = gone[place], entries[number]
        shared = revisions.overlap(old_words[place], new_words[number])
        in_place = any(a == b for a, b in zip(old_gap, gap, strict=True))
        if old.title == entry.title or (old.title not in titles and in_place):
            least = _IN_PLACE if in_place else _ELSEWHERE
            is_revised = shared >= least or _has_new_value(was[place], now[number], in_place)
        else:
            is_revised = was[place] == now[number]  # from under "Always" to under "Never"
        if is_revised:
            scored.append((shared + in_place / 4, number, place))
    return revisions.best_pairs(scored)


def _has_new_value(old: str, new: str, in_place: bool) -> bool:
    if _NUMBER.sub("0", old) == _NUMBER.sub("0", new) or revisions.is_respelling(old, new):
        return True
    was, now = (_SUBJECT.match(fold(text)) for text in (old, new))
    return bool(in_place and was and now and was[1] == now[1] and _is_a_thing(was[1]))


def _is_a_thing(subject: str) -> bool:
    """ "TODO", "Note" and "We" open lines on any subject."""
    return bool(work.subject(subject)) and not names_no_subject(subject)


def _names(line: Entry | Earlier) -> set[tuple[str, str]]:
    """A row's id and a fact's key say what it is, whatever its words."""
    return {(what, name) for what, name in (("ref", line.ref), ("key", line.key)) if name}


def _said(old: Earlier) -> str:
    """A line's own words, without the lead-in that it shares with its neighbours."""
    text = without_box(old.text or "")
    opening, colon, rest = text.partition(": ")
    first = opening.split(" › ")[0]
    is_lead_in = colon and any(first == bare(each) for each in old.headings)
    return _undated(rest if is_lead_in else text)


def _undated(text: str) -> str:
    text = without_box(text)
    stamp = stamps.of_entry(text)
    return _spaced(text.replace(stamp, "", 1) if stamp else text)


def _spaced(text: str) -> str:
    return " ".join(without_box(text).split())
