"""Put boxes of text that were found in no order into the order in which they are read."""

from functools import reduce
from statistics import median

from spindle.ingest.readers.pages.page import Line, rows_of

_MIN_COLUMN_LINES = 3
_MIN_COLUMN_TEXT = 20  # characters a line; shorter ones are cells, which are read across
_SECTION_GAP = 1.0  # in line heights, between the foot of the columns and what follows them


def in_reading_order(lines: list[Line]) -> list[Line]:
    """Down the page, and wherever a gutter runs through several rows, column by column."""
    ordered: list[Line] = []
    rows = rows_of(lines)
    while rows:
        count = _rows_in_columns(rows)
        section = [line for row in rows[:count] for line in row]
        if (gutter := _prose_gutter(section)) is not None:
            ordered += in_reading_order([line for line in section if line.centre < gutter])
            ordered += in_reading_order([line for line in section if line.centre >= gutter])
        else:
            count = 1
            ordered.append(reduce(Line.followed_by, rows[0]))
        rows = rows[count:]
    return ordered


def _rows_in_columns(rows: list[list[Line]]) -> int:
    """How many rows from the top have a gutter in common."""
    section: list[Line] = []
    count = 0
    for number, row in enumerate(rows, 1):
        section += row
        if _gutters(section):
            count = number
        elif count or number > _MIN_COLUMN_LINES:  # one column may start higher than the next
            break
    # A lone line well below the columns heads what follows them.
    if count > 1 and len(last := rows[count - 1]) == 1:
        gap = last[0].top - max(line.bottom for line in rows[count - 2])
        count -= gap > _SECTION_GAP * last[0].size
    return count


def _gutters(lines: list[Line]) -> list[float]:
    first, *rest = sorted(lines, key=lambda line: line.left)
    gutters, reach = [], first.right
    for line in rest:
        if line.left > reach:
            gutters.append((reach + line.left) / 2)
        reach = max(reach, line.right)
    return gutters


def _prose_gutter(lines: list[Line]) -> float | None:
    for gutter in _gutters(lines) if lines else ():
        before = [len(line.text) for line in lines if line.centre < gutter]
        after = [len(line.text) for line in lines if line.centre >= gutter]
        if all(
            len(side) >= _MIN_COLUMN_LINES and median(side) >= _MIN_COLUMN_TEXT
            for side in (before, after)
        ):
            return gutter
    return None
