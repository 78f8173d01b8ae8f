"""Put a line that has Arabic or Hebrew in reading order, from where its words are drawn.

A bracket's character does not tell which way it faces, since some fonts name it by its shape and
others by what was typed, and pdfium mirrors some. So it faces the words that it touches.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from unicodedata import bidirectional

_OPENING, _CLOSING = "([{«", ")]}»"
BRACKETS = _OPENING + _CLOSING

_AS_OPENING = str.maketrans(_CLOSING, _OPENING)
_MIRRORED = str.maketrans(BRACKETS, _CLOSING + _OPENING)


@dataclass
class _Piece:
    """A bracket, or a word without its brackets."""

    index: int
    text: str
    word: int  # shared by the pieces that touch
    is_rightwards: bool | None = field(init=False)  # None until its neighbours decide

    def __post_init__(self) -> None:
        classes = set(map(bidirectional, self.text))
        self.is_rightwards = False if classes & {"R", "AL"} else True if "L" in classes else None

    @property
    def is_bracket(self) -> bool:
        return self.text in BRACKETS


def reading_order(drawn: Sequence[tuple[str, bool]]) -> list[list[tuple[int, str]]]:
    """Return a line's words in the order in which they are read, each as its pieces.

    `drawn` has the pieces from left to right, each with whether it touches the one before. A piece
    is returned as its index in that, and its text.
    """
    pieces: list[_Piece] = []
    for index, (text, touches) in enumerate(drawn):
        pieces.append(_Piece(index, text, pieces[-1].word if touches and pieces else index))
    directions = [piece.is_rightwards for piece in pieces]
    rightwards = directions.count(True) > directions.count(False)
    pairs = _face_brackets(pieces)
    for first, last in pairs:
        _direct_pair(pieces, first, last, rightwards=rightwards)
    _direct_the_rest(pieces, rightwards=rightwards)
    for piece in pieces:
        if piece.is_bracket and not piece.is_rightwards:
            piece.text = piece.text.translate(_MIRRORED)
    return _words(pieces if rightwards else pieces[::-1], rightwards=rightwards)


def _words(pieces: Sequence[_Piece], *, rightwards: bool) -> list[list[tuple[int, str]]]:
    """Turn each phrase that runs against the line, whose own ends stay spaced as they are drawn."""
    words: list[list[tuple[int, str]]] = []
    word_before = None
    for direction, group in groupby(pieces, lambda piece: piece.is_rightwards):
        phrase = list(group)
        turned = phrase if direction == rightwards else phrase[::-1]
        inner = (first.word == second.word for first, second in pairwise(turned))
        for piece, touches in zip(turned, (phrase[0].word == word_before, *inner), strict=True):
            if not touches:
                words.append([])
            words[-1].append((piece.index, piece.text))
        word_before = phrase[-1].word
    return words


def _face_brackets(pieces: Sequence[_Piece]) -> list[tuple[int, int]]:
    """Give each bracket the shape that it shows, and return the indexes of the pairs."""
    worded = [piece for piece in pieces if any(map(str.isalnum, piece.text))]
    brackets: dict[str, list[tuple[_Piece, int]]] = {}
    for piece in pieces:
        if piece.is_bracket:
            beside = {each.index > piece.index for each in worded if each.word == piece.word}
            side = (True in beside) - (False in beside)  # 1 if it only touches words on its right
            brackets.setdefault(piece.text.translate(_AS_OPENING), []).append((piece, side))
    pairs = []
    for opening, alike in brackets.items():
        unclosed: list[int] = []
        for position, (piece, side) in enumerate(alike, 1):
            rest = [later for _, later in alike[position:]]
            closing = -sum(rest)  # how many the later ones surely close
            if side > 0 or (not side and (closing > len(unclosed) or (rest and not unclosed))):
                piece.text = opening
                unclosed.append(piece.index)
            elif side or unclosed:
                piece.text = opening.translate(_MIRRORED)
                if unclosed:
                    pairs.append((unclosed.pop(), piece.index))
    return pairs


def _direct_pair(pieces: Sequence[_Piece], first: int, last: int, *, rightwards: bool) -> None:
    """Give two brackets the line's direction, unless they go on a phrase in the other."""
    before = pieces[last + 1 :] if rightwards else pieces[:first][::-1]
    inside = {piece.is_rightwards for piece in pieces[first:last]}
    is_other = rightwards not in inside and _first_direction(before, rightwards) != rightwards
    pieces[first].is_rightwards = pieces[last].is_rightwards = rightwards != is_other


def _direct_the_rest(pieces: Sequence[_Piece], *, rightwards: bool) -> None:
    """Give what has no letters the direction of both its neighbours, or else the line's.

    A number goes with the Latin word beside it.
    """
    directions = {}
    for piece in pieces:
        if piece.is_rightwards is None:
            sides = pieces[: piece.index][::-1], pieces[piece.index + 1 :]
            left, right = (_first_direction(side, rightwards) for side in sides)
            is_number = any(map(str.isdigit, piece.text))
            either = (left or right) if is_number else rightwards
            directions[piece.index] = left if left == right else either
    for index, direction in directions.items():
        pieces[index].is_rightwards = direction


def _first_direction(pieces: Sequence[_Piece], default: bool) -> bool:
    return next((each.is_rightwards for each in pieces if each.is_rightwards is not None), default)
