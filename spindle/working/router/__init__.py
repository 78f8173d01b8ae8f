"""Where a turn goes: to the command interpreter, the task extractor or the memory engine."""

from spindle.working.router.chatter import is_chatter
from spindle.working.router.kinds import kind_of
from spindle.working.router.routing import Command, Finding, Routing
from spindle.working.router.stages import Router

__all__ = ["Command", "Finding", "Router", "Routing", "is_chatter", "kind_of"]
