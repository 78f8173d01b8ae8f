"""Long-term memory for agents and document collections."""

from spindle.errors import NotFound, SpindleError, SpindleWarning

__all__ = ["NotFound", "SpindleError", "SpindleWarning"]
