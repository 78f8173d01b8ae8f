"""Where pdfium draws a character or an object, and at what size and angle."""

import ctypes
import math

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from spindle.readers.layout.page import Box

RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
MARK_SIZE = 0.85  # a footnote mark's or a power's share of the text's font size, at most
MARK_RISE = 0.2  # in ems, at least


def char_origin(textpage: pdfium.PdfTextPage, index: int) -> tuple[float, float]:
    """Return the point on the baseline at which a character starts."""
    x, y = ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetCharOrigin(textpage, index, x, y)
    return x.value, y.value


def size_and_angle(textpage: pdfium.PdfTextPage, index: int) -> tuple[float, int]:
    """Return the size and the angle at which a character is drawn."""
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(textpage, index, matrix)
    size = abs(raw.FPDFText_GetFontSize(textpage, index)) * math.hypot(matrix.c, matrix.d)
    # To the nearest 15 degrees: the text laid over a crooked scan is still upright.
    angle = round(math.degrees(math.atan2(matrix.b, matrix.a)) / 15) * 15 % 360
    return round(size, 1) or 1.0, angle


def is_mirrored(textpage: pdfium.PdfTextPage, index: int) -> bool:
    """Tell whether a character is drawn as its mirror image."""
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(textpage, index, matrix)
    return bool(matrix.a * matrix.d < matrix.b * matrix.c)


def on_page(box: Box, holder: pdfium.PdfObject | None) -> Box:
    """Convert a box from an object's coordinates to the page's."""
    while holder is not None:
        box, holder = holder.get_matrix().on_rect(*box), holder.container
    return box
