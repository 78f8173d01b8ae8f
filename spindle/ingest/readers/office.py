"""The limits on a Word or PowerPoint package, checked before any tree is built from it."""

import re
import zipfile
from pathlib import Path

from spindle.ingest.limits import require_within
from spindle.ingest.readers.nesting import require_shallow_xml
from spindle.settings.limits import LimitSettings

_SLIDE = re.compile(r"ppt/slides/[^/]+\.xml")


def check_package(path: Path, limits: LimitSettings) -> None:
    with zipfile.ZipFile(path) as archive:
        parts = [name for name in archive.namelist() if name.endswith(".xml")]
        require_within(limits, "pages", sum(bool(_SLIDE.fullmatch(name)) for name in parts))
        for name in parts:
            with archive.open(name) as part:
                require_shallow_xml(part, limits)
