"""Long-term memory for agents and document collections."""

from importlib import import_module
from typing import TYPE_CHECKING

from spindle.errors import NotFound, SpindleError, SpindleWarning

if TYPE_CHECKING:
    from spindle.memory import Memory
    from spindle.settings import Settings

__all__ = ["Memory", "NotFound", "Settings", "SpindleError", "SpindleWarning"]


def __getattr__(name: str) -> object:
    """Lance takes over a second to import, which `spindle --help` should not wait for."""
    if name in ("Memory", "Settings"):
        return getattr(import_module(f"spindle.{name.lower()}"), name)
    raise AttributeError(f"module 'spindle' has no attribute {name!r}")
