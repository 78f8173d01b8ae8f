"""Sigma.js and Graphology, read out of the installed ipysigma, which is never imported."""

import re
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from spindle.errors import SpindleError

# Webpack chunks, which `web/library.js` links. They are no public part of ipysigma, so its version
# is pinned.
_CHUNKS = (
    "vendors-node_modules_graphology_dist_graphology_umd_min_js.*.js",
    "vendors-node_modules_events_events_js-node_modules_sigma_*.js",
    "vendors-node_modules_sigma_index_js.*.js",
)
_SOURCE_MAP = re.compile(r"^//# sourceMappingURL=.*", re.MULTILINE)  # a debugger would fetch it
_CREDIT = """Drawn with Sigma.js (Alexis Jacomy, Guillaume Plique) and Graphology (Guillaume
Plique), both under the MIT License, as shipped in ipysigma {version}:"""
_REMEDY = "Reinstall spindle-memory, which brings the version that it needs."


def library_script() -> str:
    """With its licence at the top."""
    try:
        package = distribution("ipysigma")
    except PackageNotFoundError:
        raise SpindleError(f"The graph is drawn by ipysigma, which is missing. {_REMEDY}") from None

    def read(pattern: str) -> str:
        for file in package.files or ():
            if file.match(pattern) and Path(file.locate()).is_file():
                return file.read_text("utf-8")
        raise SpindleError(f"ipysigma {package.version} has no file {pattern}. {_REMEDY}")

    notice = f"/*!\n{_CREDIT.format(version=package.version)}\n\n{read('LICENSE.txt')}*/"
    chunks = [read(f"ipysigma/labextension/static/{chunk}") for chunk in _CHUNKS]
    return _SOURCE_MAP.sub("", "\n".join([notice, *chunks]))
