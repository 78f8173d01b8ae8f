"""Read a picture of text: PNG, JPEG, TIFF, WebP, BMP or GIF."""

import struct
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from spindle.errors import Unreadable
from spindle.ingest.document import Document, ReadOptions
from spindle.ingest.readers.pages.assemble import assemble
from spindle.ingest.readers.pages.ocr.picture import fitted
from spindle.ingest.readers.pages.ocr.queue import Scan, read_in_order
from spindle.ingest.readers.pages.page import Page
from spindle.ingest.readers.pages.vision import Sight

_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")  # others may start external programs
_DAMAGED = "the image is damaged or cut short; get a fresh copy"
# Pillow has no error of its own for a broken file.
_DECODING_ERRORS = (OSError, ValueError, SyntaxError, EOFError, TypeError, KeyError, struct.error)
_LIGHT_INK = 200  # of 255; lettering this pale on a transparent ground would vanish on white


def read_image(path: Path, options: ReadOptions) -> Document:
    with _decoding():
        image = Image.open(path, formats=_FORMATS)
    with image:
        total, damage = _count_pages(image)
        scans: Iterable[Page | Scan] = (_scan(image, number) for number in range(1, total + 1))
        if options.vision:
            scans = options.vision.read(_sight(image, scan) for scan in scans)
        pages = read_in_order(scans, total, options)
    pages = list(map(options.vision.merged, pages)) if options.vision else pages
    return assemble(pages, damage=damage)


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about odd metadata and large sizes
            yield
    except Image.DecompressionBombError:
        raise Unreadable("the image has too many pixels; scale it down") from None
    except (FileNotFoundError, PermissionError) as error:
        raise Unreadable(f"cannot be opened: {error.strerror}") from None
    except _DECODING_ERRORS:
        raise Unreadable(_DAMAGED) from None


def _count_pages(image: Image.Image) -> tuple[int, str | None]:
    """The frames of a TIFF are pages; those of other formats are an animation or a preview."""
    count = 1
    while image.format == "TIFF":
        try:
            with _decoding():
                try:
                    image.seek(count)
                except EOFError:
                    break
        except Unreadable as error:
            return count, str(error)
        count += 1
    return count, None


def _scan(image: Image.Image, number: int) -> Page | Scan:
    try:
        with _decoding():
            image.seek(number - 1)
            return Scan(number, fitted(_grey(ImageOps.exif_transpose(image))))
    except Unreadable as error:
        return Page(number, failure=str(error))


def _sight(image: Image.Image, scan: Page | Scan) -> Page | Sight:
    """While the image is still at the scan's frame. In colour, where that needs no care."""
    if isinstance(scan, Page):
        return scan
    is_plain = image.mode in ("RGB", "CMYK", "P") and not image.has_transparency_data
    return Sight(ImageOps.exif_transpose(image) if is_plain else scan.picture, scan)


def _grey(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # converting would clip 16 bits to white
        levels = np.asarray(image, dtype=np.float32)
        return Image.fromarray((levels * (255 / max(levels.max(), 1))).astype(np.uint8))
    if not image.has_transparency_data:
        return image.convert("L")
    grey, opacity = image.convert("RGBA").convert("LA").split()
    visible = np.asarray(grey)[np.asarray(opacity) > 0]
    pale = visible.size > 0 and visible.min() > _LIGHT_INK
    ground = Image.new("L", image.size, 0 if pale else 255)
    ground.paste(grey, mask=opacity)
    return ground
