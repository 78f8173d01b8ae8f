"""Put a line that has Arabic or Hebrew in reading order, by undoing Unicode's bidi algorithm.

A bracket's character does not tell which way it faces, since some fonts name it by its shape and
others by what was typed, and pdfium mirrors some. So it faces the words that it touches.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from unicodedata import bidirectional

_OPENING, _CLOSING = "([{«", ")]}»"
LESS, GREATER = "<≤", ">≥"

_AS_OPENING = str.maketrans(_CLOSING, _OPENING)
_MIRRORED = str.maketrans(
    _OPENING + _CLOSING + LESS + GREATER, _CLOSING + _OPENING + GREATER + LESS
)

# One letter for each of Unicode's bidi classes, so that a number can be matched as a pattern.
_CLASSES = {"L": "L", "R": "R", "AL": "A", "EN": "1", "AN": "1", "CS": ",", "ES": "-", "ET": "$"}
_NUMBER = re.compile(r"[$%]*1+(?:[,-]1+)*[$%]*")
# After Arabic, a hyphen or a unit is no part of the number. Some programs make an exception of %.
_ARABIC_NUMBER = re.compile(r"1+(?:,1+)*%?")
_AFTER_ARABIC = re.compile("[^LRA]*A")


@dataclass
class _Piece:
    """A glyph, or a number's glyphs, which are read from the left in any script."""

    indexes: range
    text: str
    word: int  # shared by the pieces that touch
    is_rightwards: bool | None  # None until its neighbours decide


def reading_order(drawn: Sequence[str]) -> list[tuple[int, str]]:
    """Return the index and the text of a line's glyphs, in the order in which they are read.

    `drawn` has the glyphs and spaces from left to right, with `<` and `>` as they are shown.
    """
    pieces = list(_pieces(drawn))
    words = {(piece.word, piece.is_rightwards) for piece in pieces}
    directions = [direction for _, direction in words]
    rightwards = directions.count(True) > directions.count(False)
    for first, last in _face_brackets(pieces):
        _direct_pair(pieces, first, last, rightwards=rightwards)
    _direct_the_rest(pieces, rightwards=rightwards)
    read: list[_Piece] = []
    for direction, group in groupby(
        pieces if rightwards else pieces[::-1], lambda piece: piece.is_rightwards
    ):
        phrase = list(group)
        read += phrase if direction == rightwards else phrase[::-1]
    return [glyph for piece in read for glyph in _as_typed(piece, drawn)]


def _as_typed(piece: _Piece, drawn: Sequence[str]) -> list[tuple[int, str]]:
    if len(piece.indexes) > 1:
        return [(index, drawn[index]) for index in piece.indexes]
    is_mirrored = not piece.is_rightwards and len(piece.text) == 1
    return [(piece.indexes[0], piece.text.translate(_MIRRORED) if is_mirrored else piece.text)]


def _pieces(drawn: Sequence[str]) -> Iterator[_Piece]:
    classes = "".join(map(_bidi_class, drawn))
    if "A" in classes:
        classes += "A"  # for the last word of the line before
    start = word = 0
    while start < len(drawn):
        pattern = _ARABIC_NUMBER if _AFTER_ARABIC.match(classes, start) else _NUMBER
        number = pattern.match(classes, start)
        end = number.end() if number else start + 1
        word += drawn[start] == " "
        direction = {"L": True, "R": False, "A": False}.get(classes[start])
        yield _Piece(range(start, end), "".join(drawn[start:end]), word, direction)
        start = end


def _bidi_class(glyph: str) -> str:
    if glyph == "%":
        return glyph
    classes = [_CLASSES.get(bidirectional(character), " ") for character in glyph]
    return next((each for each in "LRA" if each in classes), classes[0])


def _face_brackets(pieces: Sequence[_Piece]) -> list[tuple[int, int]]:
    """Give each bracket the shape that it shows, and return the indexes of the pairs."""
    worded = [(i, each.word) for i, each in enumerate(pieces) if any(map(str.isalnum, each.text))]
    brackets: dict[str, list[tuple[int, int]]] = {}
    for index, piece in enumerate(pieces):
        if piece.text in _OPENING + _CLOSING:
            beside = {other > index for other, word in worded if word == piece.word}
            side = (True in beside) - (False in beside)  # 1 if it only touches words on its right
            brackets.setdefault(piece.text.translate(_AS_OPENING), []).append((index, side))
    pairs = []
    for opening, alike in brackets.items():
        unclosed: list[int] = []
        for position, (index, side) in enumerate(alike, 1):
            rest = [later for _, later in alike[position:]]
            closing = -sum(rest)  # how many the later ones surely close
            if side > 0 or (not side and (closing > len(unclosed) or (rest and not unclosed))):
                pieces[index].text = opening
                unclosed.append(index)
            elif side or unclosed:
                pieces[index].text = opening.translate(_MIRRORED)
                if unclosed:
                    pairs.append((unclosed.pop(), index))
    return pairs


def _direct_pair(pieces: Sequence[_Piece], first: int, last: int, *, rightwards: bool) -> None:
    """Give two brackets the line's direction, unless they go on a phrase in the other."""
    before = pieces[last + 1 :] if rightwards else pieces[:first][::-1]
    inside = {piece.is_rightwards for piece in pieces[first:last]}
    is_other = rightwards not in inside and _first_direction(before, rightwards) != rightwards
    pieces[first].is_rightwards = pieces[last].is_rightwards = rightwards != is_other


def _direct_the_rest(pieces: Sequence[_Piece], *, rightwards: bool) -> None:
    """Give what has no letters the direction of both its neighbours, or else the line's.

    A number goes with the Latin word beside it, and then counts as a neighbour itself.
    """

    def neighbours(index: int) -> list[bool]:
        sides = pieces[:index][::-1], pieces[index + 1 :]
        return [_first_direction(side, rightwards) for side in sides]

    if not rightwards and [piece.text for piece in pieces[-2:-1]] == ["."]:
        pieces[-1].is_rightwards = bool(pieces[-1].is_rightwards)  # a list item's number
    for index, piece in enumerate(pieces):
        if piece.is_rightwards is None and any(map(str.isdigit, piece.text)):
            piece.is_rightwards = any(neighbours(index))
    for index, piece in enumerate(pieces):
        if piece.is_rightwards is None:
            left, right = neighbours(index)
            piece.is_rightwards = left if left == right else rightwards


def _first_direction(pieces: Sequence[_Piece], default: bool) -> bool:
    return next((each.is_rightwards for each in pieces if each.is_rightwards is not None), default)
