"""A scene, the library and the files in `web/`, as one page that can load nothing else."""

import base64
import hashlib
import json
import re
from importlib.resources import files
from string import Template

from spindle.graph.library import library_script
from spindle.graph.scene import Json

# They share one script, so each sees the names of those before it.
_SCRIPTS = ("library", "scene", "palette", "picture", "labels", "marks", "search", "panel", "main")
# Controls that the store lets through, which can reorder the text around them.
_MISLEADING = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def render(scene: Json) -> str:
    library, style = library_script(), _web("page.css")
    script = "\n".join(['"use strict";', *(_web(f"{name}.js") for name in _SCRIPTS)])
    policy = (
        f"default-src 'none'; script-src {_hash(library)} {_hash(script)}; "
        f"style-src {_hash(style)}; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    )
    return Template(_web("page.html")).substitute(
        policy=policy, style=style, scene=_inert(scene), library=library, script=script
    )


def _inert(scene: Json) -> str:
    """The only way by which stored text enters the page. With no "<" it cannot end its element."""
    text = json.dumps(scene, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return _MISLEADING.sub("\ufffd", text).replace("<", "\\u003c")


def _web(name: str) -> str:
    return (files("spindle.graph") / "web" / name).read_text("utf-8")


def _hash(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
